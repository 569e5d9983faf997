"""Lowers libcst's statements, in step with the logical lines that they were parsed from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import libcst as cst

from leakguard.syntax import ir
from leakguard.syntax.lowering.expressions import OPAQUE, OPERATORS, Expressions, identifier
from leakguard.syntax.source import Line

_SUBJECT = "<subject of match>"
_Small = cst.BaseSmallStatement
# By a function's header, what lowers its body, and the body's text.
Deferred = Mapping[Line, tuple[Callable[[], ir.Suite], str]]


class Statements(Expressions):
    """A statement's origin is its logical line. Where it shares that line, the origin is the line
    and its rank among the line's `parts`, with -1 for the header."""

    def __init__(self, lines: Sequence[Line], deferred: Deferred | None = None) -> None:
        super().__init__(lines[0])
        self._deferred = deferred or {}
        self._lines = iter(lines)
        self.parts: Sequence[_Small] = ()

    def block(self, nodes: Iterable[cst.CSTNode], in_class: bool = False) -> ir.Block:
        block: list[ir.Statement] = []
        for node in nodes:
            if type(node) is cst.SimpleStatementLine:
                self.next_line()
                block += self._simple_line(node.body, len(node.body) > 1, in_class)
            elif type(node) is cst.Match:
                block += self._match(node)
            else:
                block.append(self._compound(node))
        return tuple(block)

    def next_line(self) -> None:
        self.line = next(self._lines)
        self.calls = []

    def _header(self, suite: cst.BaseSuite) -> object:
        self.next_line()
        return self.line if type(suite) is cst.IndentedBlock else (self.line, -1)

    def _suite(self, suite: cst.BaseSuite, in_class: bool = False) -> ir.Block:
        if type(suite) is cst.SimpleStatementSuite:
            return tuple(self._simple_line(suite.body, True, in_class))
        return self.block(suite.body, in_class)

    def _clause(
        self, node: cst.Else | cst.Finally | cst.ExceptHandler | cst.ExceptStarHandler | None
    ) -> ir.Block:
        if node is None:
            return ()
        self.next_line()
        return self._suite(node.body)

    def _simple_line(
        self, nodes: Sequence[_Small], shared: bool, in_class: bool
    ) -> list[ir.Statement]:
        self.parts = nodes
        statements = []
        for rank, node in enumerate(nodes):
            if statement := self._simple(
                node, (self.line, rank) if shared else self.line, in_class
            ):
                statements.append(statement)
        return statements

    def _simple(self, node: _Small, origin: object, in_class: bool) -> ir.Statement | None:
        # libcst's nodes are abstract base classes, for which `isinstance` and `match` are slow.
        if type(node) is cst.Assign:
            targets = tuple([self.lower(target.target) for target in node.targets])
            return ir.Assign(origin, targets, self.lower(node.value))
        if type(node) is cst.Expr:
            value = self.lower(node.value)
            return None if type(value) in (ir.Constant, ir.Opaque) else ir.Evaluate(origin, value)
        if type(node) is cst.Import:
            return ir.Import(origin, _aliases(node.names))
        if type(node) is cst.ImportFrom:
            module = _dotted(node.module) if node.module else ""
            names = (
                (("*", None),) if isinstance(node.names, cst.ImportStar) else _aliases(node.names)
            )
            return ir.ImportFrom(origin, module, len(node.relative), names)
        if type(node) is cst.Return:
            return ir.Return(origin, self.optional(node.value))
        return self._rarer_simple(node, origin, in_class)

    def _rarer_simple(self, node: _Small, origin: object, in_class: bool) -> ir.Statement | None:
        match node:
            case cst.AugAssign():
                operator = OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
                return ir.Update(origin, operator, self.lower(node.target), self.lower(node.value))
            case cst.AnnAssign(target=cst.Name() as name) if in_class:
                return ir.Declare(origin, identifier(name), self.optional(node.value))
            case cst.AnnAssign() if node.value is not None:
                return ir.Assign(origin, (self.lower(node.target),), self.lower(node.value))
            case cst.Assert():
                return ir.Evaluate(origin, self.lower(node.test))
            case cst.Del():
                target = self.lower(node.target)
                return ir.Delete(origin, target.items if type(target) is ir.Sequence else (target,))
            case cst.Raise(exc=cst.Call(func=cst.Name(value="SystemExit")) as call):
                return ir.Evaluate(origin, self.lower(call))  # it is often given `main()`
            case cst.Raise():
                return ir.Jump(origin, "raise")
            case cst.Break():
                return ir.Jump(origin, "break")
            case cst.Continue():
                return ir.Jump(origin, "continue")
            case cst.Global() | cst.Nonlocal():
                names = tuple(identifier(item.name) for item in node.names)
                return ir.Outer(origin, "global" if type(node) is cst.Global else "nonlocal", names)
        return None

    def _compound(self, node: cst.CSTNode) -> ir.Statement:
        if type(node) is cst.If:
            origin, test = self._header(node.body), self.lower(node.test)
            then = self._suite(node.body)
            if isinstance(node.orelse, cst.If):
                return ir.If(origin, test, then, (self._compound(node.orelse),))
            return ir.If(origin, test, then, self._clause(node.orelse))
        if type(node) is cst.For:
            origin = self._header(node.body)
            target, source = self.lower(node.target), self.lower(node.iter)
            return ir.For(origin, target, source, self._suite(node.body), self._clause(node.orelse))
        if type(node) is cst.FunctionDef:
            return self._function(node)
        if type(node) is cst.While:
            origin, test = self._header(node.body), self.lower(node.test)
            return ir.While(origin, test, self._suite(node.body), self._clause(node.orelse))
        if type(node) is cst.With:
            origin = self._header(node.body)
            items = [
                (self.lower(item.item), self.lower(item.asname.name) if item.asname else None)
                for item in node.items
            ]
            return ir.With(origin, tuple(items), self._suite(node.body))
        if type(node) is cst.ClassDef:
            decorators, origin = self._decorators(node.decorators), self._header(node.body)
            bases = tuple([self.lower(base.value) for base in node.bases])
            body = self._suite(node.body, in_class=True)
            return ir.ClassDef(origin, identifier(node.name), bases, decorators, body)
        assert isinstance(node, cst.Try | cst.TryStar)
        origin, body = self._header(node.body), self._suite(node.body)
        handlers = tuple([self._clause(handler) for handler in node.handlers])
        whole = body + self._clause(node.orelse)
        caught = tuple(_last_name(handler.type) for handler in node.handlers)
        return ir.Try(origin, whole, handlers, self._clause(node.finalbody), len(body), caught)

    def _decorators(self, nodes: Sequence[cst.Decorator]) -> tuple[ir.Expr, ...]:
        decorators = []
        for node in nodes:
            self.next_line()
            decorators.append(self.lower(node.decorator))
        return tuple(decorators)

    def _function(self, node: cst.FunctionDef) -> ir.Statement:
        decorators, origin = self._decorators(node.decorators), self._header(node.body)
        name, parameters = identifier(node.name), self.parameters(node.params)
        if self.line in self._deferred:
            return ir.FunctionDef(
                self.line, name, parameters, decorators, *self._deferred[self.line]
            )
        outer_yields, self.yields = self.yields, False
        body = self._suite(node.body)
        generator, self.yields = self.yields, outer_yields
        return ir.FunctionDef(origin, name, parameters, decorators, ir.Suite(body, generator))

    def _match(self, node: cst.Match) -> ir.Block:
        self.next_line()
        subject = ir.Name(_SUBJECT)
        matched = self.lower(node.subject)
        assignment = ir.Assign(self.line, (subject,), matched)
        length = len(matched.items) if isinstance(matched, ir.Sequence) else None
        arms: list[tuple[ir.Block, object, ir.Expr, ir.Block]] = []
        for case in node.cases:
            origin = self._header(case.body)
            bound: list[tuple[str, ir.Expr]] = []
            test = self._pattern(case.pattern, subject, bound, length)
            captures: ir.Block = tuple(
                ir.Assign(origin, (ir.Name(name),), value) for name, value in bound
            )
            if case.guard is None:
                arms.append(((), origin, test, captures + self._suite(case.body)))
            else:  # a guard reads what the pattern captures
                test = ir.Logical("and", test, self.lower(case.guard))
                arms.append((captures, origin, test, self._suite(case.body)))
        chain: ir.Block = ()
        for before, origin, test, body in reversed(arms):
            chain = (*before, ir.If(origin, test, body, chain))
        return (assignment, *chain)

    def _pattern(
        self,
        node: cst.CSTNode,
        subject: ir.Expr,
        bound: list[tuple[str, ir.Expr]],
        length: int | None = None,
    ) -> ir.Expr:
        """The test that a pattern makes. The names that it binds are added to `bound`.

        `length` is that of a subject which is written as a tuple.
        """
        match node:
            case cst.MatchValue() | cst.MatchSingleton():
                return ir.Compare("==", subject, self.lower(node.value))
            case cst.MatchAs() | cst.MatchStar():
                if node.name is not None:
                    bound.append((identifier(node.name), subject))
                inner = getattr(node, "pattern", None)
                return ir.Constant(True) if inner is None else self._pattern(inner, subject, bound)
            case cst.MatchOr():
                test, *others = (
                    self._pattern(arm.pattern, subject, bound) for arm in node.patterns
                )
                for other in others:
                    test = ir.Logical("or", test, other)
                return test
            case cst.MatchMapping(rest=cst.Name() as rest):
                bound.append((identifier(rest), subject))
        parts = self._parts(node, subject)
        # Whether the subject has the pattern's shape is otherwise not known.
        fits = isinstance(node, cst.MatchSequence) and len(parts) == length
        test = ir.Constant(True) if fits else OPAQUE
        if isinstance(node, cst.MatchClass):
            test = ir.Compare("is a", subject, self.lower(node.cls))
        for pattern, part in parts:
            test = ir.Logical("and", test, self._pattern(pattern, part, bound))
        return test

    def _parts(self, node: cst.CSTNode, subject: ir.Expr) -> list[tuple[cst.CSTNode, ir.Expr]]:
        """The patterns within a pattern, each with the part of the subject that it matches."""
        if isinstance(node, cst.MatchMapping):
            return [(it.pattern, ir.Subscript(subject, self.lower(it.key))) for it in node.elements]
        if not isinstance(node, cst.MatchClass | cst.MatchList | cst.MatchTuple):
            return []
        parts: list[tuple[cst.CSTNode, ir.Expr]] = []
        shift = 0
        for place, element in enumerate(node.patterns):
            if isinstance(element, cst.MatchStar):
                parts.append((element, OPAQUE))
                shift = len(node.patterns)  # the rest count from the end
            elif isinstance(node, cst.MatchClass) and len(node.patterns) == 1:
                parts.append((element.value, OPAQUE))  # a field, or of `str(name)` the whole
            else:
                parts.append((element.value, ir.Subscript(subject, ir.Constant(place - shift))))
        for field in node.kwds if isinstance(node, cst.MatchClass) else ():
            parts.append((field.pattern, ir.Attribute(subject, identifier(field.key))))
        return parts


def _aliases(names: Sequence[cst.ImportAlias]) -> tuple[tuple[str, str | None], ...]:
    return tuple(
        [(_dotted(name.name), _dotted(name.asname.name) if name.asname else None) for name in names]
    )


def _last_name(node: cst.BaseExpression | None) -> str:
    if type(node) is cst.Attribute:
        return identifier(node.attr)
    return identifier(node) if type(node) is cst.Name else ""


def _dotted(node: cst.BaseExpression) -> str:
    if type(node) is cst.Attribute:
        return f"{_dotted(node.value)}.{identifier(node.attr)}"
    assert type(node) is cst.Name
    return identifier(node)
