"""Built-in functions that make, walk and sum up collections."""

from __future__ import annotations

from itertools import islice, product

from leakguard.interpreter.domain.containers import Dict, OtherColumns, Seq, entries_of
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import Marks, selections_in
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
    is_none,
)
from leakguard.interpreter.events.choices import ordered, picked, ranked
from leakguard.interpreter.events.splitting import positions
from leakguard.interpreter.python.objects import Bound, Function
from leakguard.interpreter.tables import aggregation, elementwise
from leakguard.interpreter.tables.frames import ColumnList, Frame
from leakguard.interpreter.tables.projection import column_names
from leakguard.libraries.aggregates import aggregate, reduce_list
from leakguard.libraries.python import SPEC
from leakguard.libraries.python.builtins import first


@SPEC.function("builtins", "range xrange")
@SPEC.function("tqdm", "trange")
def _range(call: Call) -> Value:
    backwards = [constant(bound) for bound in call.args[:2]]
    negative = len(backwards) == 2 and all(isinstance(b, int) and b <= 0 for b in backwards)
    counter = Number(counter=1 if constant(call.arg(2), 1) == 1 else 2, sign=-1 if negative else 1)
    bounds = [constant(bound) for bound in call.args]
    counter.stride = bounds[2] if len(bounds) == 3 and type(bounds[2]) is int else None
    literal = 0 < len(bounds) < 3 and all(isinstance(bound, int) for bound in bounds)
    if literal and bounds[-1] - (bounds[0] if len(bounds) == 2 else 0) <= 1 and not call.marks():
        return Seq(map(Const, range(*bounds)))
    if len(call.args) in (1, 2):
        lower, upper = [NONE, *call.args][-2:]
        return Range(SliceValue(lower, upper, NONE), counter)
    return Seq([counter], exact=False)


class Range(Seq):
    """A counter in a loop, and a slice as a key. `range(len(table))` is the table's positions."""

    def __init__(self, bounds: SliceValue, counter: Number) -> None:
        super().__init__([counter], exact=False)
        self.bounds = bounds
        stop = bounds.upper if is_none(bounds.lower) else None
        self.counted = stop.counted_in if isinstance(stop, Number) else None

    def table(self, m: Machine) -> Table | None:
        return positions(self.counted) if self.counted else super().table(m)


def as_key(value: Value) -> Value:
    """What picks the same rows as this list of positions."""
    return value.bounds if isinstance(value, Range) and len(value.items) == 1 else value


@SPEC.function("builtins", "list tuple set frozenset reversed iter")
@SPEC.function("tqdm", "tqdm tqdm_notebook")
@SPEC.function("collections", "deque")
def _collect(call: Call) -> Value:
    value = call.arg(0, "iterable")
    if value is None:
        return Seq([], since=tick())
    if isinstance(value, Range) and call.name == "list":
        return Frame(positions(value.counted)) if value.counted else value
    if isinstance(value, Seq):
        copied = value.like(value.items[:: -1 if call.name == "reversed" else 1])
        copied.fixed = call.name == "tuple"
        return copied
    if table := value.known_table():
        if table.grain is not None:
            return value
        named = table.name is None and not table.array
        return column_names(table) if named and not table.row_scope else ColumnList(table)
    if isinstance(value, Dict):
        return Seq(value.keys(), exact=value.complete)
    return value


@SPEC.function("builtins", "sorted")
def _sorted(call: Call) -> Value:
    value = _collect(call)
    keyed = _keyed_marks(call)
    rank = ranked if isinstance(value, Seq) else ordered
    marks = rank(call.m, keyed, several="key" in call.kwargs) | selections_in(keyed)
    return Ranked(value, marks) if isinstance(value, Seq) else value.marked(marks)


class Ranked(Seq):
    """To walk a list that is sorted by score picks nothing; to take from it does."""

    def __init__(self, sequence: Seq, ranking: Marks) -> None:
        super().__init__(
            sequence.items,
            exact=False,
            marks=sequence.contents.marks | sequence.marks,
            since=sequence.since,
        )
        self.ranking = ranking

    def item(self, m: Machine, key: Value) -> Value:
        return super().item(m, key).marked(self.ranking)


def _keyed_marks(call: Call) -> Marks:
    """What decides the order: the values, or what `key` makes of them."""
    key, elements = call.given(None, "key"), first(call).elements(call.m)[0]
    if isinstance(key, Function | Bound) and elements:
        return key.invoke(call.forwarded("key", join(elements))).all_marks()
    return call.marks()


@SPEC.function("builtins", "max min sum any all")
def _aggregate(call: Call) -> Value:
    value = first(call)
    tables = [table for arg in call.args if (table := arg.known_table())]
    if len(call.args) > 1 and tables:
        result = elementwise.combine_all(call.m, tables[0], call.args)
        if result.grain == ():
            result = result.map(
                lambda c: c._replace(
                    marks=aggregation.pooled(call.m, c.marks, aggregate(call.name))
                )
            )
        return Frame(result)
    if isinstance(value, Seq) and any(item.known_table() for item in value.items):
        return reduce_list(call, value, over_items=call.name == "sum")
    if tables:
        return Frame(aggregation.reduce(call.m, tables[0], aggregate(call.name)))
    marks = _keyed_marks(call)
    if call.name in ("max", "min"):
        if "key" in call.kwargs and (elements := value.elements(call.m)[0]):
            marks = picked(call.m, marks, several=True)
            return Unknown(marks) if isinstance(value, Dict) else join(elements).marked(marks)
        # Against a literal, a score is only clipped.
        if not any(isinstance(arg, Const) for arg in call.args) or call.m.loop_starts:
            marks |= ranked(call.m, marks)
    counters = [arg.counter for arg in call.args if isinstance(arg, Number)]
    return Number(marks, counter=max(counters)) if counters else Unknown(marks)


