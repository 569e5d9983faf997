"""The methods of lists, sets and dictionaries."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq, entries_of
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.table import FileShare
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, constant, marks_of
from leakguard.interpreter.events.choices import ordered, scores_in
from leakguard.interpreter.python.loops import runs_each_round
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python import SPEC
from leakguard.model.events import Basis, Evidence, Kind, Trait
from leakguard.syntax import ir


@SPEC.method(Seq, "append add")
def _append(sequence: Seq, call: Call) -> Value:
    item = _again(call, sequence, _in_this_arm(call, call.arg(0) or NONE))
    sequence.change(call.m, [*sequence.items, item])
    return NONE


@SPEC.method(Seq, "insert appendleft")
def _insert(sequence: Seq, call: Call) -> Value:
    if call.name == "insert":
        place, item = call.constant(0, "loc"), call.arg(1, "item")
    else:
        place, item = 0, call.arg(0)
    items, known = list(sequence.items), isinstance(place, int)
    items.insert(min(place, len(items)) if known else len(items), item or NONE)
    statement = call.m.statement
    if isinstance(statement, ir.Assign) and statement.value is call.site.call:
        return sequence.like(items, exact=known)  # an index of columns gives a new one
    sequence.change(call.m, items, exact=known)
    return NONE


@SPEC.method(Seq, "extend update")
def _extend(sequence: Seq, call: Call) -> Value:
    for value in call.args:
        more, exact = _as_items(call, value)
        if exact and len(more) > 1 and all(map(_is_a_file, more)):
            sequence.change(call.m, [*sequence.items, more[0]])
            more = [_again(call, sequence, item) for item in more[1:]]
        sequence.change(call.m, [*sequence.items, *more], exact=exact)
    return NONE


@SPEC.method(Seq, "remove discard difference_update")
def _remove(sequence: Seq, call: Call) -> Value:
    for gone in call.args:
        kept, certain = sequence.without(gone)
        marks = gone.all_marks()
        sequence.change(call.m, [item.marked(marks) for item in kept], exact=certain)
    return NONE


@SPEC.method(Seq, "pop popleft")
def _pop(sequence: Seq, call: Call) -> Value:
    key = call.arg(0) or Const(-1 if call.name == "pop" else 0)
    found = sequence.item(call.m, key)
    if sequence.places(key):
        sequence.delete_item(call.m, key)
    else:
        sequence.change(call.m, [it for it in sequence.items if it is not found], exact=False)
    return found


@SPEC.method(Seq, "sort")
def _sort(sequence: Seq, call: Call) -> Value:
    marks = ordered(call.m, sequence.all_marks())
    sequence.change(call.m, [item.marked(marks) for item in sequence.items], exact=False)
    return NONE


@SPEC.method(Seq, "reverse clear")
def _reverse_or_clear(sequence: Seq, call: Call) -> Value:
    sequence.change(call.m, sequence.items[::-1] if call.name == "reverse" else ())
    return NONE


@SPEC.method(Seq, "intersection_update symmetric_difference_update extendleft rotate")
def _rearrange(sequence: Seq, call: Call) -> Value:
    """Which items it holds afterwards, or in which order, is not followed."""
    adds = call.name in ("symmetric_difference_update", "extendleft")
    more = _as_items(call, call.arg(0) or NONE)[0] if adds else []
    marks = call.marks()
    sequence.change(call.m, [it.marked(marks) for it in (*sequence.items, *more)], exact=False)
    return NONE


@SPEC.method(Seq, "difference")
def difference(sequence: Seq, call: Call) -> Value:
    lists = [call.arg(0, "labels", "other") or NONE]
    lists += [value for value in call.args[1:] if isinstance(value, Seq)]
    for gone in lists:
        kept, certain = sequence.without(gone)
        sequence = sequence.like(kept, exact=certain)
    return sequence.marked(marks_of(lists))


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


@SPEC.method(Dict, "clear popitem")
def _take_entries(dictionary: Dict, call: Call) -> Value:
    keys = dictionary.keys()
    last = Seq([*keys[-1:], *list(dictionary.store.values())[-1:]], fixed=True)
    for key in keys if call.name == "clear" else keys[-1:]:
        dictionary.delete_item(call.m, key)
    return last if keys and call.name == "popitem" else Unknown()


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
            if isinstance(key, Seq) and key.exact:
                for pair in key.items:
                    dictionary.set_item(m, *pair.unpack(m, 2))
            elif call.args and not isinstance(key, Dict):
                dictionary.set_item(m, Unknown(), Unknown(key.all_marks()))
            return NONE
    return Dict(store.items(), exact=dictionary.exact).marked(dictionary.marks)
