"""One value that stands for several: after a branch, or picked by an unknown key."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

from leakguard.interpreter.domain.journal import MISSING, Changes, Store
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.paths import Conflict, Fork, Route, Turn, parting
from leakguard.interpreter.domain.rows import NOWHERE, SPLITTING
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Certainty, Table, overlay
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, is_none, marks_of
from leakguard.model.events import Train

_MOST_OPTIONS = 32


class Alternatives(Value):
    """Where only one answer will do, the first option gives it: that is a path that can happen."""

    def __init__(self, options: Sequence[Value], *, complete: bool = True) -> None:
        self.options = options
        self.complete = complete  # False if there were too many to keep them all
        self.serial = tick()  # shared with marked copies

    def each(self, action: Callable[[Value], Value]) -> Value:
        return join([action(option) for option in self.options])

    def _each_call(self, call: Call, action: Callable[[Value], Value]) -> Value:
        m = call.m
        if not self.complete and any(value.row_table() for value in call.values()):
            reason = f"only {_MOST_OPTIONS} of the things that may be called here are followed"
            m.gap(reason, call.site, evaluates=True)
        fork = call.site.call or call.site.around
        return one_of(m, fork, [action(option) for option in self.options])

    def attribute(self, m: Machine, name: str) -> Value:
        return self._as_complete(self.each(lambda option: option.attribute(m, name)))

    def _as_complete(self, part: Value) -> Value:
        if self.complete or not isinstance(part, Alternatives):
            return part
        return Alternatives(part.options, complete=False)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        for option in self.options:
            option.set_attribute(m, name, value)

    def invoke(self, call: Call) -> Value:
        return self._each_call(call, lambda option: option.invoke(call))

    def method(self, call: Call) -> Value:
        return self._each_call(call, lambda option: option.method(call))

    def item(self, m: Machine, key: Value) -> Value:
        return self._as_complete(self.each(lambda option: option.item(m, key)))

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        for option in self.options:
            option.set_item(m, key, value)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return self.options[0].elements(m)

    def first(self, m: Machine) -> Value:
        return self.each(lambda option: option.first(m))

    def unpack(self, m: Machine, count: int) -> list[Value]:
        parts = zip(*(option.unpack(m, count) for option in self.options), strict=True)
        return [join(list(options)) for options in parts]

    def text(self) -> str:
        return self.options[0].text()

    def table(self, m: Machine) -> Table | None:
        return self.options[0].table(m)

    def all_marks(self) -> Marks:
        return marks_of(self.options)

    def marked(self, marks: Marks) -> Value:
        if not marks:
            return self
        twin = Alternatives([it.marked(marks) for it in self.options], complete=self.complete)
        twin.serial = self.serial
        return twin


def options_of(value: Value) -> Sequence[Value]:
    return value.options if isinstance(value, Alternatives) else (value,)


def join(values: Sequence[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    distinct: dict[object, Value] = {}
    for value in values:
        for option in options_of(value):
            key = (type(option.value), option.value) if isinstance(option, Const) else id(option)
            distinct[key] = distinct[key].marked(option.marks) if key in distinct else option
    options = list(distinct.values())
    if any(not isinstance(option, Const) for option in options):
        options = [option for option in options if not is_none(option)]
    options = [option for option in options if not option.is_placeholder()] or options
    if len(options) <= 1:
        return options[0] if options else NONE
    if tables := [table for option in options if (table := option.known_table())]:
        table = tables[0]
        for other in tables[1:]:
            table = join_tables(table, other)
        loose = marks_of(option for option in options if not option.known_table())
        holder = next(option for option in options if option.known_table())
        return holder.with_table(table.computed(loose) if loose else table)
    if merged := options[0].merged_with(options[1:]):
        return merged
    known = [option for option in options if not isinstance(option, Unknown | Number)]
    if not known:
        first = options[0].marked(marks_of(options))
        return first.altered() if isinstance(first, Unknown) else first
    if len(known) == 1 and not isinstance(known[0], Const):
        return known[0].marked(marks_of(o for o in options if o is not known[0]))
    kept = known[:_MOST_OPTIONS]
    if len(kept) < len(options) and all(isinstance(option, Const) for option in known):
        return Alternatives([*kept, Unknown(marks_of(options))])
    whole = all(value.complete for value in values if isinstance(value, Alternatives))
    return Alternatives(kept, complete=whole and len(kept) == len(known))


def join_tables(one: Table, other: Table) -> Table:
    """Rows are never united: the two did not exist together."""
    if one is other or other.rows is NOWHERE:
        return one if one is other else one.computed(other.all_marks())
    if one.rows is NOWHERE or (other.grain is None and one.grain is not None):
        return other.computed(one.all_marks())
    if one.rows != other.rows and not one.rows.overlaps(other.rows):
        return one
    wider = other.rows if one.rows.within(other.rows) else one.rows
    joined = overlay([one, other], wider)
    # A column that only one arm leaves in is not certain to be there, so it proves nothing.
    doubtful = {
        name: column._replace(bases=frozenset({new_symbol()}))
        for name, column in joined.columns.items()
        if not (one.has(name) and other.has(name))
    }
    if (one.rest is None) != (other.rest is None):
        joined = joined.uncertain(Certainty.NAMED)
    return joined.assign(doubtful) if doubtful else joined


def join_stored(one: Any, other: Any) -> Any:
    """Join what two arms left in one slot of a `Store`."""
    if one is other or other is MISSING or other is None:
        return one
    if one is MISSING or one is None:
        return other
    if isinstance(one, Value):
        return join([one, other])
    if isinstance(one, Table):
        return join_tables(one, other)
    if isinstance(one, frozenset):
        return one | other
    return one.joined(other) if hasattr(one, "joined") else one


def commit(m: Machine, arms: list[Changes]) -> None:
    """Make the changes of all the arms that can be left behind."""
    _commit(m, _slots(arms))


def _commit(m: Machine, slots: Iterable[tuple[Store, Any, list[Any]]]) -> None:
    # Tables go first, since joining two frames reads them.
    for store, key, values in sorted(slots, key=lambda s: not isinstance(s[2][0], Table)):
        m.put(store, key, reduce(join_stored, values))


def _slots(arms: list[Changes]) -> Iterator[tuple[Store, Any, list[Any]]]:
    """Each slot that some arm changed, with what every arm leaves in it."""
    places = {place: store for arm in arms for place, (store, _) in arm.items()}
    for place, store in places.items():
        untouched = store, store.get(place[1], MISSING)
        yield store, place[1], [arm.get(place, untouched)[1] for arm in arms]


def _paired_tables(one: Value, other: Value) -> Iterator[tuple[Table | None, Table | None]]:
    yield one.known_table(), other.known_table()
    for part, twin in zip(one.held(), other.held(), strict=False):
        yield part.known_table(), twin.known_table()


def conflict(one: object, other: object, *, surely: bool = False) -> bool:
    """Whether no value can stand for both, since they were split, prepared or trained apart.

    Rows that went through something unknown may be apart, but not `surely`.
    """
    if one is other:
        return False
    if isinstance(one, Train) and isinstance(other, Train):
        return True
    if isinstance(one, Value) and isinstance(other, Value):
        return any(conflict(*pair, surely=surely) for pair in _paired_tables(one, other))
    if not (isinstance(one, Table) and isinstance(other, Table)) or one.rows == other.rows:
        return False
    if any(table.grain is not None or table.row_scope for table in (one, other)):
        return False
    if any(cut.by in SPLITTING for cut in one.rows.cuts ^ other.rows.cuts):
        return True
    overlap = one.rows.overlaps(other.rows)
    if overlap:
        return False
    ours, theirs = set(one.rows.sources), set(other.rows.sources)
    read_apart = ours and theirs and not (ours & theirs or any(it.opaque for it in ours | theirs))
    prepared = bool(one.all_marks() or other.all_marks())
    return bool(read_apart) or (prepared and (overlap is False or not surely))


class Arm(NamedTuple):
    """One way through a branch, a loop's body or a function."""

    route: Route
    changes: Changes
    value: Value = NONE


