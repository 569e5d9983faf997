"""Modules of the project, and names from libraries."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable
from functools import partial

from leakguard.interpreter.domain.estimators import unknown_class
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Const, Machine, Scope, Value
from leakguard.interpreter.tables.frames import handled
from leakguard.model.roles import Role
from leakguard.syntax import ir
from leakguard.syntax.document import SUFFIXES


class Library(Value):
    """A dotted name outside the project."""

    def __init__(self, dotted: str) -> None:
        self.dotted = dotted

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    def text(self) -> str:
        return f"\0{self.dotted}\0"

    def role(self, m: Machine) -> Role | None:
        described = m.project.settings.described.get(self.dotted)
        return Role(described) if described else m.libraries.role(self.dotted)

    def attribute(self, m: Machine, name: str) -> Value:
        dotted = f"{self.dotted}.{name}"
        return m.libraries.constant(dotted) or Library(dotted)

    def invoke(self, call: Call) -> Value:
        call.name = self.name
        call = call.with_names(call.m.libraries.signature(self.dotted))
        described = self.dotted in call.m.project.settings.described
        if not described and (handler := call.m.libraries.function(self.dotted)):
            return handled(call, handler(call))
        if call.m.libraries.is_silent(self.dotted):
            return Library(f"{self.dotted}()")
        if role := self.role(call.m):
            return call.m.libraries.role_function(role)(self, role, call)
        if self.name[:1].isupper():
            return unknown_class(self.dotted, call)
        return call.unknown(name=self.dotted)

    def item(self, m: Machine, key: Value) -> Value:
        if handler := m.libraries.function(f"{self.dotted}[]"):
            return handler(Call(m, m.here, self.name, [key], {}))
        return self if self.dotted.endswith("()") else Const(f"\0{self.dotted}[{key.text()}]\0")

    def something(self, m: Machine) -> Value:
        return self if self.dotted.endswith("()") else Unknown()


class ProjectModule(Value):
    def __init__(self, dotted: str, path: str, scope: Scope | None) -> None:
        self.dotted, self.path, self.scope = dotted, path, scope

    def attribute(self, m: Machine, name: str) -> Value:
        dotted = f"{self.dotted}.{name}"
        if dotted in m.project.settings.described or m.libraries.role(dotted):
            return Library(dotted)
        if self.scope and name in self.scope.names:
            found: Value = self.scope.names[name]
            if type(found) is not Lazy:
                return found
            if value := found.resolve():  # None while `from . import name` is asking for it
                return value
        if self.scope is None or self.path.endswith("__init__.py"):
            inside = self.path if self.scope else os.path.join(self.path, "__init__.py")
            if path := m.project.find_module(name, 1, inside):
                return load(m, dotted, path)
        return (self.scope and undefined(m, self.scope, name)) or Unknown(name=name)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if self.scope:
            m.put(self.scope.names, name, value)


class Lazy(Value):
    """What an imported module imports in turn. It is loaded only if it is used, or checking
    each module of a package would run all the others."""

    def __init__(self, load: Callable[[], Value]) -> None:
        self.load: Callable[[], Value] | None = load
        self.value: Value | None = None

    def resolve(self) -> Value | None:
        load, self.load = self.load, None
        if load:
            self.value = load()
        return self.value


def load(m: Machine, dotted: str, path: str) -> Value:
    """Run a module's top level, once."""
    if path not in m.modules:
        module = m.project.module(path) if path.endswith(SUFFIXES) else None
        scope = Scope(module) if module else None
        m.modules[path] = ProjectModule(dotted, path, scope)
        if scope:
            m.run_module(scope, dotted)
        elif not os.path.isdir(path):
            m.gap(f"the module `{dotted}` could not be read")
            m.log.complete = False
    return m.modules[path]


def _find(m: Machine, importer: str, dotted: str, level: int = 0) -> Value:
    path = m.project.find_module(dotted, level, importer)
    return load(m, dotted, path) if path else Library(dotted or "unknown")


def _bind(m: Machine, name: str, load: Callable[[], Value]) -> None:
    scope = m.scope
    lazily = scope.parent is None and scope.module.path != m.entry and m.arm is None
    m.put(scope.names, name, Lazy(load) if lazily else load())


def run_import(m: Machine, node: ir.Import) -> None:
    importer = m.scope.module.path

    def imported(dotted: str, alias: str | None) -> Value:
        module = _find(m, importer, dotted)
        return module if alias else _find(m, importer, dotted.partition(".")[0])

    for dotted, alias in node.names:
        _bind(m, alias or dotted.partition(".")[0], partial(imported, dotted, alias))


def run_import_from(m: Machine, node: ir.ImportFrom) -> None:
    source = partial(_find, m, m.scope.module.path, node.module, node.level)
    for name, alias in node.names:
        if name != "*":
            _bind(m, alias or name, partial(_member, m, source, name))
        elif isinstance(module := source(), Library):
            m.scope.top.stars.append(module.dotted)
        elif isinstance(module, ProjectModule) and module.scope:
            m.scope.top.stars += module.scope.stars
            for own, value in list(module.scope.names.items()):
                if not own.startswith("_"):
                    m.put(m.scope.names, own, value)


def _member(m: Machine, source: Callable[[], Value], name: str) -> Value:
    return source().attribute(m, name)


def undefined(m: Machine, scope: Scope, name: str) -> Value | None:
    """What a name means that the program never assigns."""
    for star in reversed(scope.top.stars):
        if found := m.libraries.constant(f"{star}.{name}"):  # it may hide a builtin
            return found
    if hasattr(builtins, name):
        return Library(f"builtins.{name}")
    for star in reversed(scope.top.stars):
        dotted = f"{star}.{name}"
        if (
            m.libraries.role(dotted)
            or m.libraries.function(dotted)
            or m.libraries.is_module(dotted)
        ):
            return Library(dotted)
    well_known = m.libraries.well_known(name)
    return Library(well_known) if well_known else None
