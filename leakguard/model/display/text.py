"""Users' text made safe and measurable for a terminal or a log."""

from __future__ import annotations

import os
from collections.abc import Iterable

from leakguard.model.display.style import Style
from leakguard.model.findings import Span

BOLD, RED, GREEN, YELLOW, BLUE, CYAN = "1", "1;31", "1;32", "1;33", "1;34", "1;36"
SEVERITY_COLORS = {"error": RED, "warning": YELLOW}

# Python calls these joiners and spaces unprintable, but ordinary text in many languages has them.
_HARMLESS = "\u200c\u200d\xa0\u202f\u3000"
LOG_COMMANDS = ("##[", "##vso[")  # CI runners obey these anywhere in a line


def paint(text: str, color: str, style: Style) -> str:
    return f"\x1b[{color}m{text}\x1b[0m" if style.color and text else text


def glyphs(text: str, encoding: str = "utf-8") -> list[str]:
    """What to print for each character: itself, or an escape if it could act or cannot show."""
    return [
        "\\x23"
        if character == "#" and text.startswith(LOG_COMMANDS, index)
        else _glyph(character, encoding)
        for index, character in enumerate(text)
    ]


def _glyph(character: str, encoding: str) -> str:
    if character.isprintable() or character in _HARMLESS:
        return character.encode(encoding, "backslashreplace").decode(encoding)
    return character.encode("unicode_escape").decode()


def printable(text: str, encoding: str = "utf-8") -> str:
    if text.isascii() and text.isprintable() and "##" not in text:
        return text
    return "".join(glyphs(text, encoding))


def width_of(text: str) -> int:
    """How many terminal columns printable text takes."""
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    visible = (character for character in text if category(character) not in ("Mn", "Me", "Cf"))
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in visible)


def wrap(text: str, width: int) -> list[str]:
    """Break printable prose into lines, keeping a piece of `code` whole if it fits on one."""
    words: list[str] = []
    in_code = False
    for word in text.split(" "):
        # A line that starts with `::` is a command to GitHub's runner.
        if words and (word.startswith("::") or (in_code and len(words[-1] + word) < width)):
            words[-1] += " " + word
        else:
            words.append(word)
        in_code ^= word.count("`") % 2 == 1
    lines = words[:1]
    for word in words[1:]:
        if width_of(lines[-1]) + 1 + width_of(word) <= width:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return lines


def paint_code(lines: Iterable[str], style: Style) -> list[str]:
    """Embolden what stands between backticks, which may run on to the next line."""
    parts = "\n".join(lines).split("`")
    parts[1::2] = [
        "\n".join(paint(piece, BOLD, style) for piece in code.split("\n")) for code in parts[1::2]
    ]
    return "`".join(parts).split("\n")


def relative_path(filename: str) -> str:
    """Relative to the working directory for files below it, as ruff shows them."""
    return filename.removeprefix(os.path.join(os.getcwd(), ""))


def place(span: Span, encoding: str = "utf-8") -> str:
    """`train.py:3:5`, or `churn.ipynb:cell 2:3:5`."""
    path = printable(relative_path(span.filename), encoding)
    if path.lstrip().startswith("::"):
        path = os.path.join(os.curdir, path)
    cell = "" if span.cell is None else f"cell {span.cell}:"
    return f"{path}:{cell}{span.row}:{span.column}"


def line_of(span: Span, encoding: str = "utf-8") -> str:
    """`train.py:3`, or `churn.ipynb:cell 2:3`."""
    return place(span, encoding).rpartition(":")[0]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
