"""The user's own functions, classes and instances."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import Interned, Store
from leakguard.interpreter.domain.merging import join, merge
from leakguard.interpreter.domain.paths import Exit
from leakguard.interpreter.domain.state import PastLimitError, Place
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Origin, Unknown
from leakguard.interpreter.domain.values import (
    ANY_NAME,
    NONE,
    SAMPLES,
    Call,
    Const,
    Machine,
    Scope,
    Value,
)
from leakguard.interpreter.events.scoring import own_metric
from leakguard.interpreter.python import generators
from leakguard.interpreter.python.branches import NO_RETURN, arrivals, depart, departures
from leakguard.syntax import ir

_DEEPEST_CALL = 200

# Decides for a run whether a call is followed, and carries it out.
FOLLOW: Interned[None, Callable[[Function, Call], Value]] = Interned()
_NESTED: Interned[None, list[Value]] = Interned()


def nested_definitions(m: Machine) -> list[Value]:
    """The functions and classes that were defined inside others, for those that nothing calls."""
    return _NESTED.setdefault(m, None, [])


class Function(Value):
    def __init__(
        self,
        node: ir.FunctionDef | ir.Lambda,
        scope: Scope,
        statement: ir.Statement,
        defaults: dict[str, Value],
    ) -> None:
        self.node = node
        self.scope = scope
        self.statement = statement
        self.defaults = defaults
        self.name = node.name if isinstance(node, ir.FunctionDef) else "<lambda>"
        self.key = f"{scope.module.path}::{scope.prefix}{self.name}"
        self.binding = "instance"  # or "class", "static", "property", or a workflow's "step"
        self.owner: Class | None = None
        self.is_context = False  # it is a generator whose one value a `with` takes
        self.wrapping: _Wrapping | None = None  # set while a decorator's wrapper runs around it

    def layers(self) -> Iterator[Function]:
        """Itself, and each function that it wraps."""
        yield self

    @property
    def code(self) -> str | None:
        """The text of its definition, if that was kept."""
        return self.node.text if isinstance(self.node, ir.FunctionDef) else None

    def truth(self) -> bool:
        return True

    def attribute(self, m: Machine, name: str) -> Value:
        return Const(self.name) if name == "__name__" else Unknown()

    def invoke(self, call: Call) -> Value:
        if self.wrapping:  # whether to follow the call was decided outside the wrapper
            return self.run(self.wrapping.arrived(call))
        follow = FOLLOW.get(call.m, None)
        return follow(self, call) if follow else self.run(call)

    def run(self, call: Call, *, may_recur: bool = False) -> Value:
        m, node = call.m, self.node
        if (
            self.binding == "step"
            and node.parameters
            and not call.values()
            and not call.has_unknown_arguments
        ):
            return self  # it is only being set up
        m.called.add(self.key)
        # Two levels of a recursion show all that it does.
        if m.stack.count(node) > 1 and not may_recur:
            return call.unknown(name=self.name)
        if len(m.stack) > _DEEPEST_CALL:
            raise PastLimitError(f"its calls are nested more than {_DEEPEST_CALL} deep")
        m.spend()
        scope = Scope(self.scope.module, self.scope, f"{self.scope.prefix}{self.name}.")
        self._bind(call, scope.names)
        if self.owner and call.args:
            scope.owner = self.owner, call.args[0]
        if isinstance(node, ir.Lambda):
            return self._inside(call, scope, partial(m.evaluate, node.value))
        suite, scores = node.lowered(), len(m.log.scores)
        if suite.generator:
            return self._generate(call, scope, suite.block)
        result = self._inside(call, scope, partial(_run_to_return, m, suite.block))
        table = result.known_table()
        a_number = isinstance(result, Unknown | Number) if table is None else table.grain == ()
        if a_number and len(m.log.scores) == scores and len(call.args) > 1:
            return own_metric(call, self.name) or result
        return result

    def _inside(self, call: Call, scope: Scope, work: Callable[[], Value]) -> Value:
        m = call.m
        caller, since = (m.scope, m.statement, m.paths.route), len(departures(m))
        m.scope, m.statement = scope, self.statement
        m.stack.append(self.node)
        m.callers.append(call.site.whole())
        try:
            return work()
        finally:
            m.stack.pop()
            m.callers.pop()
            m.scope, m.statement, m.paths.route = caller
            del departures(m)[since:]

    def _generate(self, call: Call, scope: Scope, block: ir.Block) -> Value:
        m, waiting = call.m, generators.waiting_for(call)
        head, tail = (block, ()) if waiting is None else generators.cut_after_yields(block)
        self._inside(call, scope, partial(_run_to_return, m, head))
        if waiting is not None and tail:
            waiting.append(partial(self._inside, call, scope, partial(_run_to_return, m, tail)))
        if self.is_context:
            return join(scope.yielded)
        return Seq(scope.yielded, exact=generators.yields_plainly(block))

    def _bind(self, call: Call, names: Store) -> None:
        args, kwargs = list(call.args), dict(call.kwargs)
        for parameter in self.node.parameters:
            name = parameter.name
            if parameter.kind == "*":
                names[name], args = Seq(args, exact=not call.has_unknown_arguments, fixed=True), []
            elif parameter.kind == "**":
                names[name] = Dict(kwargs.items(), exact=not call.has_unknown_arguments)
            elif parameter.kind == "positional" and args:
                names[name] = args.pop(0)
            elif name in kwargs:
                names[name] = kwargs.pop(name)
            elif name in self.defaults and not call.has_unknown_arguments:
                names[name] = self.defaults[name]
            else:
                names[name] = self._unpassed(name)

    def _unpassed(self, name: str) -> Value:
        """A default still names a likely file or column when the caller cannot be seen."""
        default = self.defaults.get(name)
        plain = isinstance(default, Const) and not isinstance(default.value, str)
        if default is not None and not plain:
            return default
        unseen = Unknown(name=name)
        unseen.origin = Origin(
            Place(self.scope.module, self.statement), self.name, is_parameter=True
        )
        return unseen


def _run_to_return(m: Machine, block: ir.Block) -> Value:
    """The locals of the arms that returned are gone, but what they did to objects lasts."""
    definition, names, since = m.statement, m.scope.names, len(departures(m))
    ending = m.run_body(block)
    if ending is None:
        depart(m, Exit.RETURN)
    arms = [
        arm._replace(changes={at: it for at, it in arm.changes.items() if it[0] is not names})
        for arm in arrivals(m, Exit.RETURN, since)
    ]
    m.statement = definition
    if not arms:
        return NO_RETURN if ending is Exit.END else NONE
    return merge(m, arms)[0]


class _Wrapping:
    """One call of a decorated function, on its way through the wrapper."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.has_arrived = False
        self._work = self._work_done()

    def _work_done(self) -> tuple[int, int, int]:
        log = self.call.m.log
        return len(log.applied), len(log.splits), len(log.trains)

    def arrived(self, call: Call) -> Call:
        """Arguments that were repacked out of sight are taken to be the caller's own."""
        first, self.has_arrived = not self.has_arrived, True
        if first and call.has_unknown_arguments and self._work == self._work_done():
            return self.call
        return call


