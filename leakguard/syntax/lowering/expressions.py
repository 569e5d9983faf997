"""Lowers libcst's expressions, by reading the fields that matter rather than by visiting."""

from __future__ import annotations

import codecs
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, Literal

import libcst as cst

from leakguard.syntax import ir
from leakguard.syntax.source import Line

OPAQUE = ir.Opaque()
_KEYWORDS = {"True": ir.Constant(True), "False": ir.Constant(False), "None": ir.Constant(None)}
OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//",
    "Modulo": "%", "Power": "**", "MatrixMultiply": "@", "LeftShift": "<<", "RightShift": ">>",
    "BitOr": "|", "BitAnd": "&", "BitXor": "^",
    "Plus": "+", "Minus": "-", "BitInvert": "~", "Not": "not",
    "LessThan": "<", "GreaterThan": ">", "LessThanEqual": "<=", "GreaterThanEqual": ">=",
    "Equal": "==", "NotEqual": "!=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip


class Expressions:
    """A call's origin is its logical line and its rank among that line's `calls`."""

    def __init__(self, line: Line) -> None:
        self.line = line
        self.calls: list[cst.Call] = []
        self.yields = False

    def lower(self, node: cst.CSTNode) -> ir.Expr:
        return _BY_TYPE.get(type(node), Expressions._opaque)(self, node)

    def optional(self, node: cst.CSTNode | None) -> ir.Expr | None:
        return None if node is None else self.lower(node)

    def parameters(self, node: cst.Parameters) -> tuple[ir.Parameter, ...]:
        groups: dict[Literal["positional", "keyword", "*", "**"], Sequence[object]] = {
            "positional": (*node.posonly_params, *node.params),
            "*": (node.star_arg,),
            "keyword": node.kwonly_params,
            "**": (node.star_kwarg,),
        }
        return tuple(
            ir.Parameter(identifier(parameter.name), kind, self.optional(parameter.default))
            for kind, group in groups.items()
            for parameter in group
            if type(parameter) is cst.Param
        )

    def _opaque(self, node: cst.CSTNode) -> ir.Expr:
        return OPAQUE

    def _name(self, node: cst.Name) -> ir.Expr:
        return _KEYWORDS.get(node.value) or ir.Name(identifier(node))

    def _integer(self, node: cst.Integer) -> ir.Expr:
        try:
            return ir.Constant(int(node.value, 0))
        except ValueError:  # more digits than Python converts
            return OPAQUE

    def _float(self, node: cst.Float) -> ir.Expr:
        return ir.Constant(float(node.value))

    def _string(self, node: cst.SimpleString) -> ir.Expr:
        prefix = node.prefix
        return OPAQUE if "b" in prefix else ir.Constant(_unescaped(node.raw_value, prefix))

    def _formatted(self, node: cst.FormattedString) -> ir.Expr:
        parts: list[ir.Expr] = []
        for part in node.parts:
            if isinstance(part, cst.FormattedStringExpression):
                parts.append(self.lower(part.expression))
            elif isinstance(part, cst.FormattedStringText):
                text = part.value.replace("{{", "{").replace("}}", "}")
                parts.append(ir.Constant(_unescaped(text, node.prefix)))
        return ir.FormattedString(tuple(parts))

    def _concatenated(self, node: cst.BaseExpression) -> ir.Expr:
        pieces = []
        while isinstance(node, cst.ConcatenatedString):
            pieces.append(self.lower(node.left))
            node = node.right
        pieces.append(self.lower(node))
        texts = [str(piece.value) for piece in pieces if isinstance(piece, ir.Constant)]
        if len(texts) == len(pieces):
            return ir.Constant("".join(texts))
        parts: list[ir.Expr] = []
        for piece in pieces:
            parts += piece.parts if isinstance(piece, ir.FormattedString) else [piece]
        return OPAQUE if OPAQUE in parts else ir.FormattedString(tuple(parts))

    def _attribute(self, node: cst.Attribute) -> ir.Expr:
        return ir.Attribute(self.lower(node.value), identifier(node.attr))

    def _subscript(self, node: cst.Subscript) -> ir.Expr:
        value = self.lower(node.value)
        items = [self.lower(element.slice) for element in node.slice]
        if len(items) == 1 and type(node.slice[0].comma) is not cst.Comma:
            return ir.Subscript(value, items[0])
        return ir.Subscript(value, ir.Sequence("tuple", tuple(items)))

    def _index(self, node: cst.Index) -> ir.Expr:
        return self._starred(node) if node.star else self.lower(node.value)

    def _slice(self, node: cst.Slice) -> ir.Expr:
        optional = self.optional
        return ir.Slice(optional(node.lower), optional(node.upper), optional(node.step))

    def _starred(self, node: cst.StarredElement | cst.Index | cst.Arg) -> ir.Expr:
        return ir.Starred(self.lower(node.value))

    def _element(self, node: cst.Element) -> ir.Expr:
        return self.lower(node.value)

    def _call(self, node: cst.Call) -> ir.Expr:
        origin = (self.line, len(self.calls))
        self.calls.append(node)
        function = self.lower(node.func)
        args: list[ir.Expr] = []
        keywords: list[tuple[str | None, ir.Expr]] = []
        for argument in node.args:
            if argument.keyword is not None:
                keywords.append((identifier(argument.keyword), self.lower(argument.value)))
            elif argument.star == "**":
                keywords.append((None, self.lower(argument.value)))
            else:
                args.append(
                    self._starred(argument) if argument.star else self.lower(argument.value)
                )
        return ir.CallExpr(function, tuple(args), tuple(keywords), origin)

    def _binary(self, node: cst.BinaryOperation) -> ir.Expr:
        operator = OPERATORS[type(node.operator).__name__]
        return ir.Binary(operator, self.lower(node.left), self.lower(node.right))

    def _unary(self, node: cst.UnaryOperation) -> ir.Expr:
        operator, value = OPERATORS[type(node.operator).__name__], self.lower(node.expression)
        if operator == "-" and type(value) is ir.Constant and isinstance(value.value, int | float):
            return ir.Constant(-value.value)
        return ir.Unary(operator, value)

    def _logical(self, node: cst.BooleanOperation) -> ir.Expr:
        left, right = self.lower(node.left), self.lower(node.right)
        return ir.Logical("and" if type(node.operator) is cst.And else "or", left, right)

    def _comparison(self, node: cst.Comparison) -> ir.Expr:
        left = self.lower(node.left)
        chain: ir.Expr | None = None
        for target in node.comparisons:
            right = self.lower(target.comparator)
            test = ir.Compare(OPERATORS[type(target.operator).__name__], left, right)
            chain = test if chain is None else ir.Logical("and", chain, test)
            left = right
        return chain or left

    def _conditional(self, node: cst.IfExp) -> ir.Expr:
        return ir.Conditional(self.lower(node.test), self.lower(node.body), self.lower(node.orelse))

    def _sequence(self, node: cst.List | cst.Tuple | cst.Set) -> ir.Expr:
        items = tuple([self.lower(element) for element in node.elements])
        return ir.Sequence(_SEQUENCES[type(node)], items)

    def _dictionary(self, node: cst.Dict) -> ir.Expr:
        entries = [
            (self.optional(getattr(entry, "key", None)), self.lower(entry.value))
            for entry in node.elements
        ]
        return ir.Dictionary(tuple(entries))

    def _comprehension(self, node: cst.BaseSimpleComp) -> ir.Expr:
        return ir.Comprehension(None, self.lower(node.elt), self._clauses(node.for_in))

    def _dictionary_comprehension(self, node: cst.DictComp) -> ir.Expr:
        key, value = self.lower(node.key), self.lower(node.value)
        return ir.Comprehension(key, value, self._clauses(node.for_in))

    def _clauses(self, node: cst.CompFor | None) -> tuple[ir.Clause, ...]:
        clauses = []
        while node is not None:
            conditions = tuple([self.lower(condition.test) for condition in node.ifs])
            clauses.append(ir.Clause(self.lower(node.target), self.lower(node.iter), conditions))
            node = node.inner_for_in
        return tuple(clauses)

    def _walrus(self, node: cst.NamedExpr) -> ir.Expr:
        value = self.lower(node.value)
        return ir.Walrus(identifier(node.target), value) if type(node.target) is cst.Name else value

    def _yield(self, node: cst.Yield) -> ir.Expr:
        self.yields = True
        if isinstance(node.value, cst.From):
            return ir.Yield(self.lower(node.value.item), True)
        return ir.Yield(self.optional(node.value), False)

    def _await(self, node: cst.Await) -> ir.Expr:
        return self.lower(node.expression)

    def _lambda(self, node: cst.Lambda) -> ir.Expr:
        return ir.Lambda(self.parameters(node.params), self.lower(node.body))