def open_fork(m: Machine, fork: Fork, count: int, *, steady: bool) -> list[int]:
    """Note that all arms of a fork are run, and give them with the preferred one first.

    A fork is `steady` unless it may go another way in each round of a loop that is run only once.
    """
    paths = m.paths
    order = paths.plan.order(fork, count)
    paths.preferred[fork] = order[0]
    paths.taken.update(Turn(fork, arm) for arm in order)
    (paths.varying.discard if steady else paths.varying.add)(fork)
    return order


def one_of(m: Machine, fork: Fork, values: Sequence[Value]) -> Value:
    """One of several results, each of which was computed from the same state."""
    if not any(conflict(values[0], other) for other in values[1:]):
        return join(values)
    order = open_fork(m, fork, len(values), steady=not m.loop_starts)
    return merge(m, [Arm((*m.paths.route, Turn(fork, i)), {}, values[i]) for i in order])[0]


def merge(m: Machine, arms: list[Arm]) -> tuple[Value, list[Arm]]:
    """Go on with the preferred arm, and with each other that one state can stand for as well.

    The result is their value, and these arms. The rest are left to another run.
    """
    if len(arms) == 1:
        commit(m, [arms[0].changes])
        return arms[0].value, arms
    paths = m.paths
    if all(arm.value is NONE and _only_tests(arm, paths.facts) for arm in arms):
        commit(m, [arm.changes for arm in arms])  # as most checks and messages are
        return NONE, arms
    kept: list[Arm] = []
    dropped: list[Arm] = []
    for arm in sorted(arms, key=lambda arm: paths.rank(arm.route)):
        rivals = kept if len(kept) < 8 else kept[:4] + kept[-4:]  # a function may have hundreds
        (dropped if any(_excludes(m, arm, other) for other in rivals) else kept).append(arm)
    if dropped:
        routes = [arm.route for arm in kept]
        lost = frozenset(filter(None, (parting(arm.route, routes) for arm in dropped)))
        sure = any(_excludes(m, arm, other, surely=True) for arm in dropped for other in kept[:8])
        routes += [arm.route for arm in dropped]
        paths.conflicts.append(Conflict(m.here, tuple(routes), lost, sure))
    slots = list(_slots([arm.changes for arm in kept]))
    _commit(m, slots)
    value = join([arm.value for arm in kept])
    if len(kept) > 1:
        merged = [(store.get(key), values) for store, key, values in slots]
        _note_what_is_blurred(m, kept, [(value, [arm.value for arm in kept]), *merged])
    return value, kept


