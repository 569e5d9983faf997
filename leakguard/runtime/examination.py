"""Turn what the numbers of a table betray into steps of its lineage."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from leakguard.model.events import Kind, Step, Use
from leakguard.runtime import forensics, label_leaks, resampling, selections
from leakguard.runtime.calls import Call
from leakguard.runtime.cells import Cells
from leakguard.runtime.forensics import Sign
from leakguard.runtime.memory import Memory
from leakguard.runtime.rows import Rows
from leakguard.runtime.sites import FitSite
from leakguard.runtime.tables import Table

_NAMED_COLUMNS = 12


def examine(memory: Memory, table: Table, call: Call) -> None:
    """For rows that are about to be split or learned from."""
    if "numbers" not in table.examined:
        table.examined.add("numbers")
        # A value from the training rows may sit at the middle of a held-out part by chance.
        held_out = any(table.rows.within(split.test) for split in memory.journal.log.splits)
        signs = forensics.statistics(table.cells, _plain(table), by_rank=not held_out)
        _mark(table, signs, call)
    if table.label and "label" not in table.examined:
        table.examined.add("label")
        _examine_wholes(memory, table, call)
        _mark(table, forensics.label_means(table.cells, _unexplained(table), table.label), call)
        for column in label_leaks.rolling_means(table.cells, table.label):
            table.add([column], [_use(Kind.LOOK_AHEAD, table.cells.name(column), table.rows, call)])
        resampling.recognise(memory, table, call)
        selections.recognise(memory, table, call)


def label_leak(table: Table, columns: list[int]) -> str | None:
    for use in table.uses_of(columns):
        if use.step.kind is Kind.LOOK_AHEAD:
            return f"{use.step.name} is a rolling mean or sum of the label, the row's own included"
    if not table.label:
        return None
    columns = sorted({*columns} & {*_unexplained(table)})
    if table.source and _is_rescaled(table, table.source):  # the source has names, and exact values
        return label_leaks.find(table.source.cells, columns, table.label)
    return label_leaks.find(table.cells, columns, table.label)


def _is_rescaled(table: Table, source: Table) -> bool:
    if table.cells.bits.shape != source.cells.bits.shape or not source.cells.numeric.all():
        return False
    before, after = (np.nan_to_num(t.cells.bits[:, :256].view(np.float32)) for t in (source, table))
    return bool(np.mean(before.argmax(axis=1) == after.argmax(axis=1)) > 0.75)


def compare(
    memory: Memory, trained: Table, judged: Table, columns: list[int] | None, call: Call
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
        mine, theirs = first.cells.pick(here[keep]), second.cells.pick(there[keep])
        both = mine._replace(bits=np.hstack([mine.bits, theirs.bits]))
        label = None
        if trained.label and judged.label:
            label = trained.label._replace(bits=np.hstack([trained.label.bits, judged.label.bits]))
        whole = _signs(both, label, range(len(keep)))
        alone = _signs(theirs, None, range(len(keep)))
        if not (whole or alone):
            continue
        own = _signs(mine, trained.label, {sign.column for sign in whole + alone}, by_rank=True)
        rows = memory.store.numbering.rows(first.ids, second.ids)
        of_both.update(_uses([s for s in whole if s not in own], both, rows, call).values())
        # Both ends of the range of all rows may fall among the judged ones by chance.
        alone = [sign for sign in alone if sign in own or sign.what != forensics.RANGE]
        of_judged.update(_uses(alone, theirs, second.rows, call).values())
    return of_both, of_judged


def _signs(
    cells: Cells, label: Cells | None, columns: Iterable[int], by_rank: bool = False
) -> list[Sign]:
    chosen = sorted(columns)
    means = list(forensics.label_means(cells, chosen, label)) if label else []
    return [*means, *forensics.statistics(cells, chosen, by_rank=by_rank)]


def _examine_wholes(memory: Memory, table: Table, call: Call) -> None:
    """A frame that was split with its label inside can be examined once the label is known."""
    assert table.label
    label = Table(table.label)
    label.ids = table.ids
    for whole in list(memory.store.recent()):
        if whole.label or whole.size < table.size or not table.rows.within(whole.rows):
            continue
        if whole is table.source:
            whole.label = table.label
        elif not whole.predictions and (found := label.same_columns(whole)):
            whole.label = whole.cells.pick([found[0]])
        else:
            continue
        examine(memory, whole, call)
        if whole is table.source:
            table.add(range(len(table.columns)), whole.lineage - table.lineage)
        else:
            for here, there in table.same_columns(whole).items():
                table.add([here], whole.columns[there])


def _plain(table: Table, other: Rows | None = None) -> list[int]:
    """Columns whose past, as far as it is known, leaves a statistic to be found."""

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


def _unexplained(table: Table) -> list[int]:
    """Columns that are neither predictions nor known to be encoded with labels."""
    verdicts = {
        lineage: all(
            isinstance(i, Use) and i.step.kind is not Kind.TARGET_ENCODING for i in lineage
        )
        for lineage in set(table.columns)
    }
    return [column for column, lineage in enumerate(table.columns) if verdicts[lineage]]


def _mark(table: Table, signs: Iterable[Sign], call: Call) -> None:
    for sign, use in _uses(list(signs), table.cells, table.rows, call).items():
        earlier = [found.step for found in table.uses_of([sign.column]) if found.step.traits]
        if sign.kind is Kind.TARGET_ENCODING and earlier and isinstance(earlier[0].site, FitSite):
            # It passed for the group mean of a feature, until the label was known.
            step = earlier[0]
            step.kind, step.name, step.traits = sign.kind, use.step.name, sign.traits
        else:
            table.add([sign.column], [use])


def _uses(signs: list[Sign], cells: Cells, rows: Rows, call: Call) -> dict[Sign, Use]:
    """One use for each sign; the many columns of a wide table share one."""
    uses: dict[str, Use] = {}
    found = {}
    for number, sign in enumerate(signs):
        column = cells.name(sign.column) if number < _NAMED_COLUMNS else "several columns"
        name = f"{sign.what} {'of' if sign.kind is Kind.STATISTIC else 'in'} {column}"
        if name not in uses:
            uses[name] = _use(sign.kind, name, rows, call)
            uses[name].step.traits = sign.traits
        found[sign] = uses[name]
    return found


def _use(kind: Kind, name: str, rows: Rows, call: Call) -> Use:
    site = FitSite(call.site)
    return Use(Step(kind, name, site, rows), rows, site)
