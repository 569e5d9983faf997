"""Taint analysis: which expressions depend on the results of some calls, by data or by control.

The analyzer answers this in depth, but needs a process of its own. Here Python's `ast` is enough,
because the run has already shown which calls matter and which values came out of them.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from leakguard.runtime.source.program import Function, RunningProgram, callee_name

_MAX_DEPTH = 3  # of the keys and the calls that a taint remembers
_MAX_PASSES = 12
_DISK = "<disk>"  # stands for every file that the program saves
# These keep each field of their argument's items apart from the others.
_CONTAINERS = frozenset(
    {"list", "tuple", "reversed", "array", "asarray", "DataFrame", "concat", "from_dict"}
    | {"from_records", "values", "copy", "deepcopy", "reset_index", "set_index", "round"}
    | {"head", "tail"}
)
_VIEWS = frozenset({"loc", "iloc", "at", "iat", "values", "T"})  # attributes that are no field
_ADDERS = frozenset({"append", "extend", "add", "update", "insert"})
_SORTERS = frozenset({"sort_values", "nlargest", "nsmallest"})  # they name the deciding column
_INDEPENDENT = frozenset({"len", "isnan", "isinf", "isfinite", "isinstance", "print"})
_PUSHERS = frozenset({"heappush", "insort", "setattr"})  # they change their first argument
_SAVERS = frozenset({"dump", "save", "save_model", "to_pickle"})
_LOADERS = frozenset({"load", "load_model", "read_pickle"})


class Taint(NamedTuple):
    keys: tuple[str | int, ...] = ()  # the field that holds it: by its name or place
    calls: tuple[ast.Call, ...] = ()  # that led into the present function, innermost first


Taints: TypeAlias = frozenset[Taint]
CLEAN: Taints = frozenset()


class TaintFlow:
    """Statements are followed in order. Attributes, and what functions share, go by name."""

    def __init__(
        self,
        program: RunningProgram,
        sources: Mapping[ast.Call, Taints],
        cleans: Callable[[ast.Call], bool] = lambda _: False,
    ) -> None:
        self.program, self.sources, self.cleans = program, sources, cleans
        self.values: dict[ast.AST, Taints] = defaultdict(frozenset)  # also of parameters
        self.returns: dict[str, Taints] = defaultdict(frozenset)
        self.shared: dict[object, Taints] = defaultdict(frozenset)
        self.steered_loops: set[ast.AST] = set()  # those that a tainted condition can end
        for _ in range(_MAX_PASSES):
            before = self._size()
            for module in program.modules:
                _Scope(self, None, None).block(module)
            if self._size() == before:
                break

    def _size(self) -> int:
        tables = self.values.values(), self.returns.values(), self.shared.values()
        return sum(len(taints) for table in tables for taints in table) + len(self.steered_loops)


class _Scope:
    """One pass over a module's or a function's own statements."""

    def __init__(self, flow: TaintFlow, function: Function | None, outer: _Scope | None) -> None:
        self._flow, self._function, self._outer = flow, function, outer
        self._locals = _local_names(function) if function else set()
        self._variables: dict[str, Taints] = {}
        self._control = CLEAN  # of the conditions that decide whether this statement runs
        self._loops: list[ast.AST] = []

    def block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                taints = self._value(value)
                for target in targets:
                    self._assign(target, taints)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self._value(value))
            case ast.AugAssign(target, _, value):
                self._assign(target, self._value(target) | self._value(value))
            case ast.Expr(ast.Call(ast.Attribute(receiver)) as call):
                self._value(call)
                self._change(receiver, self._effect_on_receiver(call))
            case ast.Expr(ast.Call(ast.Name(name) as callee) as call):
                self._value(call)
                if name not in self._flow.program.functions:  # an object that can be called
                    self._change(callee, self._effect_on_receiver(call))
            case ast.Delete(targets):
                for target in targets:
                    self._assign(target, CLEAN)
            case ast.If(test, body, orelse):
                self._branches(self._value(test), body, orelse)
            case ast.Match(subject, cases):
                self._branches(self._value(subject), *(it.body for it in cases), [])
            case ast.Try(body, handlers, orelse, finalbody):
                self._branches(CLEAN, body + orelse, *(it.body for it in handlers))
                self.block(finalbody)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for item in items:
                    self._assign(item.optional_vars, self._value(item.context_expr))
                self.block(body)
            case ast.Break() if self._control:
                self._flow.steered_loops.update(self._loops[-1:])
            case ast.Return(value):
                self._return(self._value(value))
                self._flow.steered_loops.update(self._loops if self._control else ())
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                inner = _Scope(self._flow, node, self)
                inner._variables = {it.arg: self._flow.values[it] for it in _parameters(node)}
                inner.block(node.body)
            case ast.ClassDef():
                self.block(node.body)
                if any(getattr(it, "name", "") == "__call__" for it in node.body):
                    self._flow.returns[node.name] |= self._flow.returns["__call__"]
            case ast.ImportFrom():
                for it in node.names:
                    self._variables[it.asname or it.name] = self._flow.shared[None, it.name]
            case ast.Expr(value):
                self._value(value)

    def _branches(self, test: Taints, *arms: list[ast.stmt]) -> None:
        before, control = self._variables, self._control
        after: dict[str, Taints] = {}
        for arm in arms:
            self._variables, self._control = dict(before), control | _whole(test)
            self.block(arm)
            after = _merged(after, self._variables)
        # What follows a `continue` or the like runs only if the condition lets it.
        jumps = any(
            isinstance(it, ast.Continue | ast.Break | ast.Return) for a in arms for it in a[-1:]
        )
        self._variables, self._control = after, control | _whole(test) if jumps else control

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        control = self._control
        self._loops.append(node)
        while True:
            before = dict(self._variables)
            self._control = control
            if isinstance(node, ast.While):
                rounds = self._value(node.test)
                self._flow.steered_loops.update([node] if rounds else ())
            else:
                items = self._value(node.iter)
                counts = isinstance(node.iter, ast.Call) and callee_name(node.iter) == "range"
                rounds = items if counts else CLEAN
            if node in self._flow.steered_loops:  # what the last round leaves was chosen
                rounds |= {Taint()}
            self._control |= _whole(rounds)
            if not isinstance(node, ast.While):
                self._assign(node.target, items)
            self.block(node.body)
            self._variables = _merged(before, self._variables)
            if self._variables == _merged(before, {}):
                break
        self._loops.pop()
        self._control = control
        self.block(node.orelse)

    def _return(self, taints: Taints) -> None:
        if self._function:
            self._flow.returns[self._function.name] |= taints | self._control

    def _assign(self, target: ast.expr | None, taints: Taints) -> None:
        match target:
            case ast.Name(name):
                self._variables[name] = CLEAN
                self._change(target, taints)
            case ast.Tuple(items) | ast.List(items):
                for place, item in enumerate(items):
                    self._assign(item, _field(taints, place))
            case ast.Starred(item):
                self._assign(item, taints)
            case ast.Subscript(_, index):
                self._change(target, taints | _whole(self._value(index)))
            case ast.Attribute():
                self._change(target, taints)

    def _change(self, target: ast.expr, taints: Taints) -> None:
        """Add taints to a variable, or to a part of the object that it holds."""
        match target:
            case ast.Name(name) if name not in self._flow.program.imports:
                taints |= self._control
                if not self._function:
                    taints = _outside_calls(taints)
                self._variables[name] = self._variables.get(name, CLEAN) | taints
                owner = self._owner(name)
                self._flow.shared[owner, name] |= _outside_calls(taints)
                if owner is not self._function:
                    self._flow.shared[owner, name, "from inside"] |= _outside_calls(taints)
            case ast.Attribute(owner_node, name) if name in _VIEWS:
                self._change(owner_node, taints)
            case ast.Attribute(owner_node, name):
                taints |= self._control
                self._flow.shared[f".{name}"] |= _outside_calls(taints)
                self._change_part(owner_node, _inside(taints, name))
            case ast.Subscript(owner_node, index):
                self._change_part(owner_node, _inside(taints | self._control, _text_key(index)))
            case ast.Call(ast.Attribute(receiver), arguments):  # as in `set_params(...).fit(...)`
                self._change(receiver, taints | _whole(self._union(arguments + target.keywords)))

    def _change_part(self, owner: ast.expr, taints: Taints) -> None:
        control, self._control = self._control, CLEAN
        self._change(owner, taints)
        self._control = control

    def _owner(self, name: str) -> Function | None:
        if name in self._locals or not self._outer:
            return self._function
        return self._outer._owner(name)

    def _read(self, name: str) -> Taints:
        owner, shared = self._owner(name), self._flow.shared
        if owner is not self._function:
            return shared[owner, name] | self._variables.get(name, CLEAN)
        return shared[owner, name, "from inside"] | self._variables.get(name, CLEAN)

    def _value(self, node: ast.AST | None) -> Taints:
        if node is None:
            return CLEAN
        taints = self._evaluate(node)
        self._flow.values[node] |= taints
        return taints

    def _union(self, nodes: Iterable[ast.AST | None]) -> Taints:
        return CLEAN.union(*map(self._value, nodes))

    def _evaluate(self, node: ast.AST) -> Taints:
        match node:
            case ast.Name(name):  # a function that is handed on stands for its results
                return self._read(name) | self._flow.returns[name]
            case ast.Attribute(owner, name):
                own = _field(self._value(owner), None if name in _VIEWS else name)
                return own | self._flow.shared[f".{name}"] | self._flow.returns[name]
            case ast.Subscript(owner, index):
                return _field(self._value(owner), _key(index)) | _whole(self._value(index))
            case ast.Tuple(items):
                return CLEAN.union(*(_inside(self._value(it), at) for at, it in enumerate(items)))
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return CLEAN.union(*(_inside(self._value(v), _text_key(k)) for k, v in pairs))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Lambda():
                return self._applied(node, CLEAN)
            case ast.NamedExpr(target, value):
                self._assign(target, taints := self._value(value))
                return taints
            case ast.Yield(value) | ast.YieldFrom(value):
                self._return(self._value(value))
                return CLEAN
            case ast.Call():
                result = self._call(node) | self._flow.sources.get(node, CLEAN)
                return CLEAN if self._flow.cleans(node) else result
        return self._union(ast.iter_child_nodes(node))

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Taints:
        before, kept = dict(self._variables), CLEAN
        for clause in node.generators:
            self._assign(clause.target, self._value(clause.iter))
            kept |= _whole(self._union(clause.ifs))
        items = self._union(
            [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
        )
        self._variables = before
        return items | kept

    def _applied(self, function: ast.expr, argument: Taints) -> Taints:
        if isinstance(function, ast.Call) and callee_name(function) == "itemgetter":
            return _field(argument, _key(next(iter(function.args), None)))
        if not isinstance(function, ast.Lambda):
            return self._value(function) | argument
        before, outer_locals = self._variables, self._locals
        names = [it.arg for it in _parameters(function)]
        self._variables = before | dict.fromkeys(names, argument)
        self._locals = outer_locals | {*names}
        result = self._value(function.body)
        self._variables, self._locals = before, outer_locals
        return result

    def _call(self, call: ast.Call) -> Taints:
        name, method = callee_name(call), isinstance(call.func, ast.Attribute)
        receiver = self._value(call.func.value if isinstance(call.func, ast.Attribute) else None)
        positional = [self._value(it) for it in call.args]
        named = {it.arg: self._value(it) for it in call.keywords}
        given = receiver.union(*positional, *named.values())
        if name in _SAVERS:
            saved = _outside_calls(_whole(given | self._control))
            self._flow.shared[_DISK] |= _inside(saved, _named_in(call))
        elif name in _PUSHERS and call.args:
            self._change(call.args[0], _whole(given))
        own = self._own_call(call, positional, named)
        if own is not None and (not method or _is_on_self(call)):
            return own
        if name in _INDEPENDENT:
            return CLEAN
        if name in _CONTAINERS:
            return given
        if name in ("enumerate", "items"):
            return _inside(given, 1)
        if name == "zip":
            return CLEAN.union(*(_inside(it, at) for at, it in enumerate(positional)))
        if name == "dict":
            return CLEAN.union(*positional, *(_inside(it, key) for key, it in named.items()))
        if key := next((it.value for it in call.keywords if it.arg == "key"), None):
            return _whole(self._applied(key, receiver.union(*positional))) | given
        if name in _SORTERS:
            return _whole(_field(given, _named_in(call))) | given
        stored = _field(self._flow.shared[_DISK], _named_in(call)) if name in _LOADERS else CLEAN
        return _whole(given | stored | (CLEAN if method else self._value(call.func))) | (
            own or CLEAN
        )

    def _own_call(
        self, call: ast.Call, positional: Sequence[Taints], named: Mapping[str | None, Taints]
    ) -> Taints | None:
        """Pass the arguments to the program's own functions of that name, and give their result."""
        name = callee_name(call)
        if not (functions := self._flow.program.functions.get(name)):
            return None
        unpacked = named.get(None, CLEAN).union(
            *(
                it
                for it, at in zip(positional, call.args, strict=True)
                if isinstance(at, ast.Starred)
            )
        )
        for function in functions:
            parameters = [it for it in _parameters(function) if it.arg not in ("self", "cls")]
            for place, parameter in enumerate(parameters):
                taints = unpacked.union(
                    *positional[place : place + 1], named.get(parameter.arg, ())
                )
                if parameter in (function.args.vararg, function.args.kwarg):
                    taints = taints.union(*positional, *named.values())
                self._flow.values[parameter] |= {
                    it._replace(calls=(call, *it.calls)[:_MAX_DEPTH]) for it in taints
                }
        if functions[0].name == "__init__":
            return _whole(self._flow.returns[name].union(*positional, *named.values()))
        # What came in through one call goes back to that call alone.
        return frozenset(
            it._replace(calls=it.calls[1:]) if it.calls[:1] == (call,) else it
            for it in self._flow.returns[name]
            if not it.calls or it.calls[0] is call or callee_name(it.calls[0]) != name
        )

    def _effect_on_receiver(self, call: ast.Call) -> Taints:
        """A method whose result is not used is called for what it does to its object."""
        name, values = callee_name(call), self._flow.values
        if _is_on_self(call) and name in self._flow.program.functions:
            return CLEAN
        if name in _ADDERS:
            return CLEAN.union(*(values[it] for it in (*call.args, *call.keywords)))
        if name == "sort" or name in _SORTERS:
            return values[call] if call.args or call.keywords else _whole(values[call])
        gained = values[call] if name in _LOADERS else CLEAN
        gained |= self._flow.sources.get(call, CLEAN) if name == "fit" else CLEAN
        return _whole(gained.union(*(values[it] for it in (*call.args, *call.keywords))))


