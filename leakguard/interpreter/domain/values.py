"""Values, calls and the machine that runs them. The three refer to one another."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from leakguard.interpreter.domain.files import Files
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.paths import Exit, Plan
from leakguard.interpreter.domain.state import Place, State
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Table
from leakguard.model.roles import Role
from leakguard.syntax import ir
from leakguard.syntax.modules import Project


class Value:
    """A value of which nothing is known but what it depends on. Subclasses know more."""

    marks = NO_MARKS
    symbol = ""
    is_lazy = False  # an expression that waits for a frame, and whose operators win over a frame's
    dialect = ""  # the library or package that it belongs to, if that is known

    if TYPE_CHECKING:  # so that `value and value.table(m)` is a table or None

        def __bool__(self) -> Literal[True]: ...

    def attribute(self, m: Machine, name: str) -> Value:
        return self.something(m)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        pass

    def invoke(self, call: Call) -> Value:
        return call.unknown(self.all_marks())

    def method(self, call: Call) -> Value:
        return self.attribute(call.m, call.name).invoke(call)

    def item(self, m: Machine, key: Value) -> Value:
        return self.something(m).marked(key.all_marks())

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        pass

    def delete_item(self, m: Machine, key: Value) -> None:
        pass

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        """The result of an operator that this kind of value defines; `other` is None if unary."""
        return None

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        """What a loop sees, and whether each of these is exactly one round of it."""
        return [self.something(m)], False

    def first(self, m: Machine) -> Value:
        """What `next` gives."""
        elements = self.elements(m)[0]
        return elements[0] if elements else m.unknown(NO_MARKS)

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [self.something(m) for _ in range(count)]

    def row_table(self) -> Table | None:
        """Its table, unless that is a summary."""
        table = self.known_table()
        return table if table and table.grain is None else None

    def truth(self) -> bool | None:
        return None

    def text(self) -> str:
        """The value as a column name, key or path, with placeholders for what is unknown."""
        if not self.symbol:
            self.symbol = new_symbol()
        return self.symbol

    def known_table(self) -> Table | None:
        """Its table, if it is known to be data."""
        return None

    def table(self, m: Machine) -> Table | None:
        """Its table, now that it is being used as data."""
        return self.known_table()

    def samples(self, m: Machine) -> Value | None:
        """If it is a data set, which yields features and labels together, what it yields."""
        return None

    def hand_out(self, m: Machine) -> None:
        """It is given to code that is not followed, and that may change it."""

    def copied(self, copy_part: Callable[[Value], Value]) -> Value:
        """A copy of a library's object, if later changes to the original would show in it."""
        return self

    def all_marks(self) -> Marks:
        return self.marks

    def marked(self, marks: Marks) -> Value:
        if marks <= self.marks:
            return self
        self.text()
        twin = copy(self)
        twin.marks = self.marks | marks
        return twin

    def something(self, m: Machine) -> Value:
        """An unknown value that depends on this one."""
        return m.unknown(self.all_marks())

    def with_table(self, table: Table) -> Value:
        """A value of the same kind that holds `table`. Only one with a known table is asked."""
        raise NotImplementedError

    def merged_with(self, others: Sequence[Value]) -> Value | None:
        """One value of its own kind that stands for it and `others`, if there is such a thing."""
        return None

    def is_placeholder(self) -> bool:
        """True for a tuple of nothing but None, which is how a function gives up."""
        return False

    def parts(self) -> Sequence[Value]:
        """The items of a tuple."""
        return ()

    def held(self) -> Sequence[Value]:
        """What a container or an object holds, in an order that a like one shares."""
        return self.parts()


