"""pandas: the expressions that `eval` and `query` take as text. They are parsed, never run."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from functools import partial, reduce

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import NONE, Call, Const, Value
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.operators import binary, compare, unary
from leakguard.interpreter.tables import assignment, filtering
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import result_of
from leakguard.syntax import ir

_LONGEST = 2000  # characters
# What Python's own grammar would refuse, or bind in another way.
_FOREIGN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|@\w+|\w*(?:\0[^\0]*\0\w*)+|[&|]""")
_SYMBOLS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Mod: "%"}
_SYMBOLS |= {ast.FloorDiv: "//", ast.Pow: "**", ast.And: "&", ast.Or: "|", ast.UAdd: "+"}
_SYMBOLS |= {ast.USub: "-", ast.Not: "~", ast.Invert: "~", ast.Eq: "==", ast.NotEq: "!="}
_SYMBOLS |= {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


class _UnreadableError(Exception):
    pass


class _Formula:
    """Without a table, as in `pandas.eval`, every name is a variable."""

    def __init__(self, call: Call, table: Table | None) -> None:
        self.call, self.table = call, table
        self._foreign: dict[str, str] = {}

    def statements(self) -> list[ast.stmt]:
        text = (self.call.arg(0, "expr") or NONE).text()
        lines = map(str.strip, _FOREIGN.sub(self._as_python, text).splitlines())
        if len(text) > _LONGEST:
            raise _UnreadableError
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines)).body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise _UnreadableError from error

    def _as_python(self, token: re.Match[str]) -> str:
        if token[0] in ("&", "|"):
            return " and " if token[0] == "&" else " or "
        self._foreign[name := f"_{len(self._foreign)}_token"] = token[0]
        return name

    def spelling(self, name: str) -> str:
        return self._foreign.get(name, name)

    def has_unknown_parts(self) -> bool:
        return any(text[0] not in "'\"`" and not is_known(text) for text in self._foreign.values())

    def _named(self, text: str) -> Value:
        if text[0] in "'\"" or not (is_known(text) or text[0] == "`"):
            return Const(text.strip("'\""))
        if self.table and text[0] != "@":
            return Frame(self.table.select([text.strip("`")]))
        name = text.removeprefix("@")
        for given in (self.call.arg(None, "local_dict"), self.call.arg(None, "global_dict")):
            if isinstance(given, Dict) and name in given.store:
                return given.item(self.call.m, Const(name))
        return self.call.m.evaluate(ir.Name(name))

    def value(self, node: ast.expr) -> Value:
        m = self.call.m
        match node:
            case ast.Name(name):
                return self._named(self.spelling(name))
            case ast.Constant(bool() | int() | float() | None as value):
                return Const(value)
            case ast.UnaryOp(operator, operand):
                return unary(m, _SYMBOLS[type(operator)], self.value(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _SYMBOLS:
                return binary(m, _SYMBOLS[type(operator)], self.value(left), self.value(right))
            case ast.BoolOp(operator, values):
                return reduce(partial(binary, m, _SYMBOLS[type(operator)]), map(self.value, values))
            case ast.Compare(left, [operator], [right]):
                return self._compared(self.value(left), operator, self.value(right))
            case ast.Compare():
                return self.value(ast.BoolOp(ast.And(), list(_conjuncts(node))))
            case ast.List(items) | ast.Tuple(items):
                return Seq(map(self.value, items))
            case ast.Attribute(owner, name):
                return self.value(owner).attribute(m, name)
            case ast.Subscript(owner, key):
                return self.value(owner).item(m, self.value(key))
            case ast.Call():
                return self._called(node)
        raise _UnreadableError

    def _compared(self, left: Value, operator: ast.cmpop, right: Value) -> Value:
        m, negated = self.call.m, isinstance(operator, ast.NotIn | ast.NotEq)
        if isinstance(operator, ast.In | ast.NotIn) or isinstance(right, Seq):
            among = left.method(self.call.forwarded("isin", right))
            return unary(m, "~", among) if negated else among
        if type(operator) not in _SYMBOLS:
            raise _UnreadableError
        return compare(m, _SYMBOLS[type(operator)], left, right)

    def _called(self, node: ast.Call) -> Value:
        call = self.call.forwarded("", *map(self.value, node.args))
        call.kwargs = {each.arg or "": self.value(each.value) for each in node.keywords}
        match node.func:
            case ast.Attribute(owner, name):
                call.name = name
                return self.value(owner).method(call)
            case ast.Name(name) if name not in self._foreign:
                return Library(f"numpy.{name}").invoke(call)
        return self.value(node.func).invoke(call)


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.BoolOp(ast.And(), values):
            for value in values:
                yield from _conjuncts(value)
        case ast.Compare(first, operators, others):
            for left, operator, right in zip([first, *others], operators, others, strict=False):
                yield ast.Compare(left, [operator], [right])
        case _:
            yield node


@SPEC.method(Frame, "query")
def _query(frame: Frame, call: Call) -> Value:
    formula, table = _Formula(call, frame.now), frame.now
    try:
        match formula.statements():
            case [ast.Expr(condition)]:
                for clause in _conjuncts(condition):
                    mask = formula.value(clause)
                    if not mask.known_table():
                        raise _UnreadableError
                    formula.table = table = filtering.pick(call.m, table, mask)
            case _:
                raise _UnreadableError
    except _UnreadableError:
        table = filtering.unknown_rows(call.m, table)
    return result_of(frame, call, table)


@SPEC.method(Frame, "eval")
def _eval(frame: Frame, call: Call) -> Value:
    m, formula, table = call.m, _Formula(call, frame.now), frame.now
    result = None
    try:
        for statement in formula.statements():
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    column = Const(formula.spelling(name).strip("`"))
                    table = assignment.assigned(m, table, column, formula.value(value))
                    formula.table = table
                case ast.Expr(value):
                    result = formula.value(value)
                case _:
                    raise _UnreadableError
        followed = not formula.has_unknown_parts()
    except _UnreadableError:
        followed = False
    if not followed:
        table = (result and result.known_table()) or table.uncertain()
        gap = m.gap("the expression that `eval` is given could not be followed", call.site)
        return result_of(frame, call, table.with_caveats(gap))
    return result or result_of(frame, call, table)


@SPEC.function("pandas", "eval")
def _eval_function(call: Call) -> Value:
    formula = _Formula(call, None)
    try:
        match formula.statements():
            case [ast.Expr(value)] if not formula.has_unknown_parts():
                return formula.value(value)
    except _UnreadableError:
        return call.unknown(name="pandas.eval")
    return call.unknown(name="pandas.eval")
