"""Applies `.gitignore` files and the `exclude` setting to one folder's names."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import lru_cache

from leakguard.config import Settings
from leakguard.source.disk import stamp
from leakguard.source.document import Unreadable, read_bytes
from leakguard.source.layout import is_inside

_Rule = tuple[re.Pattern[str], bool]  # and whether a match means ignored


def without_ignored(
    folder: str, names: list[str], start: str, ignore_files: tuple[str, ...], settings: Settings
) -> list[str]:
    """A folder's name ends in a slash. The nearest file's last matching line decides, as in git."""
    files = [(_base(path), _rules(path, stamp(path))) for path in reversed(ignore_files)]
    files = [(base, _not_covering(start, base, rules)) for base, rules in files]
    excluding = start == settings.base or not settings.excludes(start, is_folder=True)

    def is_dropped(name: str) -> bool:
        path = os.path.join(folder, name)
        if excluding and settings.excludes(path.removesuffix("/"), is_folder=name.endswith("/")):
            return True
        for base, rules in files:
            relative = _relative(path, base)
            for pattern, ignored in rules:
                # A match that stops short of the end is of a folder above, which was let in.
                if (match := pattern.search(relative)) and (
                    ignored or match.end() == len(relative)
                ):
                    return ignored
        return False

    return [name for name in names if not is_dropped(name)]


def _base(ignore_file: str) -> str:
    return os.path.dirname(ignore_file.removesuffix(os.path.join(os.sep, "info", "exclude")))


def _relative(path: str, base: str) -> str:
    return path[len(base) :].replace(os.sep, "/").lstrip("/")


def _not_covering(start: str, base: str, rules: list[_Rule]) -> list[_Rule]:
    if start == base or not is_inside(start, base):
        return rules
    return [rule for rule in rules if not rule[0].search(_relative(start, base) + "/")]


@lru_cache(maxsize=64)
def _rules(path: str, _stamp: str) -> list[_Rule]:
    """The last line first. Like git, this passes over a file or a line that it cannot read."""
    rules = []
    with suppress(Unreadable):
        for line in read_bytes(path).decode("utf-8-sig", "surrogateescape").splitlines():
            if line.strip() and not line.startswith("#"):
                from leakguard.patterns import compile_patterns

                with suppress(ValueError, re.error):
                    rules += [
                        (pattern.regex, bool(pattern.include))
                        for pattern in compile_patterns((line,)).patterns
                        if pattern.regex is not None
                    ]
    return rules[::-1]
