"""The event for one model's training, whether it was seen or took place in a fold."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.model.events import Kind, Site, Step, Train, Trait, Use
from leakguard.model.roles import Role
from leakguard.runtime.calls import Call
from leakguard.runtime.estimators import settings_of
from leakguard.runtime.examination import label_leak
from leakguard.runtime.memory import Memory
from leakguard.runtime.rows import Rows
from leakguard.runtime.sites import FitSite
from leakguard.runtime.sites import Site as CallSite
from leakguard.runtime.tables import Table


def new_train(memory: Memory, call: Call, estimator: object, table: Table, rows: Rows) -> Train:
    taken = memory.roles.columns_taken(estimator, table.cells)
    lineage = memory.uses(table, taken)
    settle(lineage, call.site)
    for leaf in memory.roles.leaves(estimator):
        if memory.roles.of(leaf) is Role.TARGET_ENCODER:
            step = Step(Kind.TARGET_ENCODING, type(leaf).__name__, call.site, rows, Trait.GROUPED)
            lineage |= {Use(step, rows, call.site)}
    if table.label_leak is None or table.label_leak[0] != taken:
        table.label_leak = taken, label_leak(table, taken)
    return Train(
        memory.roles.name(estimator),
        call.site,
        rows,
        lineage,
        label_leak=table.label_leak[1],
        stacked_on=table.predictions,
    )


def settle(lineage: Iterable[Use], site: Site) -> None:
    """What only the numbers betrayed is reported at the first fit that it reaches."""
    for use in lineage:
        if isinstance(use.step.site, FitSite) and isinstance(site, CallSite):
            use.step.site.settle(site)


def settings_with_columns(estimator: object, table: Table) -> str:
    return f"{settings_of(estimator)} {table.cells.width} {table.cells.names}"
