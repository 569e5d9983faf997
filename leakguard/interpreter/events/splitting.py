"""Logging splits: those that the program asks for, and those that its slices amount to."""

from __future__ import annotations

from collections.abc import Hashable

from leakguard.evidence.names import is_entity_name, may_hold_times
from leakguard.interpreter.domain.marks import lineage, of_kind
from leakguard.interpreter.domain.rows import NOWHERE, By, Cut, RowSet, side, symbolic
from leakguard.interpreter.domain.state import CutSite, Place
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.table import Column, Form, Order, Table
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events import time_splits
from leakguard.interpreter.events.event_windows import condition_of
from leakguard.interpreter.events.facts import RowFacts
from leakguard.interpreter.events.machinery import is_deep_in_estimator
from leakguard.model.events import Guard, Kind, Log, Split, Use

_FEWEST_TO_TRAIN_ON = 30


def split(
    m: Machine,
    name: str,
    site: Place,
    features: Table,
    labels: Table | None,
    *,
    guard: Guard,
    folds: bool,
    seed: Hashable | None = None,
) -> Split:
    """Splits of the same rows with the same `seed` cut alike; without one, each cuts anew."""
    axis = tick() if seed is None else (seed, features.rows)
    cut = side(By.FOLD if folds else By.CHANCE, axis)
    if guard is Guard.TIME and not folds and not features.hints.shuffled:
        cut = Cut(By.POSITION, ("position", features.rows), "<", f"\0{hash(axis)}\0")
        m.cuts.setdefault(cut, CutSite(name, site, features))  # its sides may be swapped
    train, test = features.rows.cut(cut), features.rows.cut(cut.opposite())
    return log_split(m, name, site, features, labels, train, test, guard=guard, folds=folds)


def log_split(
    m: Machine,
    name: str,
    site: Place,
    features: Table,
    labels: Table | None,
    train: RowSet,
    test: RowSet,
    *,
    guard: Guard,
    folds: bool,
) -> Split:
    if labels:
        features = features.replace(hints=features.hints.plus(labels.hints))
    facts = RowFacts(m, features)
    by_position = guard is Guard.TIME and not any(
        cut.by is By.VALUE for cut in test.cuts - train.cuts
    )
    if guard is Guard.TIME and (
        features.hints.shuffled or (by_position and facts.sorted_as_text())
    ):
        guard = Guard.NOTHING
    if folds and not guard and is_deep_in_estimator(m):
        guard = Guard.UNKNOWN
        reason = "whether these folds judge the model or are an estimator's own cannot be told"
        m.gap(reason, site, evaluates=True)
    label = labels.identity() if labels else frozenset()
    uses = lineage(features.all_marks())
    event = Split(name, site, train, test, folds, guard, facts, uses, label)
    event.backwards = guard is Guard.TIME and features.hints.order is Order.NEWEST_FIRST
    if features.rows is not NOWHERE:
        m.log.splits.append(event)
    return event


def positions(table: Table, rows: RowSet | None = None) -> Table:
    """The row numbers or index labels of `rows`."""
    result = Table(rows or table.rows, {"\0positions\0": Column(form=Form.POSITIONS)})
    result.caveats = table.caveats
    result.array, result.hints, result.parts = True, table.hints, () if rows else table.parts
    result.marks = of_kind(table.marks, Kind.ROW_FILTER, Kind.UNDERSAMPLING, Kind.OVERSAMPLING)
    return result


