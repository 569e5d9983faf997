"""Applies `.gitignore` files and the `exclude` setting to one folder's names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from leakguard.config.patterns import compile_patterns
from leakguard.config.settings import Settings
from leakguard.syntax.disk import stamp
from leakguard.syntax.document import Unreadable, read_bytes


def without_ignored(
    folder: str, names: list[str], start: str, ignore_files: tuple[str, ...], settings: Settings
) -> list[str]:
    """A folder's name ends in a slash."""
    lines = (line for path in ignore_files for line in _lines(path, stamp(path), start))
    ignored = compile_patterns(tuple(lines))
    excluding = start == settings.base or not settings.excludes(start, is_folder=True)

    def is_dropped(name: str) -> bool:
        path = os.path.join(folder, name.removesuffix("/"))
        if excluding and settings.excludes(path, is_folder=name.endswith("/")):
            return True
        return ignored.match_file(_as_pattern_sees(folder) + name)

    return [name for name in names if not is_dropped(name)]


def _as_pattern_sees(folder: str) -> str:
    return os.path.splitdrive(folder)[1].replace(os.sep, "/").rstrip("/") + "/"


@lru_cache(maxsize=64)
def _lines(path: str, _stamp: str, start: str) -> list[str]:
    """Like git, this passes over a file or a line that it cannot read."""
    folder = os.path.dirname(path.removesuffix(os.path.join(os.sep, "info", "exclude")))
    above_start = len(folder) < len(start)
    lines = []
    for line in _anchored(path, folder):
        with suppress(ValueError, re.error):
            covers_start = compile_patterns((line,)).match_file(_as_pattern_sees(start))
            if not (above_start and covers_start):
                lines.append(line)
    return lines


def _anchored(path: str, folder: str) -> Iterator[str]:
    """A file's patterns, made absolute so that those of all files can form one list."""
    prefix = re.sub(r"[][*?\\]", r"\\\g<0>", _as_pattern_sees(folder))
    with suppress(Unreadable):
        for line in read_bytes(path).decode("utf-8-sig", "surrogateescape").splitlines():
            sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
            if pattern.strip(" /") and not line.startswith("#"):
                depth = "" if "/" in pattern.rstrip(" /") else "**/"
                yield f"{sign}{prefix}{depth}{pattern.removeprefix('/')}"