class Const(Value):
    """A number, boolean, None or text. Text may have unknown parts, and may be a path."""

    def __init__(self, value: Any) -> None:
        self.value = value

    @property
    def known(self) -> bool:
        return not isinstance(self.value, str) or is_known(self.value)

    def truth(self) -> bool | None:
        return bool(self.value) if self.known else None

    def text(self) -> str:
        return str(self.value)

    def attribute(self, m: Machine, name: str) -> Value:
        if isinstance(self.value, str) and (handler := m.libraries.attribute(str, name)):
            return handler(self.value, m)
        return self.something(m)

    def method(self, call: Call) -> Value:
        if isinstance(self.value, str) and (handler := call.m.libraries.method(str, call.name)):
            return handler(self.value, call).marked(self.marks)
        return self.something(call.m)

    def item(self, m: Machine, key: Value) -> Value:
        if isinstance(constant(self), str) and isinstance(key, SliceValue):
            ends = [constant(end) for end in (key.lower, key.upper)]
            if is_none(key.step) and all(end is None or type(end) is int for end in ends):
                return Const(self.value[slice(*ends)]).marked(self.marks)
        return super().item(m, key)


NONE, TRUE, FALSE = Const(None), Const(True), Const(False)
MISSING_VALUE = Value()  # a missing number
UNSET: Any = object()


def constant(value: Value | None, default: Any = None) -> Any:
    """The Python value of a known constant; `default` if there is no value, else UNSET."""
    if value is None:
        return default
    return value.value if isinstance(value, Const) and value.known else UNSET


def is_none(value: Value | None) -> bool:
    return constant(value) is None


def marks_of(values: Iterable[Value]) -> Marks:
    return NO_MARKS.union(*(value.all_marks() for value in values))


class SliceValue(Value):
    def __init__(self, lower: Value, upper: Value, step: Value) -> None:
        self.lower, self.upper, self.step = lower, upper, step
        self.marks = marks_of((lower, upper))

    @property
    def whole(self) -> bool:
        return is_none(self.lower) and is_none(self.upper)


class Call:
    """The arguments of one call, and where it stands."""

    __slots__ = ("args", "has_unknown_arguments", "kwargs", "m", "name", "read", "site", "subject")

    def __init__(
        self,
        m: Machine,
        site: Place,
        name: str,
        args: list[Value],
        kwargs: dict[str, Value],
    ) -> None:
        self.m = m
        self.site = site
        self.name = name
        self.args = args
        self.kwargs = kwargs
        # A `*` or `**` of something unknown may have passed more.
        self.has_unknown_arguments = False
        self.subject: str | None = None  # the variable whose method is called
        self.read: list[Value] = []  # the arguments that its handler has asked for

    def forwarded(self, name: str, *args: Value, **kwargs: Value) -> Call:
        """A call that this one makes on the user's behalf."""
        call = Call(self.m, self.site, name, list(args), kwargs)
        call.subject, call.read = self.subject, self.read
        return call

    def with_names(self, parameters: Sequence[str]) -> Call:
        """The same call, with its first positional arguments under these names too."""
        if not (parameters and self.args):
            return self
        call = copy(self)
        call.kwargs = dict(zip(parameters, self.args, strict=False)) | self.kwargs
        return call

    def arg(self, position: int | None, *names: str) -> Value | None:
        if value := self._find(position, names):
            self.read.append(value)
        return value

    def ignore_unread(self) -> None:
        """No other argument puts its value into the result, as a shape or a type does not."""
        self.read += self.values()

    def _find(self, position: int | None, names: tuple[str, ...]) -> Value | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        for name in names:
            if name in self.kwargs:
                return self.kwargs[name]
        return None

    def given(self, position: int | None, *names: str) -> Value | None:
        """The argument, unless it is absent or None."""
        value = self.arg(position, *names)
        return None if is_none(value) else value

    def constant(self, position: int | None, *names: str, default: Any = None) -> Any:
        return constant(self._find(position, names), default)

    def table(self, position: int | None, *names: str) -> Table | None:
        value = self.arg(position, *names)
        return value.table(self.m) if value else None

    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values()]

    def marks(self) -> Marks:
        return marks_of(self.values())

    def unknown(
        self, marks: Marks = NO_MARKS, name: str | None = None, receiver: Value | None = None
    ) -> Value:
        """The result of this call if nothing is known of its function, `name`."""
        return self.m.unknown_call(self, marks, name, receiver)


