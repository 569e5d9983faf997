"""Match paths against the patterns of `exclude` and `per-file-ignores`."""

from __future__ import annotations

import os
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_ABSOLUTE = "//"  # starts a pattern for whole paths; no pattern of git's does


def from_command_line(pattern: str) -> str:
    """A pattern with a folder in it starts from the working directory, as a shell's path does."""
    if "/" not in _posix(pattern).rstrip("/") or pattern.startswith(("**/", "!")):
        return _posix(pattern)
    from glob import escape

    return _ABSOLUTE + _posix(os.path.normpath(os.path.join(escape(os.getcwd()), pattern)))


def matches(patterns: tuple[str, ...], base: str, path: str, is_folder: bool) -> bool:
    """Raises `ValueError` for a pattern that git would not accept."""
    if not any(_may_match(pattern, path) for pattern in patterns):
        return False
    inside = os.path.join(base, "")
    relative = path.removeprefix(inside) if path.startswith(inside) else os.path.basename(path)
    ending = "/" if is_folder else ""
    below_base, anywhere = _compiled(patterns)
    return below_base.match_file(relative + ending) or anywhere.match_file(path + ending)


def _may_match(pattern: str, path: str) -> bool:
    """Most paths lack a pattern's plain text, and importing pathspec doubles a short run."""
    if any(special in pattern for special in "![\\"):
        return True
    pieces = pattern.removeprefix("./").translate(dict.fromkeys(b"*?/", " ")).split()
    return all(piece in path for piece in pieces)


@cache
def compile_patterns(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    """Raises `ValueError` for a pattern that git would not accept."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


@cache
def _compiled(patterns: tuple[str, ...]) -> tuple[GitIgnoreSpec, GitIgnoreSpec]:
    relative, absolute = [], []
    for pattern in patterns:
        try:
            compile_patterns((pattern,))
        except ValueError as error:
            raise ValueError(f"`{pattern}` is not a valid pattern") from error
        if pattern.startswith(_ABSOLUTE):
            absolute.append("/" + pattern.lstrip("/"))
        else:
            relative.append(pattern[1:] if pattern.startswith("./") else pattern)
    return compile_patterns(tuple(relative)), compile_patterns(tuple(absolute))


def _posix(path: str) -> str:
    return path.replace(os.sep, "/")
