"""Add the steps that the detectors infer from a table's values to its lineage."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from leakguard.config.settings import Declared
from leakguard.evidence.columns import MAX_COLUMNS
from leakguard.model.events import Evidence, Kind, Step, Use
from leakguard.runtime.detectors import inputs, label_leakage, preprocessing, windows
from leakguard.runtime.detectors.preprocessing import Detection
from leakguard.runtime.events import feature_selection, resampling
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.hashing import Fingerprints
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall
from leakguard.runtime.sites import FitSite

_NAMED_COLUMNS = 12
_WIDE = (
    "Rolling windows, and formulas that give the label, were looked for only in the first "
    f"{MAX_COLUMNS} columns of a wider table."
)
_LABEL = frozenset({"the label"})


def infer_steps(state: RuntimeState, table: TrackedTable, call: WatchedCall) -> None:
    """Run the detectors, once, on a table that is about to be split or fitted on."""
    notes = state.recording.notes
    if "numbers" not in table.checks_done:
        table.checks_done.add("numbers")
        # A value from the training rows may sit at the middle of a held-out part by chance.
        held_out = any(table.rows.within(split.test) for split in state.recording.log.splits)
        detections = preprocessing.statistics(
            table.fingerprints, _plain(table), notes, by_rank=not held_out
        )
        _mark(table, detections, call)
    if table.label and "label" not in table.checks_done:
        table.checks_done.add("label")
        _infer_on_parents(state, table, call)
        _mark(
            table,
            preprocessing.label_means(table.fingerprints, _unexplained(table), table.label, notes),
            call,
        )
        _mark_windows(table, table.label, call)
        if len(table.columns) > MAX_COLUMNS:
            notes[_WIDE] = None
        resampling.recognise(state, table, call)
        feature_selection.recognise(state, table, call)


def _mark_windows(table: TrackedTable, label: Fingerprints, call: WatchedCall) -> None:
    features = table.fingerprints
    of_label = set(windows.of_label(features, label))
    for column in sorted({*of_label, *windows.centred(features)}):
        name = features.name(column)
        name = name if column in of_label else f"the centred window in {name}"
        use = _use(Kind.LOOK_AHEAD, name, table.rows, call)
        use.step.reads = _LABEL if column in of_label else frozenset()
        table.add([column], [use])


def label_leak(table: TrackedTable, columns: list[int], declared: Declared) -> str | None:
    for use in table.uses_of(columns):
        if use.step.reads == _LABEL:
            return f"{use.step.name} is a rolling window over the label, the row's own included"
    if not table.label:
        return None
    features, columns = _as_given(table, columns)
    if names := features.names:
        columns = [column for column in columns if names[column] not in declared.before_outcome]
    return label_leakage.find(features, columns, table.label)


def giveaways(table: TrackedTable, columns: list[int], declared: Declared) -> list[Evidence]:
    if not table.label:
        return []
    return inputs.find_giveaways(*_as_given(table, columns), table.label, declared)


def _as_given(table: TrackedTable, columns: list[int]) -> tuple[Fingerprints, list[int]]:
    """The columns that no other rule explains. Before scaling they have names, and exact values."""
    source = table.source if table.source and _is_rescaled(table, table.source) else table
    return source.fingerprints, sorted({*columns} & {*_unexplained(table)})


def _is_rescaled(table: TrackedTable, source: TrackedTable) -> bool:
    if (
        table.fingerprints.bits.shape != source.fingerprints.bits.shape
        or not source.fingerprints.numeric.all()
    ):
        return False
    before, after = (
        np.nan_to_num(t.fingerprints.bits[:, :256].view(np.float32)) for t in (source, table)
    )
    return bool(np.mean(before.argmax(axis=1) == after.argmax(axis=1)) > 0.75)


def compare(
    state: RuntimeState,
    trained: TrackedTable,
    judged: TrackedTable,
    columns: list[int] | None,
    call: WatchedCall,
) -> tuple[set[Use], set[Use]]:
    """The statistics of both parts together, and those of the judged part alone.

    A split by slice or mask shows no whole table, so its two sides are put together again.
    """
    of_both: set[Use] = set()
    of_judged: set[Use] = set()
    pairs = {(trained, judged), (trained.source or trained, judged.source or judged)}
    for first, second in sorted(pairs, key=lambda pair: pair[0] is trained):
        if not first.has_layout_of(second) or of_both or of_judged:
            continue
        here, there = first.places_in_common(second)
        plain = set(_plain(first, second.rows)), set(_plain(second, first.rows))
        if first is trained and columns is not None:
            plain[0].intersection_update(columns)
        keep = [
            i
            for i, (a, b) in enumerate(zip(here, there, strict=True))
            if a in plain[0] and b in plain[1]
        ]
        if not keep:
            continue
        mine, theirs = first.fingerprints.pick(here[keep]), second.fingerprints.pick(there[keep])
        both = mine.stacked(theirs)
        label = trained.label.stacked(judged.label) if trained.label and judged.label else None
        whole = _detect(state, both, label, range(len(keep)))
        alone = _detect(state, theirs, None, range(len(keep)))
        if not (whole or alone):
            continue
        own = _detect(
            state,
            mine,
            trained.label,
            {detection.column for detection in whole + alone},
            by_rank=True,
        )
        rows = state.store.numbering.rows(first.ids, second.ids)
        of_both.update(_uses([s for s in whole if s not in own], both, rows, call).values())
        # Both ends of the range of all rows may fall among the judged ones by chance.
        alone = [
            detection
            for detection in alone
            if detection in own or detection.what != preprocessing.RANGE
        ]
        of_judged.update(_uses(alone, theirs, second.rows, call).values())
    return of_both, of_judged


def _detect(
    state: RuntimeState,
    fingerprints: Fingerprints,
    label: Fingerprints | None,
    columns: Iterable[int],
    by_rank: bool = False,
) -> list[Detection]:
    chosen, notes = sorted(columns), state.recording.notes
    means = list(preprocessing.label_means(fingerprints, chosen, label, notes)) if label else []
    return [*means, *preprocessing.statistics(fingerprints, chosen, notes, by_rank=by_rank)]


def _infer_on_parents(state: RuntimeState, table: TrackedTable, call: WatchedCall) -> None:
    """A frame that was split with its label inside can be examined once the label is known."""
    assert table.label
    label = TrackedTable(table.label)
    label.ids = table.ids
    for whole in list(state.store.recent()):
        if whole.label or whole.size < table.size or not table.rows.within(whole.rows):
            continue
        if whole is table.source:
            whole.label = table.label
        elif not whole.predictions and (found := label.same_columns(whole)):
            whole.label = whole.fingerprints.pick([found[0]])
        else:
            continue
        infer_steps(state, whole, call)
        if whole is table.source:
            table.add(range(len(table.columns)), whole.lineage - table.lineage)
        else:
            for here, there in table.same_columns(whole).items():
                table.add([here], whole.columns[there])


def _plain(table: TrackedTable, other: RowBitset | None = None) -> list[int]:
    """Columns with no known step that would already explain a detected statistic."""

    def is_plain(lineage: Iterable[object]) -> bool:
        return all(
            isinstance(item, Use)
            and other is not None
            and not item.step.rows.overlaps(other)
            and isinstance(item.site, FitSite)
            for item in lineage
        )

    verdicts = {lineage: is_plain(lineage) for lineage in set(table.columns)}
    return [column for column, lineage in enumerate(table.columns) if verdicts[lineage]]


def _unexplained(table: TrackedTable) -> list[int]:
    """Columns that are neither predictions nor known to be encoded with labels."""
    verdicts = {
        lineage: all(
            isinstance(i, Use) and i.step.kind is not Kind.TARGET_ENCODING for i in lineage
        )
        for lineage in set(table.columns)
    }
    return [column for column, lineage in enumerate(table.columns) if verdicts[lineage]]


def _mark(table: TrackedTable, detections: Iterable[Detection], call: WatchedCall) -> None:
    for detection, use in _uses(list(detections), table.fingerprints, table.rows, call).items():
        earlier = [found.step for found in table.uses_of([detection.column]) if found.step.traits]
        if (
            detection.kind is Kind.TARGET_ENCODING
            and earlier
            and isinstance(earlier[0].site, FitSite)
        ):
            # It passed for the group mean of a feature, until the label was known.
            step = earlier[0]
            step.kind, step.name, step.traits = detection.kind, use.step.name, detection.traits
        else:
            table.add([detection.column], [use])


def _uses(
    detections: list[Detection], fingerprints: Fingerprints, rows: RowBitset, call: WatchedCall
) -> dict[Detection, Use]:
    """One use for each sign; the many columns of a wide table share one."""
    uses: dict[str, Use] = {}
    found = {}
    for number, detection in enumerate(detections):
        column = (
            fingerprints.name(detection.column) if number < _NAMED_COLUMNS else "several columns"
        )
        name = f"{detection.what} {'of' if detection.kind is Kind.STATISTIC else 'in'} {column}"
        if name not in uses:
            uses[name] = _use(detection.kind, name, rows, call)
            uses[name].step.traits = detection.traits
        found[detection] = uses[name]
    return found


def _use(kind: Kind, name: str, rows: RowBitset, call: WatchedCall) -> Use:
    site = FitSite(call.site)
    return Use(Step(kind, name, site, rows), rows, site)
