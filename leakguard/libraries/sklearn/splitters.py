"""Functions and objects that split rows, and the functions that resample them."""

from __future__ import annotations

from collections.abc import Hashable

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.rows import NOWHERE, RowSet, Source, symbolic, union
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, UNSET, Call, Machine, Value, constant, is_none
from leakguard.interpreter.events import splitting
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import filtering
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.state import FOLDS_MADE_AT
from leakguard.model.events import Guard, Premise, Split
from leakguard.model.roles import Role

GUARDS = {
    Role.RANDOM_SPLITTER: Guard.NOTHING,
    Role.TIME_SPLITTER: Guard.TIME,
    Role.GROUP_SPLITTER: Guard.ENTITY,
    Role.GROUP_TIME_SPLITTER: Guard.TIME | Guard.ENTITY,
    Role.SPLITTER: Guard.UNKNOWN,
}
_FIRST_CUT_BY = Interned[RowSet, Split]()


def _seed(settings: dict[str, Value], *, random: bool) -> Hashable | None:
    if random and is_none(settings.get("random_state")):
        return None
    return tuple(sorted((k, "" if v.known_table() else v.text()) for k, v in settings.items()))


def _assume_a_seed(call: Call, event: Split, seed: Value | None) -> None:
    """Two splits with one seed cut alike, unless it is None or a generator that has moved on."""
    if seed is None or isinstance(seed, Number) or constant(seed) is not UNSET:
        return
    if _FIRST_CUT_BY.setdefault(call.m, symbolic(event.test), event) is not event:
        guess = call.m.assume(
            "the seed is a number, so this split repeats an earlier one", call.site
        )
        event.assumption = guess.granting(Premise.ROWS_APART | Premise.STEPS_APART)


def _splitter(library: Library, role: Role, call: Call) -> Value:
    if library.name[:1].isupper():
        return Estimator.made_by(call, role)
    tables = [as_rows(call.m, value) for value in call.args if constant(value) is UNSET]
    tables = tables[:2] if library.name != "train_test_split" else tables
    if not tables:
        return Unknown()
    guard = GUARDS[role]
    shuffle = call.constant(None, "shuffle", default=True)
    if role is Role.RANDOM_SPLITTER and (
        shuffle is not True or (call.has_unknown_arguments and "shuffle" not in call.kwargs)
    ):
        guard = Guard.TIME if shuffle is False else Guard.UNKNOWN
    seed = _seed(call.kwargs, random=guard is not Guard.TIME)
    labels = tables[1] if len(tables) > 1 else None
    event = splitting.split(
        call.m, library.name, call.site, tables[0], labels, guard=guard, folds=False, seed=seed
    )
    event.gap = 0 if role is Role.RANDOM_SPLITTER else None
    if guard is not Guard.TIME:
        _assume_a_seed(call, event, call.given(None, "random_state"))
    return Seq(
        (Frame(side_of(table, rows, guard)) for table in tables for rows in sides(event)),
        fixed=True,
    )


SPEC.role_function(*GUARDS)(_splitter)


def as_rows(m: Machine, value: Value) -> Table:
    """What is split has rows, even if where they come from was lost."""
    table = value.table(m)
    if table is None or table.rows is NOWHERE:
        return Table.of(Source(opaque=True))
    return table.replace(row_scope=False)


def sides(event: Split) -> tuple[RowSet, RowSet]:
    return symbolic(event.train), symbolic(event.test)


def side_of(table: Table, rows: RowSet, guard: Guard) -> Table:
    part = table.narrowed(table.rows.at(rows)).replace(parts=())
    return part if guard else part.with_hints(shuffled=True)


