"""Searches a text for the words of the specs that may start a split, a fit or a score."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.interpreter.spec import LibrarySpec


def is_triggered(specs: tuple[LibrarySpec, ...], text: str) -> bool:
    for spec in specs:
        for trigger in spec.triggers:
            patterns = (trigger,) if isinstance(trigger, str) else trigger
            if all(_occurs(pattern, text) for pattern in patterns):
                return True
    return False


def _occurs(pattern: str, text: str) -> bool:
    """Compiling costs more than searching, so the word that every match starts with goes first."""
    word = pattern.partition("(")[0].partition("\\")[0]
    return (word in text or not word.isidentifier()) and bool(re.search(pattern, text))
