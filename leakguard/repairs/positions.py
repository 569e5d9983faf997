"""Code that, at some earlier place, picks out the rows that a later split will train on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from leakguard.interpreter.domain.table import Form
from leakguard.interpreter.domain.values import constant, is_none
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.trace.layouts import Container, Pick, RowOrder
from leakguard.interpreter.trace.timeline import Moment, Observation
from leakguard.model.behaviours import Behaviour
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking

_MOST_HELD_OUT = 0.6  # by several splits together, so the rest is sure to be left to learn from


def taken(code: str, container: Container | None, rows: str) -> str:
    """Code for the rows of a table at some positions."""
    if container is Container.LIST and code.isidentifier():
        return f"[{code}[position] for position in {rows}]"
    require(container in (Container.PANDAS, Container.ARRAY), "the table's type is not in sight")
    return f"{code}.iloc[{rows}]" if container is Container.PANDAS else f"{code}[{rows}]"


def rows_of(program: Program, patch: Patch, seen: Observation, rows: str) -> str:
    """The same for an expression. Of lists that are added up, the rows are in the first."""
    container = program.layout(seen).container
    if container is Container.LIST and not seen.variable:
        added = isinstance(seen.node, ir.Binary)
        inner = known(
            seen.of(walking.children(seen.node)[0]) if added else seen.subject, "it is a list"
        )
        code = rows_of(program, patch, inner, rows)
        return code if added else patch.code(seen.node, {inner.node: code})
    return taken(patch.operand(seen.node), container, rows)


def hoisted(program: Program, patch: Patch, seen: Observation, moment: Moment) -> str:
    """Code that has, at an earlier moment, the value that an expression has where it stands."""
    substitutions: dict[ir.Expr, str] = {}
    pending = [seen.node]
    while pending:
        node = pending.pop()
        part = seen.of(node)
        if isinstance(node, ir.Constant):
            continue
        if part and (order := program.layouts.counted(part)):
            substitutions[node] = count_of(program, order, moment)
        elif part and _is_same_column(program, part, moment):
            continue
        elif isinstance(node, ir.Name):
            part = known(part, f"`{node.id}` is not in sight")
            held = moment.variable(node.id)
            imported = isinstance(part.value, Library) and (held or node.id in ("int", "round"))
            if not (imported or moment.still_holds(part)):
                source = known(part.definition(), f"`{node.id}` is not yet known at the step")
                changed = program.timeline.changed(part.value, source.time, part.time)
                require(not changed, f"`{node.id}` changes between the step and the split")
                code = hoisted(program, patch, source, moment)
                substitutions[node] = code if _is_primary(source.node) else f"({code})"
        else:
            pure = Behaviour.KEEPS_ROWS | Behaviour.RESHAPES
            if isinstance(node, ir.CallExpr):
                repeatable = part and (part.does(pure) or part.name in ("int", "round", "arange"))
                repeatable = repeatable and part and not part.does(Behaviour.IN_PLACE)
                require(repeatable, "the split depends on a call that cannot be made twice")
            pending += walking.children(node)
    if not substitutions and isinstance(seen.node, ir.Constant):
        return repr(seen.node.value)  # it may stand in another file
    return patch.code(seen.node, substitutions)


def _is_primary(node: ir.Expr) -> bool:
    return isinstance(node, ir.Name | ir.Constant) or walking.root(node) is not node


def _is_same_column(program: Program, seen: Observation, moment: Moment) -> bool:
    """`df["label"]` stays what it is while other columns of `df` change."""
    frame, name = seen.receiver, seen.table and seen.table.name
    key = seen.of(getattr(seen.node, "index", None))
    fixed = key and (type(key.node) is ir.Constant or (key.variable and moment.still_holds(key)))
    spelled = fixed or isinstance(seen.node, ir.Attribute)
    held = moment.variable(frame.variable) if frame and frame.variable and spelled else None
    if not (frame and held and name and held.has_rows and frame.has_rows and held.table):
        return False
    then, now = program.layout(frame), program.layout(held, moment.time)
    same = then.order == now.order and then.rewrites([name]) == now.rewrites([name])
    return same and held.table.has(name) and then.container is now.container is Container.PANDAS


def count_of(program: Program, order: RowOrder, moment: Moment) -> str:
    """Code for the number of some rows, from any variable that has or counts them."""
    nearby = [it.id for it in walking.nodes_in(moment.statement) if isinstance(it, ir.Name)]
    for name in (*nearby, *reversed(program.timeline.variables(moment.scope))):
        held = moment.variable(name)
        if held and held.has_rows and (layout := program.layout(held, moment.time)).order == order:
            sized = layout.container in (Container.PANDAS, Container.LIST)
            if layout.container:
                return f"len({name})" if sized else f"{name}.shape[0]"
        elif held and program.layouts.counted(held) == order:
            return name
    raise Unsafe("no variable at the step has the rows that are split")


def training_positions(
    program: Program, patch: Patch, whole: RowOrder, parts: Iterable[RowOrder], moment: Moment
) -> str:
    """Code for the places, among the rows `whole`, of those that are in all of `parts`."""
    paths: list[Sequence[Pick]] = []
    for part in parts:
        if part.base is not whole.base and not whole.picks and not paths:
            whole = whole.base.head or whole
        obstacle = "rows are dropped, added or reordered between the step and the split"
        picks = known(whole.picks_to(part), obstacle)
        if not any(_cut_alike(picks, it) for it in paths):
            paths.append(picks)
    if len(paths) > 1:
        forks = all(it and _cut_alike(it[:-1], paths[0][:-1]) for it in paths)
        enough = forks and sum(_held_out_share(it[-1]) for it in paths) <= _MOST_HELD_OUT
        require(enough, "the splits may have few training rows in common")
    code, *others = (_variable_for(program, patch, whole, it, moment) for it in paths)
    for other in others:
        code = f"{patch.imported('numpy', moment.statement, 'np')}.intersect1d({code}, {other})"
    return code


def _held_out_share(pick: Pick) -> float:
    """At most; all rows if it is not known."""
    size = pick.by.argument(None, "test_size")
    share = constant(size.value) if size else 0.25
    plain = pick.side == 0 and not pick.by.argument(None, "train_size")
    return share if plain and isinstance(share, float) else 1


def _variable_for(
    program: Program, patch: Patch, whole: RowOrder, picks: Sequence[Pick], moment: Moment
) -> str:
    if name := _existing_positions(program, whole, picks, moment):
        return name
    numpy = patch.imported("numpy", moment.statement, "np")
    code = f"{numpy}.arange({count_of(program, whole, moment)})"
    name = patch.fresh("train_rows")
    lines: list[str] = []
    for pick in picks:
        if pick.side is None:
            outline, statement = pick.by.outline, pick.by.statement
            plain = outline is patch.outline and all(
                isinstance(it, ir.With)
                or outline.position[it] <= outline.position[moment.statement]
                for it in list(outline.around(statement))[1:]
            )
            chosen = any(isinstance(it, ir.Conditional) for it in walking.nodes_in(statement))
            require(plain and not chosen, "the rows are cut in a branch or a loop")
            key = hoisted(program, patch, pick.by, moment)
            if program.layouts.is_indexed_mask(pick.by):  # it may have gaps, which numpy refuses
                key = key if _is_primary(pick.by.node) else f"({key})"
                key += ".to_numpy(bool, na_value=False)"
            code += f"[{key}]"
        else:
            options = _split_options(program, patch, pick.by, moment, lines)
            split = patch.imported(pick.by.dotted, moment.statement)
            code = f"{split}({', '.join([code, *options])})[{pick.side}]"
    patch.insert_before(moment.statement, *lines, f"{name} = {code}")
    return name


def _split_options(
    program: Program, patch: Patch, call: Observation, moment: Moment, lines: list[str]
) -> list[str]:
    """With equal options, `train_test_split` cuts any tables of one length alike."""
    assert isinstance(call.node, ir.CallExpr)
    require(not call.unpacks, "the split's arguments are not in sight")
    options = {}
    for name, node in call.node.keywords:
        given = known(call.of(node), "the split's arguments are not in sight")
        options[name] = hoisted(program, patch, given, moment)
    seed, shuffle = call.argument(None, "random_state"), call.argument(None, "shuffle")
    if shuffle and shuffle.value.truth() is False:
        pass
    elif seed and not is_none(seed.value):
        number = isinstance(constant(seed.value), int)
        require(number, "`random_state` may be a generator, which draws anew each time")
    else:
        once = call.outline is patch.outline and call.outline.dominates(
            moment.statement, call.statement
        )
        once = once and not call.outline.loops_between(moment.statement, call.statement)
        require(once, "the split has no seed, and is in another function or in a loop")
        options["random_state"] = name = patch.fresh("split_seed")
        numpy = patch.imported("numpy", moment.statement, "np")
        lines.append(f"{name} = {numpy}.random.randint(2**31 - 1)")
        patch.set_keywords(call.node, random_state=name)
    return [f"{name}={code}" for name, code in options.items()]


def _existing_positions(
    program: Program, whole: RowOrder, picks: Sequence[Pick], moment: Moment
) -> str | None:
    """The variable that an earlier repair made for the same rows."""
    for made in program.calls.get("arange", ()):
        statement = made.outline.statement_of.get(made.node)
        bound = [it.id for it in walking.targets(statement)] if statement else []
        held = moment.variable(bound[0]) if len(bound) == 1 else None
        if not (held and held.table and held.table.merged().form is Form.POSITIONS):
            continue
        own, start = program.layout(held, moment.time).order, program.layout(made).order
        counted = len(made.arguments) == 1 and program.layouts.counted(made.argument(0)) == whole
        if counted and own.base is start.base and _cut_alike(own.picks, picks):
            return bound[0]
    return None


def _cut_alike(one: Sequence[Pick], other: Sequence[Pick]) -> bool:
    return list(map(_cut, one)) == list(map(_cut, other))


def _cut(pick: Pick) -> object:
    """Equal for picks that take the same positions."""
    if pick.side is None or not isinstance(pick.by.node, ir.CallExpr):
        return pick.key
    given = [(name, pick.by.of(node)) for name, node in pick.by.node.keywords]
    options = {
        name: it and (it.table.identity() if it.table else it.value.text()) for name, it in given
    }
    seed, shuffle = pick.by.argument(None, "random_state"), pick.by.argument(None, "shuffle")
    repeatable = (shuffle and shuffle.value.truth() is False) or (seed and not is_none(seed.value))
    return (pick.side, options) if repeatable else pick.key