def _parameters(function: Function | ast.Lambda) -> list[ast.arg]:
    it = function.args
    return list(filter(None, (*it.posonlyargs, *it.args, it.vararg, *it.kwonlyargs, it.kwarg)))


def _local_names(function: Function) -> set[str]:
    nodes = list(ast.walk(function))
    bound = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    outer = (it for it in nodes if isinstance(it, ast.Global | ast.Nonlocal))
    return bound.union(it.arg for it in _parameters(function)).difference(
        *(it.names for it in outer)
    )


def _is_on_self(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and getattr(call.func.value, "id", "") == "self"


def _key(index: ast.expr | None) -> str | int | None:
    if isinstance(index, ast.Tuple) and index.elts:  # as in `table.loc[row, "column"]`
        return _text_key(index.elts[-1])
    value = index.value if isinstance(index, ast.Constant) else None
    return value if isinstance(value, str | int) else None


def _text_key(index: ast.expr | None) -> str | None:
    return key if isinstance(key := _key(index), str) else None


def _named_in(call: ast.Call) -> str | None:
    """The first text among the arguments, which names a column or a file."""
    arguments = *call.args, *(it.value for it in call.keywords)
    firsts = (it.elts[0] if isinstance(it, ast.List) and it.elts else it for it in arguments)
    return next(filter(None, map(_text_key, firsts)), None)


def _inside(taints: Taints, key: str | int | None) -> Taints:
    """The taints of an object that holds these in a field. A list's items count as the list."""
    if key is None:
        return taints
    return frozenset(it._replace(keys=(key, *it.keys)[:_MAX_DEPTH]) for it in taints)


def _field(taints: Taints, key: str | int | None) -> Taints:
    """A key of another sort than the field's, as in `records[0]`, leaves the field as it is."""
    found = set()
    for taint in taints:
        first = taint.keys[0] if taint.keys else None
        if first is not None and key == first:
            found.add(taint._replace(keys=taint.keys[1:]))
        elif first is None or type(first) is not type(key):
            found.add(taint)
    return frozenset(found)


def _whole(taints: Taints) -> Taints:
    return frozenset(it._replace(keys=()) for it in taints) if taints else CLEAN


def _outside_calls(taints: Taints) -> Taints:
    return frozenset(it._replace(calls=()) for it in taints) if taints else CLEAN


def _merged(one: Mapping[str, Taints], other: Mapping[str, Taints]) -> dict[str, Taints]:
    both = {name: one.get(name, CLEAN) | other.get(name, CLEAN) for name in {*one, *other}}
    return {name: taints for name, taints in both.items() if taints}