def _only_tests(arm: Arm, facts: Store) -> bool:
    return all(store is facts for store, _ in arm.changes.values())


def _forks_between(one: Arm, other: Arm) -> list[Fork]:
    """Those at which the two routes part."""
    turns = parting(one.route, [other.route]), parting(other.route, [one.route])
    return list(dict.fromkeys(turn.fork for turn in turns if turn))


def _excludes(m: Machine, one: Arm, other: Arm, *, surely: bool = False) -> bool:
    paths = m.paths
    conflicts = conflict(one.value, other.value, surely=surely) or any(
        conflict(*values, surely=surely) for _, _, values in _slots([one.changes, other.changes])
    )
    forks = _forks_between(one, other) if conflicts or paths.plan.apart else []
    if not forks or not paths.varying.isdisjoint(forks):
        return False
    return conflicts or not paths.plan.apart.isdisjoint(forks)


def _note_what_is_blurred(m: Machine, arms: list[Arm], joins: list[tuple[Any, list[Any]]]) -> None:
    """A later condition may tell the arms apart again: by the same setting, or by one they set.

    Each of `joins` is a merged value, with what the arms left in its place.
    """
    paths = m.paths
    forks = [fork for pair in pairwise(arms) for fork in _forks_between(*pair)]
    forks = [fork for fork in dict.fromkeys(forks) if fork not in paths.varying]
    for merged, values in joins if forks else ():
        if isinstance(merged, Alternatives):
            paths.ties(merged.serial, forks)
        is_object = isinstance(merged, Value) and not isinstance(merged, Const | Unknown)
        if is_object and any(isinstance(it, Const) and it.value is None for it in values):
            paths.ties(merged, forks)
            paths.blurred.update(forks)
        elif any(_differ(values[0], other) for other in values[1:]):
            paths.blurred.update(forks)


def _differ(one: object, other: object) -> bool:
    """Whether the two hold other rows, or learned from other ones."""
    if one is other:
        return False
    if isinstance(one, Value) and isinstance(other, Value):
        return any(_differ(*pair) for pair in _paired_tables(one, other))
    if isinstance(one, Table) and isinstance(other, Table):
        of_rows = all(table.grain is None and not table.row_scope for table in (one, other))
        return of_rows and (one.rows != other.rows or one.all_marks() != other.all_marks())
    return isinstance(one, frozenset) and isinstance(other, frozenset) and one != other
