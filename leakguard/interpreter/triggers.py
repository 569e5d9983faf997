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
            if all(re.search(pattern, text) for pattern in patterns):
                return True
    return False