def folds_of(call: Call, cv: Value | None, features: Table, labels: Table | None) -> Split:
    """The folds that a `cv` argument stands for."""
    m = call.m
    guard, name = Guard.UNKNOWN, "the cross-validation"
    seed: Hashable | None = None
    if cv is None or constant(cv) is None or isinstance(constant(cv), int):
        guard = Guard.UNKNOWN if call.has_unknown_arguments and cv is None else Guard.NOTHING
        name = f"cv={constant(cv) or 5}"
        seed = name
    elif isinstance(cv, Estimator) and cv.role and cv.role in GUARDS:
        guard, name = GUARDS[cv.role], cv.name
        random = (
            "Shuffle" in name or "Repeated" in name or constant(cv.parameter(1, "shuffle")) is True
        )
        settings = _seed(cv.parameters(), random=random)
        seed = settings and (name, settings)
        if cv.role is Role.SPLITTER and len(features.parts) > 1:
            # Validation rows are put below the training rows for the sake of such a split.
            parts = union(features.parts[:-1]), features.parts[-1]
            return splitting.log_split(
                m, name, call.site, features, labels, *parts, guard=guard, folds=True
            )
    elif (
        isinstance(cv, Seq)
        and cv.items
        and isinstance(pair := cv.items[0], Seq)
        and len(pair.items) == 2
    ):
        train, test = (part.known_table() for part in pair.items)
        if train and test and train.rows.overlaps(test.rows) is False:
            rows = features.rows.at(train.rows), features.rows.at(test.rows)
            return splitting.log_split(
                m, name, call.site, features, labels, *rows, guard=guard, folds=True
            )
    event = splitting.split(
        m, name, call.site, features, labels, guard=guard, folds=True, seed=seed
    )
    if isinstance(cv, Estimator):
        _assume_a_seed(call, event, cv.parameter(None, "random_state"))
    if isinstance(cv, Estimator) and cv.name in ("TimeSeriesSplit", "GroupTimeSeriesSplit"):
        gap = constant(cv.parameter(None, "gap"), 0)
        event.gap = gap if isinstance(gap, int) else None
    groups = call.given(2 if call.name == "split" else None, "groups")
    if Guard.ENTITY in guard and groups and (table := groups.known_table()):
        event.column = table.name
    return event


@SPEC.method(Estimator, "split")
def _split(splitter: Estimator, call: Call) -> Value:
    value = call.arg(0, "X")
    if value is None or (splitter.role not in GUARDS and not value.known_table()):
        return call.unknown()
    rows = as_rows(call.m, value)
    if value is call.arg(1, "y"):  # the strata stand in for the features, and only count the rows
        rows = splitting.positions(rows)
    return fold_positions(call, splitter, rows, call.table(1, "y"))


def fold_positions(call: Call, splitter: Estimator, features: Table, labels: Table | None) -> Value:
    if splitter.role is None:  # its folds may be tied to any other split of these rows
        features = filtering.unknown_rows(call.m, features)
    event = folds_of(call, splitter, features, labels)
    if constant(splitter.parameter(0, "n_splits")) == 1:
        event.folds = False
    for cut in (
        sides(event)[0].cuts - features.rows.cuts
        if event.folds and Guard.TIME not in event.guard
        else ()
    ):
        FOLDS_MADE_AT.put(call.m, cut.axis, tick())
    pair = Seq((Frame(splitting.positions(features, rows)) for rows in sides(event)), fixed=True)
    return Folds(pair, event)


class Folds(Seq):
    mergeable = False

    def __init__(self, pair: Seq, event: Split) -> None:
        super().__init__([pair], exact=False)
        self.event = event

    def first(self, m: Machine) -> Value:
        self.event.folds = False  # one fold, taken alone, is a hold-out
        return self.items[0]


@SPEC.function("sklearn", "shuffle resample")
def _resample(call: Call) -> Value:
    tables = [as_rows(call.m, value) for value in call.args]
    if not tables:
        return Unknown()
    if call.name == "shuffle":
        first = filtering.shuffled(tables[0])
    else:
        replace = call.constant(None, "replace", default=True) is not False
        first = filtering.sample(
            call.m,
            tables[0],
            "`resample`",
            call.site,
            replace=replace,
            size=call.arg(None, "n_samples"),
        )
    others = [
        table.narrowed(table.rows.at(first.rows)).with_hints(shuffled=True) for table in tables[1:]
    ]
    return Seq(map(Frame, [first, *others]), fixed=True) if others else Frame(first)


@SPEC.method(Estimator, "__iter__")
def _iterate(splitter: Estimator, call: Call) -> Value:
    """Before 0.18, scikit-learn's splitters were given the labels or their number, and iterated."""
    given = splitter.parameter(0, "n", "y")
    table = given.counted_in if isinstance(given, Number) else given and given.known_table()
    return fold_positions(call, splitter, table, None) if table else Unknown()


@SPEC.function("sklearn", "_safe_indexing")
def _safe_indexing(call: Call) -> Value:
    table, indices = call.table(0, "X"), call.arg(1, "indices") or NONE
    if table is None:
        return Unknown(call.marks())
    return Frame(table).method(call.forwarded("take", indices, axis=call.arg(None, "axis") or NONE))


SPEC.function("sklearn", "indexable")(lambda call: Seq(call.args, fixed=True))