class Method(Value):
    """A library object's method, taken without being called yet."""

    def __init__(self, receiver: Value, name: str) -> None:
        self.receiver, self.name = receiver, name
        self.marks = receiver.all_marks()

    def invoke(self, call: Call) -> Value:
        call.name = self.name
        return self.receiver.method(call)


class Scope:
    __slots__ = (
        "module",
        "names",
        "outer",
        "owner",
        "parent",
        "prefix",
        "stars",
        "top",
        "yielded",
    )

    def __init__(self, module: ir.Module, parent: Scope | None = None, prefix: str = "") -> None:
        self.module = module
        self.parent = parent
        self.top: Scope = parent.top if parent else self
        self.prefix = prefix  # qualifies the names of functions defined here
        self.names = Store()
        self.outer: dict[str, Scope] = {}  # where `global` and `nonlocal` names live
        self.stars: list[str] = []  # libraries imported with `*`
        self.yielded: list[Value] = []
        self.owner: tuple[Any, Value] | None = None  # a method's class and `self`, for `super()`


ANY_NAME = "*"  # a handler under this name gets the methods that a class of the project inherits
SAMPLES = "__samples__"  # an attribute handler under this name reads an object as a data set
Receiver = TypeVar("Receiver")
FunctionHandler = Callable[[Call], Value]
MethodHandler = Callable[[Receiver, Call], Value]
AttributeHandler = Callable[[Receiver, "Machine"], Value]


class Libraries(Protocol):
    """What the interpreter may ask about libraries. `dispatch` answers from their specs."""

    def role(self, dotted: str) -> Role | None: ...

    def guessed_role(self, class_name: str) -> Role | None: ...

    def constant(self, dotted: str) -> Value | None: ...

    def function(self, dotted: str) -> FunctionHandler | None: ...

    def role_function(self, role: Role) -> Callable[[Any, Role, Call], Value]: ...

    def method(
        self, receiver: type[Receiver], name: str, dialect: str = ""
    ) -> MethodHandler[Receiver] | None: ...

    def attribute(
        self, receiver: type[Receiver], name: str, dialect: str = ""
    ) -> AttributeHandler[Receiver] | None: ...

    def signature(self, dotted: str) -> Sequence[str]: ...

    def well_known(self, name: str) -> str | None: ...

    def is_module(self, dotted: str) -> bool: ...

    def is_silent(self, dotted: str) -> bool: ...

    def is_exhaustive(self, dotted: str) -> bool: ...

    def is_fitting(self, method: str) -> bool: ...

    def is_estimator_base(self, name: str) -> bool: ...

    def reads_one_sample(self, name: str) -> bool: ...


class Machine(State):
    """A run as its values see it. `Interpreter` supplies what needs the layers above this one."""

    scope: Scope

    def __init__(self, project: Project, libraries: Libraries, plan: Plan) -> None:
        super().__init__(project, plan)
        self.libraries = libraries
        self.files: Files[Value] = Files(project)
        self.modules: dict[str, Value] = {}

    @property
    def here(self) -> Place:
        return self.in_query or Place(self.scope.module, self.statement)

    @abstractmethod
    def unknown(self, marks: Marks) -> Value: ...

    @abstractmethod
    def unknown_call(
        self, call: Call, marks: Marks, name: str | None, receiver: Value | None
    ) -> Value: ...

    @abstractmethod
    def frame(self, table: Table) -> Value: ...

    @abstractmethod
    def table_of(self, container: Value) -> Table | None:
        """A list or a dictionary as data."""

    @abstractmethod
    def evaluate(self, node: ir.Expr) -> Value: ...

    @abstractmethod
    def run_body(self, block: ir.Block) -> Exit | None:
        """Run a function's statements. The result is an exit if no path reaches their end."""

    @abstractmethod
    def run_module(self, scope: Scope, name: str) -> None: ...
