"""Searches a text for the words of the specs that may start a split, a fit or a score."""

from __future__ import annotations

import re
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.interpreter.spec import LibrarySpec


def is_triggered(specs: tuple[LibrarySpec, ...], text: str) -> bool:
    for word, patterns in _triggers(specs):
        if word in text and all(re.search(pattern, text) for pattern in patterns):
            return True
    return False


@cache
def _triggers(specs: tuple[LibrarySpec, ...]) -> list[tuple[str, tuple[str, ...]]]:
    """Compiling costs more than searching, so each comes with the word that a match starts with."""
    found = []
    for trigger in (trigger for spec in specs for trigger in spec.triggers):
        patterns = (trigger,) if isinstance(trigger, str) else trigger
        word = patterns[0].partition("(")[0].partition("\\")[0]
        found.append((word if word.isidentifier() else "", patterns))
    return found
