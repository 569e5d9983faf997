"""The mark of a choice or a checkpoint that a library makes within one call."""

from __future__ import annotations

from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.rows import RowSet
from leakguard.interpreter.domain.values import Call
from leakguard.model.events import Kind, Step, Trait, Use


def steered_on(
    call: Call, kind: Kind, name: str, rows: RowSet, traits: Trait = Trait.NONE
) -> Marks:
    """What `name` picks by its scores on `rows`."""
    return frozenset({Use(Step(kind, name, call.site, rows, traits), rows, call.site)})