def log_implicit_splits(m: Machine) -> None:
    """A slice, mask or sample is a split once a model is trained and scored on its two sides."""
    judged: dict[tuple[RowSet, RowSet], None] = {}
    log = m.log.amended()
    for score in log.scores:
        for prediction in score.predictions:
            judged[symbolic(prediction.train.rows), symbolic(prediction.rows)] = None
    tests = {event.test for event in log.splits}
    places = {cut: place for place, cut in enumerate(m.cuts)}
    for train, test in judged:
        if test in tests or train.overlaps(test) is not False:
            continue
        apart = [
            cut
            for one, other in ((train, test), (test, train))
            for cut in one.cuts - other.cuts
            if cut in places
            and RowSet([(s, frozenset({cut})) for s in one.sources]).overlaps(other) is False
        ]
        if apart and not any(
            test.within(e.test) and train.within(e.train) for e in m.log.amended().splits
        ):
            tests.add(test)
            _log_cut(m, min(apart, key=places.__getitem__), train, test)
    for cut, (_, _, table) in list(m.cuts.items()):
        if _pairs_up(log, cut, table, places):
            train, test = table.rows.cut(cut), table.rows.cut(cut.opposite())
            if not any(rows.within(train) or rows.within(test) for rows in tests):
                _log_cut(m, cut, train, test)
    m.cuts.clear()
    _log_named_sides(m)


def _pairs_up(log: Log, cut: Cut, table: Table, places: dict[Cut, int]) -> bool:
    """Whether both sides of a cut were taken, as for a split, with `cut` as the training side."""
    if cut.opposite() not in places:
        return False
    if cut.by is By.CHANCE:
        return cut.operator == "<" or (
            cut.operator != ">=" and places[cut.opposite()] > places[cut]
        )
    if cut.operator not in ("<", "<=") or len(table.rows.sources) > 1 or table.grain == ():
        return False  # of stacked files, the later rows may be unlabelled
    if cut.by is By.POSITION:
        head = table.rows.cut(cut)
        judged = [*log.called, *(score.rows for score in log.scores if score.rows)]
        tail, synthetic = table.rows.cut(cut.opposite()), table.rows.sources[0].synthetic
        named = not synthetic and any(rows.within(tail) for rows in judged)
        meant = named or any(train.rows.within(head) for train in log.trains)
        return meant and (not isinstance(cut.bound, int) or cut.bound >= _FEWEST_TO_TRAIN_ON)
    later = table.rows.cut(cut.opposite())
    in_time = isinstance(cut.axis, str) and is_known(cut.axis) and may_hold_times(cut.axis)
    return in_time and any(prediction.rows.within(later) for prediction in log.predictions)


def _log_named_sides(m: Machine) -> None:
    """Parameters called `X_train` and `X_test` stand for a split that cannot be seen."""
    sides: dict[str | None, Use] = {}
    for use in m.log.applied:
        sources = symbolic(use.rows).sources
        if len(sources) == 1 and sources[0].opaque:
            sides.setdefault(sources[0].side, use)
    held_out = sides.get("test") or sides.get("validation")
    if "train" in sides and held_out and not any(event.guess for event in m.log.splits):
        train, test = (
            RowSet.of(symbolic(use.rows).sources[0]) for use in (sides["train"], held_out)
        )
        event = Split("the split", held_out.site, train, test, False, Guard.UNKNOWN)
        event.guess = train.named_apart(test)
        if event.guess and isinstance(held_out.site, Place):
            m.assume(event.guess, held_out.site)
        m.log.splits.append(event)


def _log_cut(m: Machine, cut: Cut, train: RowSet, test: RowSet) -> None:
    name, site, table = m.cuts[cut]
    column = cut.axis if isinstance(cut.axis, str) and is_known(cut.axis) else ""
    if cut.by is By.CHANCE:
        guard = Guard.NOTHING
    elif cut.by is By.POSITION or may_hold_times(column) or condition_of(cut):
        guard = Guard.TIME
    else:
        guard = Guard.ENTITY if is_entity_name(column) else Guard.UNKNOWN
    in_turn = (
        cut.operator in ("==", "!=") and isinstance(cut.bound, str) and not is_known(cut.bound)
    )
    event = log_split(m, name, site, table, None, train, test, guard=guard, folds=in_turn)
    event.column = column or None
    cuts = time_splits.reversed_cut(train, test, table.hints.order)
    event.backwards = cuts is not None and not table.hints.shuffled
    if cuts and event.backwards:
        event.site = time_splits.maker_of(m, *cuts) or site
