"""The methods of lists and dictionaries, and of a frame's `columns`, which is a list here."""

from __future__ import annotations

from leakguard.interpreter import registry
from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, constant
from leakguard.interpreter.events.choices import ranked
from leakguard.interpreter.tables.frames import Frame
from leakguard.model.events import Kind, Trait

_COPIES = frozenset(
    {"copy", "tolist", "to_list", "unique", "astype", "to_numpy", "ravel", "to_series", "flatten"}
)


def sequence_method(sequence: Seq, call: Call) -> Value:
    m, name, items = call.m, call.name, sequence.items
    first = call.arg(0, "labels", "other") or NONE
    match name:
        case "append" | "add":
            sequence.change(m, [*items, _again(call, sequence, _in_this_arm(call, first))])
        case "insert" if len(call.args) == 2:
            sequence.change(m, [*items, call.args[1]], exact=sequence.exact or bool(items))
        case "extend" | "update":
            more, exact = _as_items(call, first)
            sequence.change(m, [*items, *more], exact=exact)
        case "remove" | "discard":
            kept, certain = sequence.without(first)
            marks = first.all_marks()
            sequence.change(m, [item.marked(marks) for item in kept], exact=certain)
        case "pop":
            place = constant(call.arg(0), -1)
            found = sequence.item(m, Const(place) if isinstance(place, int) else first)
            sequence.change(m, [i for i in items if i is not found], exact=sequence.exact)
            return found
        case "sort" | "reverse":
            marks = ranked(m, sequence.all_marks())
            sequence.change(m, [item.marked(marks) for item in items], exact=False)
        case "clear":
            sequence.change(m, [])
        case "drop" | "difference":
            kept, certain = sequence.without(first)
            return sequence.like(kept, exact=certain).marked(first.all_marks())
        case "union":
            more, exact = _as_items(call, first)
            return sequence.like([*items, *more], exact=exact)
        case "index" | "count" | "get_loc":
            return Number(first.all_marks())
        case _ if any(item.known_table() for item in items) and name in registry.FRAME_METHODS:
            table = sequence.table(m)
            return Frame(table).method(call) if table else Unknown()
        case _ if name in _COPIES:
            return sequence.like(items)
        case "intersection" | "delete" | "sort_values" | "take":
            return sequence.like(items, exact=False).marked(call.marks())
        case _:
            return Unknown(sequence.all_marks() | call.marks())
    return NONE


def _in_this_arm(call: Call, value: Value) -> Value:
    """Rows that are appended one by one under a condition are only those that meet it."""
    table, arm = value.known_table(), call.m.arm
    if table and table.within_row and arm and call.m.loop_starts:
        return Frame(table.but(rows=table.rows.cut(arm)))
    return value


def _again(call: Call, sequence: Seq, value: Value) -> Value:
    """An array's row that is collected twice, as it is or changed, is augmented."""
    table, earlier = value.known_table(), sequence.items and sequence.items[-1].known_table()
    if not (table and earlier and table.array and sequence.since < table.within_row):
        return value
    if (
        (earlier.within_row, earlier.rows) != (table.within_row, table.rows)
        or table.name
        or earlier.name
    ):
        return value
    marks = call.m.learn(
        Kind.OVERSAMPLING, "the second `append`", table.rows, call.site, Trait.BOOTSTRAP
    )
    return Frame(table.but(marks=table.marks | call.m.applied(marks, table.rows)))


def _as_items(call: Call, value: Value) -> tuple[list[Value], bool]:
    if isinstance(value, Seq):
        return value.elements(call.m)[0], value.contents.exact
    return [value], False


def dictionary_method(dictionary: Dict, call: Call) -> Value:
    m, store = call.m, dictionary.store
    key = call.arg(0) or NONE
    exact = dictionary.complete
    match call.name:
        case "keys":
            return Seq(dictionary.keys(), exact=exact)
        case "values":
            return Seq(store.values(), exact=exact, marks=dictionary.marks)
        case "items":
            pairs = zip(dictionary.keys(), store.values(), strict=True)
            return Seq((Seq(pair, fixed=True) for pair in pairs), exact=exact)
        case "get" | "pop" | "setdefault":
            found, default = dictionary.find(key), call.arg(1) or NONE
            if call.name == "pop":
                dictionary.delete_item(m, key)
            elif call.name == "setdefault" and found is None:
                dictionary.set_item(m, key, default)
            if found is None:
                return default if exact or call.arg(1) else Unknown(dictionary.marks)
            return found if Dict.key(key) in store else join([found, default])
        case "update":
            for name, value in [*entries_of(key), *call.kwargs.items()]:
                m.put(store, name, value)
            if call.args and not isinstance(key, Dict):
                dictionary.set_item(m, Unknown(), Unknown(key.all_marks()))
            return NONE
        case "copy" | "to_dict" | "dict" | "model_dump":
            return Dict(store.items(), exact=dictionary.exact).marked(dictionary.marks)
    return dictionary.attribute(m, call.name).invoke(call)


def entries_of(value: Value) -> list[tuple[object, Value]]:
    if not isinstance(value, Dict):
        return []
    return [(key, item.marked(value.marks)) for key, item in value.store.items()]