class Decorated(Function):
    """A function whose calls go through a wrapper that the project defines."""

    def __init__(self, inner: Function, wrapper: Value) -> None:
        super().__init__(inner.node, inner.scope, inner.statement, inner.defaults)
        self.binding, self.inner, self.wrapper = inner.binding, inner, wrapper

    def layers(self) -> Iterator[Function]:
        yield self
        yield from self.inner.layers()

    def run(self, call: Call, *, may_recur: bool = False) -> Value:
        """A wrapper serves many functions, so it is neither summarised nor a recursion."""
        inner, wrapper = self.inner, self.wrapper
        if inner.wrapping:
            return inner.invoke(call)
        wrapping = inner.wrapping = _Wrapping(copy(call))
        try:
            if type(wrapper) is Function:
                result = wrapper.run(call, may_recur=True)
            else:
                result = wrapper.invoke(call)
        finally:
            inner.wrapping = None
        # Code that is not followed, such as a thread's, may have been left to call it.
        return result if wrapping.has_arrived else inner.run(wrapping.call)


class Bound(Value):
    """A function with some of its arguments already given."""

    def __init__(
        self, function: Value, args: list[Value], kwargs: dict[str, Value] | None = None
    ) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs or {}

    def invoke(self, call: Call) -> Value:
        forwarded = call.forwarded(call.name, *self.args, *call.args)
        forwarded.kwargs, forwarded.has_unknown_arguments = (
            self.kwargs | call.kwargs,
            call.has_unknown_arguments,
        )
        return self.function.invoke(forwarded)


