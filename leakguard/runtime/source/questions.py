"""What the watchers ask of the program's code."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from functools import lru_cache

from leakguard.evidence.names import suggests_metric, words
from leakguard.runtime.sites import CallSite
from leakguard.runtime.source.program import RunningProgram, callee_name, program_along
from leakguard.runtime.source.taint import Taint, TaintFlow

_PREDICTORS = ("predict", "decision_function", "cross_val_predict")
_CROSS_TABULATIONS = frozenset(
    {"crosstab", "groupby", "group_by", "pivot_table", "logical_and", "dot"}
)


def result_reaches(source: Sequence[CallSite], target: Sequence[CallSite]) -> bool:
    """Whether the result of one call decides what another is given. Both are call stacks."""
    program = program_along([*source, *target])
    values = _flow_from(program, tuple(source)).values
    callers = {call for site in target[1:] for call in program.calls_at(site)}
    return any(
        callers.issuperset(taint.calls)
        for call in program.calls_at(target[0])
        for operand in (getattr(call.func, "value", call.func), *call.args, *call.keywords)
        for taint in values[operand]
    )


def result_ends_loop(source: Sequence[CallSite]) -> bool:
    """Whether the result of a call decides when a loop around that call ends."""
    program = program_along(source)
    calls = {call for site in source for call in program.calls_at(site)}
    loops = _flow_from(program, tuple(source)).steered_loops
    return any(not calls.isdisjoint(ast.walk(loop)) for loop in loops)


def measures_a_class_by_hand(path: Sequence[CallSite]) -> bool:
    """Whether the program counts predictions within a class, as precision and recall do."""
    return _measures_a_class(program_along(path))


def reads_attribute(path: Sequence[CallSite], name: str) -> bool:
    nodes = program_along(path).nodes()
    return any(isinstance(node, ast.Attribute) and node.attr == name for node in nodes)


def has_literal_list(path: Sequence[CallSite], names: Collection[str]) -> bool:
    """Whether these files contain a list or tuple literal of exactly these names."""
    return any(
        {getattr(item, "value", None) for item in node.elts} == set(names)
        for node in program_along(path).nodes()
        if isinstance(node, ast.List | ast.Tuple)
    )


@lru_cache(maxsize=8)
def _flow_from(program: RunningProgram, path: tuple[CallSite, ...]) -> TaintFlow:
    """A helper's result is tainted only for the callers on this stack."""
    callers = (call for site in path[1:] for call in program.calls_at(site)[-1:])
    taint = Taint(calls=tuple(it for it in callers if callee_name(it) in program.functions))
    return TaintFlow(program, dict.fromkeys(program.calls_at(path[0]), frozenset({taint})))


@lru_cache(maxsize=4)
def _measures_a_class(program: RunningProgram) -> bool:
    calls = [it for it in program.nodes() if isinstance(it, ast.Call)]
    predictions = [it for it in calls if callee_name(it).startswith(_PREDICTORS)]
    if not predictions:
        return False
    flow = TaintFlow(program, dict.fromkeys(predictions, frozenset({Taint()})), _gives_one_number)
    return any(_singles_out_a_class(node, flow) for node in program.nodes())


def _gives_one_number(call: ast.Call) -> bool:
    return _aggregates(call) or _is_accuracy(callee_name(call))


def _aggregates(call: ast.Call) -> bool:
    return callee_name(call) in ("mean", "nanmean", "average", "sum", "count_nonzero")


def _is_accuracy(function: str) -> bool:
    return not {"accuracy", "acc"}.isdisjoint(words(function)) or function == "score"


def _singles_out_a_class(node: ast.AST, flow: TaintFlow) -> bool:
    def predicted(*operands: ast.AST) -> bool:
        return any(flow.values[it] for it in operands)

    match node:
        case ast.BinOp(left, ast.BitAnd() | ast.Mult() | ast.MatMult(), right):
            scaled = isinstance(left, ast.Constant) or isinstance(right, ast.Constant)
            return predicted(left, right) and not scaled
        case ast.BoolOp(ast.And(), operands):
            return predicted(*operands)
        case ast.Compare(left, _, [_, _, *_] as others):  # `truth == guess == 1`
            return predicted(left, *others)
        case ast.Subscript(rows, ast.Compare() | ast.UnaryOp(ast.Invert()) as mask):
            return predicted(rows, mask)
        case ast.AugAssign(ast.Subscript() as cell):  # a confusion matrix, counted in a loop
            return predicted(cell)
        case ast.If(ast.Compare() as outer, [ast.If(ast.Compare() as inner), *_]):
            return predicted(outer, inner)
        case ast.comprehension(ifs=[ast.Compare(comparators=[ast.Constant()]), *_]):
            return predicted(node.iter)
        case ast.Call(ast.Attribute(ast.Subscript(_, ast.Name()) as picked, "sum" | "mean"), []):
            return predicted(picked)  # by a mask that has a name
        case ast.Call(_, [ast.Subscript(_, ast.Name()) as picked]) if _aggregates(node):
            return predicted(picked)
        case ast.Call(function, arguments):
            measures = callee_name(node) in _CROSS_TABULATIONS or _is_unwatched_metric(node, flow)
            return measures and predicted(getattr(function, "value", function), *arguments)
    return False


def _is_unwatched_metric(call: ast.Call, flow: TaintFlow) -> bool:
    """Of a function from another module, only the name is in sight."""
    name = callee_name(call)
    package = flow.program.imports.get(getattr(getattr(call.func, "value", call.func), "id", ""))
    return package not in (None, "sklearn") and suggests_metric(name) and not _is_accuracy(name)
