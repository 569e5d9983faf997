"""Searches a text for the words of the specs that may start a split, a fit or a score."""

from __future__ import annotations

import re
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.interpreter.spec import LibrarySpec, Verb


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


def verbs_of(specs: tuple[LibrarySpec, ...], *kinds: Verb) -> list[str]:
    names = " ".join(spec.verbs.get(kind, "") for spec in specs for kind in kinds)
    return sorted(set(names.split()))


class Vocabulary:
    """What a function's text shows of the calls that it makes."""

    def __init__(self, specs: tuple[LibrarySpec, ...]) -> None:
        def calls(*kinds: Verb) -> re.Pattern[str]:
            return re.compile(rf"\.(?:{'|'.join(verbs_of(specs, *kinds))}) ?\(")

        self._specs = specs
        self.fits, self.judges = calls("fits"), calls("judges")
        self.writes = calls("writes", "writes_csv", "stores")
        self.training_functions = verbs_of(specs, "trains")

    def is_triggered(self, text: str) -> bool:
        return is_triggered(self._specs, text)


@cache
def vocabulary_of(specs: tuple[LibrarySpec, ...]) -> Vocabulary:
    return Vocabulary(specs)
