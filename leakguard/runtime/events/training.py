"""The event for one model's training, whether it was seen or took place in a fold."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.model.events import Basis, Evidence, Kind, Site, Step, Train, Trait, Use
from leakguard.model.roles import Role
from leakguard.runtime.detectors.inputs import ObservedInputs
from leakguard.runtime.detectors.time_and_entities import SplitEvidence
from leakguard.runtime.estimators import settings_of
from leakguard.runtime.events.inferred_steps import giveaways, label_leak
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall
from leakguard.runtime.sites import CallSite, FitSite


def new_train(
    state: RuntimeState, call: WatchedCall, estimator: object, table: TrackedTable, rows: RowBitset
) -> Train:
    taken = state.roles.columns_taken(estimator, table.fingerprints)
    lineage = state.uses(table, taken)
    settle(lineage, call.site)
    for leaf in state.roles.leaves(estimator):
        if state.roles.of(leaf) is Role.TARGET_ENCODER:
            step = Step(Kind.TARGET_ENCODING, type(leaf).__name__, call.site, rows, Trait.GROUPED)
            lineage |= {Use(step, rows, call.site)}
    if table.label_leak is None or table.label_leak[0] != taken:
        leak = label_leak(table, taken, state.settings.data)
        wanted = not leak and "LG304" in state.settings.codes
        table.label_leak = taken, leak
        table.giveaways = giveaways(table, taken, state.settings.data) if wanted else []
    return Train(
        state.roles.name(estimator),
        call.site,
        rows,
        lineage,
        label_leak=table.label_leak[1],
        stacked_on=table.predictions,
        facts=None if table.label_leak[1] else _time_order(lineage),
        inputs=ObservedInputs(table.giveaways),
    )


def _time_order(lineage: Iterable[Use]) -> SplitEvidence | None:
    if any(use.step.kind is Kind.LOOK_AHEAD for use in lineage):
        text = "its values summarise the rows before and after, so the rows are in order"
        return SplitEvidence(Evidence(Basis.DATA, text))
    return None


def settle(lineage: Iterable[Use], site: Site) -> None:
    """Place each inferred step at the first fit that uses it."""
    for use in lineage:
        if isinstance(use.step.site, FitSite) and isinstance(site, CallSite):
            use.step.site.settle(site)


def settings_with_columns(state: RuntimeState, estimator: object, table: TrackedTable) -> str:
    """Columns without names are told apart by their places in the table that they came from."""
    columns: object = table.fingerprints.names
    if not (columns or table.source):
        wholes = (known for known in state.store.recent() if table.rows.within(known.rows))
        widest = max(wholes, key=lambda known: known.fingerprints.width, default=table)
        if widest.fingerprints.width > table.fingerprints.width:
            columns = sorted(table.same_columns(widest).values()) or None
    return f"{settings_of(estimator)} {table.fingerprints.width} {columns}"