class Class(Value):
    def __init__(self, name: str, bases: list[Value], members: Store, fields: list[str]) -> None:
        self.name = name
        self.members = members
        parents = [base for base in bases if isinstance(base, Class)]
        ancestry = [ancestor for parent in parents for ancestor in parent.ancestry]
        # Keeping each class's last place gives Python's order in all but contrived diamonds.
        self.ancestry: list[Class] = [self, *reversed(dict.fromkeys(reversed(ancestry)))]
        self.foreign: list[Value] = [base for base in bases if not isinstance(base, Class)]
        self.foreign += [base for parent in parents for base in parent.foreign]
        inherited = [field for parent in parents for field in parent.fields]
        self.is_enumeration = False  # its members are their values
        self.fields: list[str] = list(dict.fromkeys(inherited + fields))

    def truth(self) -> bool:
        return True

    def find(self, name: str, after: Class | None = None) -> Value | None:
        start = self.ancestry.index(after) + 1 if after in self.ancestry and after else 0
        for ancestor in self.ancestry[start:]:
            if name in ancestor.members:
                member: Value = ancestor.members[name]
                return member
        return None

    def functions(self) -> Iterator[Function]:
        return (member for member in self.members.values() if isinstance(member, Function))

    def attribute(self, m: Machine, name: str) -> Value:
        member = self.find(name)
        if isinstance(member, Function) and member.binding == "class":
            return Bound(member, [self])
        return member or (Const(self.name) if name == "__name__" else Unknown())

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.members, name, value)

    def method(self, call: Call) -> Value:
        inherited = None if self.find(call.name) else call.m.libraries.method(Class, call.name)
        return inherited(self, call) if inherited else super().method(call)

    def invoke(self, call: Call) -> Value:
        if self.is_enumeration and len(call.args) == 1:
            return call.args[0]
        new = self.find("__new__")
        made = new and Bound(new, [self]).invoke(call)
        instance = made if isinstance(made, Instance) else Instance(self)
        instance.made_by = call
        if self.find("__init__"):
            call.name = "__init__"
            instance.method(call)
        elif not new:
            instance.attributes.update(zip(self.fields, call.args, strict=False), **call.kwargs)
            if self.find("__post_init__"):
                instance.method(call.forwarded("__post_init__"))
        return instance.marked(call.m.control)


class Instance(Value):
    def __init__(self, cls: Class) -> None:
        self.cls = cls
        self.attributes = Store()
        self.made_by: Call | None = None

    def truth(self) -> bool:
        return True

    def held(self) -> Sequence[Value]:
        return [self.attributes[name] for name in sorted(self.attributes)]

    def has(self, name: str) -> bool:
        return name in self.attributes or self.cls.find(name) is not None

    def attribute(self, m: Machine, name: str, after: Class | None = None) -> Value:
        if after is None and name in self.attributes:
            own: Value = self.attributes[name]
            return own.marked(self.marks)
        member = self.cls.find(name, after)
        if not isinstance(member, Function):
            if member is None and name == "__class__":
                return self.cls
            return member or self.attributes.setdefault(name, Unknown(name=name))
        if member.binding == "property":
            return member.invoke(Call(m, m.here, name, [self], {}))
        if member.binding == "static":
            return member
        return Bound(member, [self.cls if member.binding == "class" else self])

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.attributes, name, value.marked(m.control))

    def method(self, call: Call, after: Class | None = None) -> Value:
        if self.cls.find(call.name, after) is None and (after or call.name not in self.attributes):
            inherited = call.m.libraries.method(Instance, ANY_NAME)
            return inherited(self, call) if inherited else call.unknown()
        # A library may know what its subclasses' method of this name amounts to.
        if after is None and (known := call.m.libraries.method(Instance, call.name)):
            return known(self, call)
        return self.attribute(call.m, call.name, after).invoke(call)

    def special(self, m: Machine, name: str, *args: Value) -> Value | None:
        return self.method(Call(m, m.here, name, list(args), {})) if self.has(name) else None

    def invoke(self, call: Call) -> Value:
        call.name = "__call__"
        return self.method(call)

    def item(self, m: Machine, key: Value) -> Value:
        if found := self.special(m, "__getitem__", key):
            return found
        if isinstance(key, Const) and isinstance(key.value, int):
            return Seq(self.unpack(m, len(self.cls.fields))).item(m, key)
        return self.attribute(m, key.text())

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        if not self.special(m, "__setitem__", key, value):
            self.set_attribute(m, key.text(), value)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        if (found := self.special(m, "__iter__")) and found is not self:
            return found.elements(m)
        return [self.special(m, "__getitem__", Number(counter=1)) or Unknown()], False

    def unpack(self, m: Machine, count: int) -> list[Value]:
        if len(self.cls.fields) == count:
            return [self.attribute(m, field) for field in self.cls.fields]
        return super().unpack(m, count)

    def samples(self, m: Machine) -> Value | None:
        handler = m.libraries.attribute(Instance, SAMPLES)
        found = handler(self, m) if handler else NONE
        return found.samples(m)

    def table(self, m: Machine) -> Table | None:
        samples = self.samples(m)
        return samples and samples.table(m)

    def hand_out(self, m: Machine) -> None:
        for own in list(self.attributes.values()):
            for part in own.attributes.values() if isinstance(own, Instance) else (own,):
                if isinstance(part, Estimator):
                    part.hand_out(m)


class Super(Value):
    def __init__(self, owner: Class, instance: Instance) -> None:
        self.owner, self.instance = owner, instance

    def attribute(self, m: Machine, name: str) -> Value:
        return self.instance.attribute(m, name, self.owner)

    def method(self, call: Call) -> Value:
        if call.name == "__new__":
            return self.instance
        return self.instance.method(call, self.owner)