@SPEC.function("builtins", "dict")
@SPEC.function("collections", "OrderedDict")
@SPEC.function("types", "SimpleNamespace")
@SPEC.function("argparse", "Namespace")
@SPEC.function("sklearn", "Bunch")
@SPEC.function("box munch easydict", "ConfigBox Box Munch munchify EasyDict")
def _dict(call: Call) -> Value:
    source = call.arg(0)
    dictionary = Dict(exact=not call.has_unknown_arguments)
    if isinstance(source, Dict):
        dictionary.store.update(entries_of(source))
        dictionary.exact = source.exact
    elif source is not None:
        if source.known_table():
            return source
        pairs, dictionary.exact = source.elements(call.m)
        for pair in pairs:
            key, value = pair.unpack(call.m, 2)
            if (table := value.known_table()) and table.row_scope:
                value = Unknown(table.all_marks())
            dictionary.set_item(call.m, key, value)
    dictionary.store.update(call.kwargs)
    return dictionary


@SPEC.function("collections", "defaultdict")
def _defaultdict(call: Call) -> Value:
    dictionary = Dict()
    dictionary.default = call.given(0)
    return dictionary


@SPEC.function("collections", "Counter")
def _counter(call: Call) -> Value:
    table = first(call).known_table()
    return (
        Frame(aggregation.reduce(call.m, table, aggregate("value_counts"))) if table else Unknown()
    )


@SPEC.function("builtins", "enumerate")
def _enumerate(call: Call) -> Value:
    elements, exact = first(call).elements(call.m)
    start = call.constant(1, "start", default=0)
    counted = exact and isinstance(start, int)
    marks = (
        first(call).all_marks()
        if not first(call).known_table() or not elements[0].known_table()
        else frozenset()
    )
    pairs = [
        Seq([Const(start + place) if counted else Number(marks, counter=1), element], fixed=True)
        for place, element in enumerate(elements)
    ]
    if any(isinstance(element, OtherColumns) for element in elements):
        pairs = [Seq([Number(counter=1), Unknown(marks)], fixed=True)]
    return Seq(pairs, exact=exact)


@SPEC.function("builtins", "zip")
@SPEC.function("itertools", "zip_longest")
def _zip(call: Call) -> Value:
    columns = [value.elements(call.m) for value in call.args]
    if not columns or not all(elements for elements, _ in columns):
        return Seq([], exact=False)
    if all(exact for _, exact in columns) or len({len(elements) for elements, _ in columns}) == 1:
        rows = zip(*(elements for elements, _ in columns), strict=False)
        if not any(isinstance(e, OtherColumns) for elements, _ in columns for e in elements):
            return Seq((Seq(row, fixed=True) for row in rows), exact=all(e for _, e in columns))
    one = [Seq(elements, exact=False).any_item(call.m) for elements, _ in columns]
    return Seq([Seq(one, fixed=True)], exact=False)


@SPEC.function("itertools", "product")
def _product(call: Call) -> Value:
    columns = [value.elements(call.m) for value in call.args]
    rows = list(islice(product(*(elements for elements, _ in columns)), 200))
    exact = all(exact for _, exact in columns) and len(rows) < 200 and not call.kwargs
    return Seq((Seq(row, fixed=True) for row in rows), exact=exact)


@SPEC.function("itertools", "chain")
def _chain(call: Call) -> Value:
    return Seq((item for value in call.args for item in value.elements(call.m)[0]), exact=False)


@SPEC.function("builtins", "map")
def _map(call: Call) -> Value:
    if len(call.args) < 2:
        return Unknown()
    elements, exact = call.args[1].elements(call.m)
    results = [first(call).invoke(call.forwarded("", element)) for element in elements[:48]]
    return Seq(results, exact=exact and len(elements) <= 48)


SPEC.method(Estimator, "map imap imap_unordered")(lambda pool, call: _map(call))


@SPEC.function("builtins", "filter")
def _filter(call: Call) -> Value:
    source = call.arg(1) or NONE
    return source.like(source.items, exact=False) if isinstance(source, Seq) else source


@SPEC.function("builtins", "next")
def _next(call: Call) -> Value:
    m, iterator = call.m, first(call)
    found = iterator.first(m)
    if isinstance(iterator, Seq) and iterator.exact and iterator.items[1:] and not m.loop_starts:
        iterator.change(m, iterator.items[1:])
    return found


@SPEC.function("functools", "reduce")
def _reduce(call: Call) -> Value:
    values = [*call.args[2:3], *(call.arg(1) or NONE).elements(call.m)[0][:24]]
    result = values[0] if values else NONE
    for value in values[1:]:
        result = first(call).invoke(call.forwarded("", result, value))
    return result
