"""The small tree that libcst's is lowered to: only what bears on the flow of data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from leakguard.model.findings import Span


class Expr:
    __slots__ = ()


@dataclass(slots=True, eq=False, repr=False)
class Name(Expr):
    id: str


@dataclass(slots=True, eq=False, repr=False)
class Constant(Expr):
    """A string, number, boolean or None. A negative number is folded into one."""

    value: str | int | float | bool | None


@dataclass(slots=True, eq=False, repr=False)
class Opaque(Expr):
    """A value that says nothing: bytes, an ellipsis, an imaginary number."""


@dataclass(slots=True, eq=False, repr=False)
class FormattedString(Expr):
    parts: tuple[Expr, ...]


@dataclass(slots=True, eq=False, repr=False)
class Attribute(Expr):
    value: Expr
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Subscript(Expr):
    value: Expr
    index: Expr  # a tuple `Sequence` where there are commas


@dataclass(slots=True, eq=False, repr=False)
class Slice(Expr):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Starred(Expr):
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class CallExpr(Expr):
    function: Expr
    args: tuple[Expr, ...]
    keywords: tuple[tuple[str | None, Expr], ...]  # None stands for `**`
    origin: object  # what `Module.locate` needs


@dataclass(slots=True, eq=False, repr=False)
class Binary(Expr):
    operator: str  # as written: "+", "//", "&"
    left: Expr
    right: Expr


@dataclass(slots=True, eq=False, repr=False)
class Unary(Expr):
    operator: str  # "-", "+", "~", "not"
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Logical(Expr):
    operator: Literal["and", "or"]
    left: Expr
    right: Expr


@dataclass(slots=True, eq=False, repr=False)
class Compare(Expr):
    """One comparison; a chain is lowered to `and`."""

    operator: str  # "<", "==", "in", "not in", "is", "is not"; "is a" for a class pattern
    left: Expr
    right: Expr


@dataclass(slots=True, eq=False, repr=False)
class Conditional(Expr):
    test: Expr
    then: Expr
    otherwise: Expr


@dataclass(slots=True, eq=False, repr=False)
class Sequence(Expr):
    kind: Literal["list", "tuple", "set"]
    items: tuple[Expr, ...]


@dataclass(slots=True, eq=False, repr=False)
class Dictionary(Expr):
    entries: tuple[tuple[Expr | None, Expr], ...]  # None stands for `**`


@dataclass(slots=True, eq=False, repr=False)
class Clause:
    target: Expr
    source: Expr
    conditions: tuple[Expr, ...]


@dataclass(slots=True, eq=False, repr=False)
class Comprehension(Expr):
    key: Expr | None  # set for a dictionary
    element: Expr
    clauses: tuple[Clause, ...]


@dataclass(slots=True, eq=False, repr=False)
class Walrus(Expr):
    name: str
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Yield(Expr):
    value: Expr | None
    delegates: bool  # `yield from`


@dataclass(slots=True, eq=False, repr=False)
class Parameter:
    name: str
    kind: Literal["positional", "keyword", "*", "**"]
    default: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Lambda(Expr):
    parameters: tuple[Parameter, ...]
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Statement:
    origin: object  # what `Module.locate` needs


Block = tuple[Statement, ...]


@dataclass(slots=True, eq=False, repr=False)
class Evaluate(Statement):
    """An expression statement, or an `assert`'s test."""

    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Assign(Statement):
    targets: tuple[Expr, ...]
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Declare(Statement):
    """`name: annotation` with or without a value, directly in a class body: a possible field."""

    name: str
    value: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Update(Statement):
    """`target += value`; the operator is written without its `=`."""

    operator: str
    target: Expr
    value: Expr


@dataclass(slots=True, eq=False, repr=False)
class Delete(Statement):
    targets: tuple[Expr, ...]


@dataclass(slots=True, eq=False, repr=False)
class Return(Statement):
    value: Expr | None


@dataclass(slots=True, eq=False, repr=False)
class Jump(Statement):
    kind: Literal["break", "continue", "raise"]


@dataclass(slots=True, eq=False, repr=False)
class If(Statement):
    """An `elif` is an `If` alone in `otherwise`. A `match` is lowered to a chain of these."""

    test: Expr
    then: Block
    otherwise: Block


@dataclass(slots=True, eq=False, repr=False)
class For(Statement):
    target: Expr
    source: Expr
    body: Block
    otherwise: Block


@dataclass(slots=True, eq=False, repr=False)
class While(Statement):
    test: Expr
    body: Block
    otherwise: Block


@dataclass(slots=True, eq=False, repr=False)
class With(Statement):
    items: tuple[tuple[Expr, Expr | None], ...]  # each manager and its `as` target
    body: Block


@dataclass(slots=True, eq=False, repr=False)
class Try(Statement):
    body: Block  # with the `else` block at its end
    handlers: tuple[Block, ...]
    final: Block
    guarded: int  # the number of statements before the `else` block
    caught: tuple[str, ...]  # the name of each handler's exception, if it has just one


@dataclass(slots=True, eq=False, repr=False)
class Suite:
    block: Block
    generator: bool


@dataclass(slots=True, eq=False, repr=False)
class FunctionDef(Statement):
    name: str
    parameters: tuple[Parameter, ...]
    decorators: tuple[Expr, ...]
    suite: Suite | Callable[[], Suite]
    text: str | None = None  # of a body that is lowered on demand, without comments and docstrings

    def lowered(self) -> Suite:
        if callable(self.suite):
            self.suite = self.suite()
        return self.suite


@dataclass(slots=True, eq=False, repr=False)
class ClassDef(Statement):
    name: str
    bases: tuple[Expr, ...]
    decorators: tuple[Expr, ...]
    body: Block


@dataclass(slots=True, eq=False, repr=False)
class Import(Statement):
    names: tuple[tuple[str, str | None], ...]  # each dotted name and its alias


@dataclass(slots=True, eq=False, repr=False)
class ImportFrom(Statement):
    module: str  # empty in `from . import x`
    level: int
    names: tuple[tuple[str, str | None], ...]  # ("*", None) for a star import


@dataclass(slots=True, eq=False, repr=False)
class Outer(Statement):
    kind: Literal["global", "nonlocal"]
    names: tuple[str, ...]


@dataclass(slots=True, eq=False, repr=False)
class Module:
    path: str  # absolute
    body: Block  # of a notebook, the cells' statements one after another
    notebook: bool
    # The span of a call within its statement, or without a call that of the statement (of a
    # compound statement, its header).
    locate: Callable[[Statement, CallExpr | None], Span]
    gaps: bool = False  # some cell could not be read
