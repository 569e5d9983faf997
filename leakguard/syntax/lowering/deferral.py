"""Keeps the bodies of functions from libcst until they are called. Most never are."""

from __future__ import annotations

from leakguard.syntax.source import Line


def text_of(lines: list[Line]) -> str:
    return "".join([f"{line.indent}{line.code}\n" for line in lines])


def cut_bodies(lines: list[Line]) -> tuple[list[Line], dict[Line, list[Line]]]:
    """The lines outside functions, and by each function's header the lines of its body."""
    outside: list[Line] = []
    bodies: dict[Line, list[Line]] = {}
    header = None
    for line in lines:
        if header and len(line.indent) > len(header.indent):
            bodies[header].append(line)
            continue
        outside.append(line)
        opens = line.code.startswith(("def ", "async def ")) and line.code.endswith(":")
        if header := line if opens else None:
            bodies[header] = []
    return outside, bodies
