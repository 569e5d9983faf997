"""The methods of lists, sets and dictionaries."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq, entries_of
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.table import FileShare
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, constant
from leakguard.interpreter.events.choices import ordered, scores_in
from leakguard.interpreter.python.loops import runs_each_round
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python import SPEC
from leakguard.model.events import Basis, Evidence, Kind, Trait


@SPEC.method(Seq, "append add insert extend update remove discard pop sort reverse clear")
def _change(sequence: Seq, call: Call) -> Value:
    m, name, items = call.m, call.name, sequence.items
    first = call.arg(0) or NONE
    match name:
        case "append" | "add":
            sequence.change(m, [*items, _again(call, sequence, _in_this_arm(call, first))])
        case "insert" if len(call.args) == 2:
            sequence.change(m, [*items, call.args[1]], exact=sequence.exact or bool(items))
        case "extend" | "update":
            more, exact = _as_items(call, first)
            if exact and len(more) > 1 and all(map(_is_a_file, more)):
                sequence.change(m, [*items, more[0]])
                more = [_again(call, sequence, item) for item in more[1:]]
            sequence.change(m, [*sequence.items, *more], exact=exact)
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
            marks = ordered(m, sequence.all_marks())
            sequence.change(m, [item.marked(marks) for item in items], exact=False)
        case "clear":
            sequence.change(m, [])
    return NONE


@SPEC.method(Seq, "difference")
def difference(sequence: Seq, call: Call) -> Value:
    gone = call.arg(0, "labels", "other") or NONE
    kept, certain = sequence.without(gone)
    return sequence.like(kept, exact=certain).marked(gone.all_marks())


@SPEC.method(Seq, "union")
def _union(sequence: Seq, call: Call) -> Value:
    more, exact = _as_items(call, call.arg(0, "other") or NONE)
    return sequence.like([*sequence.items, *more], exact=exact)


@SPEC.method(Seq, "index count")
def position(sequence: Seq, call: Call) -> Value:
    marks = (call.arg(0) or NONE).all_marks()
    return Number(marks.difference(scores_in(marks)))  # a score's place is no score


@SPEC.method(Seq, "copy")
def same_items(sequence: Seq, call: Call) -> Value:
    return sequence.table_method(call) or sequence.like(sequence.items)


@SPEC.method(Seq, "intersection")
def some_items(sequence: Seq, call: Call) -> Value:
    some = sequence.like(sequence.items, exact=False)
    return sequence.table_method(call) or some.marked(call.marks())


@SPEC.method(Unknown, "items keys pop append update replace join count")
def of_many_types(value: Unknown, call: Call) -> Value:
    """Dictionaries, texts and frames all have these, so they do not show what the receiver is."""
    return call.unknown(value.marks)


@SPEC.method(Unknown, "get")
def _get(value: Unknown, call: Call) -> Value:
    if not call.args:
        return call.unknown(value.marks)
    found, default = value.item(call.m, call.args[0]), call.given(1)
    return default if default and isinstance(constant(default), str) else found


def _in_this_arm(call: Call, value: Value) -> Value:
    """Rows that are appended one by one under a condition are only those that meet it."""
    table, arm = value.known_table(), call.m.arm
    if table and table.row_scope and arm and call.m.loop_starts:
        return Frame(table.replace(rows=table.rows.cut(arm)))
    return value


def _is_a_file(value: Value) -> bool:
    table = value.known_table()
    return bool(table and table.row_scope and table.hints.of_file)


def _again(call: Call, sequence: Seq, value: Value) -> Value:
    """An array's row that is collected twice, as it is or changed, is augmented. The pieces of
    one scan or recording are rows of one entity."""
    if isinstance(value, Seq) and value.items and _is_a_file(value.items[0]):  # with its label
        first = _again(call, sequence, _in_this_arm(call, value.items[0]))
        return value.like([first, *value.items[1:]])
    m, table = call.m, value.known_table()
    if not (table and table.array and sequence.since < table.row_scope):
        return value
    share = table.hints.of_file if m.loop_starts and m.loop_starts[-1] > table.row_scope else None
    if share is FileShare.PIECE:
        evidence = Evidence(Basis.CODE, "each file is cut into several rows", None, call.site)
        return Frame(table.with_hints(entities=evidence))
    last = sequence.items[-1] if sequence.items else NONE
    earlier = (last.items[0] if isinstance(last, Seq) and last.items else last).known_table()
    twice = (
        earlier
        and not earlier.name
        and earlier.row_scope == table.row_scope
        and table.rows.within(earlier.rows)
    )
    copied = twice or (share and runs_each_round(m))
    if share is not FileShare.VERSIONS and (table.name or not copied):
        return value
    name = f"the {'second' if twice and call.name == 'append' else 'repeated'} `{call.name}`"
    marks = m.learn(Kind.OVERSAMPLING, name, table.rows, call.site, Trait.BOOTSTRAP)
    return Frame(table.replace(marks=table.marks | m.applied(marks, table.rows)))


def _as_items(call: Call, value: Value) -> tuple[list[Value], bool]:
    if isinstance(value, Seq):
        return value.elements(call.m)[0], value.contents.exact
    return [value], False


@SPEC.method(Dict, "keys values items get pop setdefault update copy to_dict dict model_dump")
def _dictionary_method(dictionary: Dict, call: Call) -> Value:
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
    return Dict(store.items(), exact=dictionary.exact).marked(dictionary.marks)