def identifier(node: cst.Name) -> str:
    """Python takes two spellings of an accented name for the same name."""
    name = node.value
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def _unescaped(text: str, prefix: str) -> str:
    if "\\" not in text or "r" in prefix:
        return text
    try:
        return _ESCAPE.sub(lambda escape: codecs.decode(escape[0], "unicode_escape"), text)
    except UnicodeError:
        return text


_ESCAPE = re.compile(r"""\\(?:[\n\\'"abfnrtv]|[0-3]?[0-7]{1,2}|[xuU][0-9a-fA-F]+|N\{[ -|]+\})""")
_SEQUENCES: dict[type, Literal["list", "tuple", "set"]] = {
    cst.List: "list",
    cst.Tuple: "tuple",
    cst.Set: "set",
}
_BY_TYPE: dict[type, Callable[[Expressions, Any], ir.Expr]] = {
    cst.Name: Expressions._name,
    cst.Integer: Expressions._integer,
    cst.Float: Expressions._float,
    cst.SimpleString: Expressions._string,
    cst.FormattedString: Expressions._formatted,
    cst.ConcatenatedString: Expressions._concatenated,
    cst.Attribute: Expressions._attribute,
    cst.Subscript: Expressions._subscript,
    cst.Index: Expressions._index,
    cst.Slice: Expressions._slice,
    cst.Element: Expressions._element,
    cst.StarredElement: Expressions._starred,
    cst.Call: Expressions._call,
    cst.BinaryOperation: Expressions._binary,
    cst.UnaryOperation: Expressions._unary,
    cst.BooleanOperation: Expressions._logical,
    cst.Comparison: Expressions._comparison,
    cst.IfExp: Expressions._conditional,
    **dict.fromkeys(_SEQUENCES, Expressions._sequence),
    cst.Dict: Expressions._dictionary,
    **dict.fromkeys((cst.ListComp, cst.SetComp, cst.GeneratorExp), Expressions._comprehension),
    cst.DictComp: Expressions._dictionary_comprehension,
    cst.NamedExpr: Expressions._walrus,
    cst.Yield: Expressions._yield,
    cst.Await: Expressions._await,
    cst.Lambda: Expressions._lambda,
}
