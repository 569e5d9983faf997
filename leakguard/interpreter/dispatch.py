"""Finds the handler for a function, or for a method in its receiver's dialect."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

from leakguard.interpreter.domain.unknowns import Tabular
from leakguard.interpreter.domain.values import (
    ANY_NAME,
    AttributeHandler,
    Call,
    FunctionHandler,
    MethodHandler,
    Receiver,
    Value,
)
from leakguard.interpreter.role_index import RoleIndex, remembered
from leakguard.interpreter.spec import DuplicateError, LibrarySpec
from leakguard.interpreter.tables.frames import Frame
from leakguard.model.roles import Role

Key = TypeVar("Key")
Entry = TypeVar("Entry")


class Dialect(NamedTuple):
    methods: dict[tuple[type, str], MethodHandler[Any]]
    attributes: dict[tuple[type, str], AttributeHandler[Any]]


class Dispatcher(RoleIndex):
    def __init__(self, specs: Sequence[LibrarySpec]) -> None:
        super().__init__(specs)
        self._specs = specs
        self.constant = remembered(self._constant)
        self.function = remembered(self._function)
        self.signature = remembered(self._signature)
        loaded = [spec for spec in specs if not spec.loaded_for]
        self._waiting = {module: spec for spec in specs for module in spec.loaded_for}
        self._waiting_modules = tuple(self._waiting)
        self._by_package = {package: spec for spec in specs for package in spec.packages}
        self._distinctive = {name: spec.name for spec in specs for name in spec.distinctive}
        self._constants = _disjoint_union(spec.constants for spec in loaded)
        self._functions = _disjoint_union(spec.functions for spec in loaded)
        self._role_functions = _disjoint_union(spec.role_functions for spec in specs)
        self._silent = {package for spec in specs for package in spec.silent}
        self._exhaustive = {package for spec in specs for package in spec.exhaustive}
        self._exhaustive |= sys.stdlib_module_names
        self._fitting = {name for spec in specs for name in spec.fitting_methods}
        self._estimator_bases = tuple(name for spec in specs for name in spec.estimator_bases)
        self._sample_readers = {name for spec in specs for name in spec.sample_readers}
        self._signatures = {
            self._signature_key(dotted): names.split()
            for spec in specs
            for dotted, names in spec.signatures.items()
        }
        self._dialects = {"": self._dialect_of(loaded)}

    def _load(self, spec: LibrarySpec) -> None:
        if spec in self._waiting.values():
            spec.load_handlers()
            self._waiting = {name: own for name, own in self._waiting.items() if own is not spec}
            self._waiting_modules = tuple(self._waiting)
            self._constants = _disjoint_union([self._constants, spec.constants])
            self._functions = _disjoint_union([self._functions, spec.functions])
            self.constant.cache_clear()
            self.function.cache_clear()

    def _load_for(self, dotted: str) -> None:
        if dotted.startswith(self._waiting_modules):
            self._load(next(s for module, s in self._waiting.items() if dotted.startswith(module)))

    def _dialect_of(self, searched: Sequence[LibrarySpec]) -> Dialect:
        for spec in searched:
            self._load(spec)
        methods = _first_wins([self._methods_of(spec) for spec in searched])
        # The layer below `Frame` asks whether a name is any frame's method.
        methods |= {(Tabular, name): e for (kind, name), e in methods.items() if kind is Frame}
        return Dialect(methods, _first_wins([spec.attributes for spec in searched]))

    def _dialect(self, package: str, name: str) -> Dialect:
        """A package's handlers. If it is not known, the first spec that has the name gives them."""
        if package not in self._by_package:
            package = self._distinctive.get(name, "")
        if package not in self._dialects:
            spec = self._by_package[package]
            extended = (self._by_package[other] for other in spec.extends)
            self._dialects[package] = self._dialect_of([spec, *extended])
        return self._dialects[package]

    def _signature_key(self, dotted: str) -> tuple[str, str]:
        owner = dotted.rpartition(".")[0].rpartition(".")[2]
        return self.short_name(dotted), owner if owner[:1].isupper() else ""

    def _signature(self, dotted: str) -> Sequence[str]:
        return self._signatures.get(self._signature_key(dotted), ())

    def _methods_of(self, spec: LibrarySpec) -> dict[tuple[type, str], MethodHandler[Any]]:
        """A frame's library may be unknown, so its methods carry their signatures along."""

        def named(handler: MethodHandler[Frame], names: Sequence[str]) -> MethodHandler[Frame]:
            return lambda frame, call: handler(frame, call.with_names(names))

        return spec.methods | {
            (receiver, name): named(handler, names)
            for (receiver, name), handler in spec.methods.items()
            if receiver is Frame and (names := self.signature(f"{spec.name}.DataFrame.{name}"))
        }

    def guessed_role(self, class_name: str) -> Role | None:
        suffixes = (entry for spec in self._specs for entry in spec.class_suffixes.items())
        return next((role for suffix, role in suffixes if class_name.endswith(suffix)), None)

    def _constant(self, dotted: str) -> Value | None:
        self._load_for(dotted)
        return self._constants.get(dotted)

    def _function(self, dotted: str) -> FunctionHandler | None:
        self._load_for(dotted)
        found = self._functions.get(dotted) or self._functions.get(self.short_name(dotted))
        module, _, name = dotted.rpartition(".")
        while not found and module and name[:1].isupper():
            found, module = self._functions.get(f"{module}.{ANY_NAME}"), module.rpartition(".")[0]
        return found

    def role_function(self, role: Role) -> Callable[[Any, Role, Call], Value]:
        return self._role_functions[role]

    def method(
        self, receiver: type[Receiver], name: str, dialect: str = ""
    ) -> MethodHandler[Receiver] | None:
        return self._dialect(dialect, name).methods.get((receiver, name))

    def attribute(
        self, receiver: type[Receiver], name: str, dialect: str = ""
    ) -> AttributeHandler[Receiver] | None:
        return self._dialect(dialect, name).attributes.get((receiver, name))

    def well_known(self, name: str) -> str | None:
        return self._well_known.get(name)

    def is_module(self, dotted: str) -> bool:
        return any(dotted in spec.roles for spec in self._specs)

    def is_silent(self, dotted: str) -> bool:
        return dotted.partition(".")[0] in self._silent

    def is_exhaustive(self, dotted: str) -> bool:
        return dotted.partition(".")[0] in self._exhaustive

    def is_fitting(self, method: str) -> bool:
        return method in self._fitting

    def is_estimator_base(self, name: str) -> bool:
        return name.endswith(self._estimator_bases)

    def reads_one_sample(self, name: str) -> bool:
        return name in self._sample_readers

    @cached_property
    def _well_known(self) -> dict[str, str]:
        """Class names and names with an underscore are distinctive enough to need no import."""
        too_common = {name for spec in self._specs for name in spec.too_common}
        # A library that has `package.*` among its well-known names lends its functions too.
        lending = {
            dotted.removesuffix(".*")
            for spec in self._specs
            for name, dotted in spec.well_known.items()
            if name == ANY_NAME
        }
        functions = [key for key in self._functions if key.partition(".")[0] in lending]
        found = {key.rpartition(".")[2]: key for key in (*reversed(self.public_names), *functions)}
        return {
            name: dotted
            for name, dotted in found.items()
            if ("_" in name or name[0].isupper()) and name not in too_common
        } | {name: dotted for spec in self._specs for name, dotted in spec.well_known.items()}


@cache
def dispatcher_for(specs: tuple[LibrarySpec, ...]) -> Dispatcher:
    return Dispatcher(specs)


def _disjoint_union(tables: Iterable[Mapping[Key, Entry]]) -> dict[Key, Entry]:
    merged: dict[Key, Entry] = {}
    for table in tables:
        if twice := merged.keys() & table.keys():
            raise DuplicateError(*twice)
        merged.update(table)
    return merged


def _first_wins(tables: Sequence[Mapping[Key, Entry]]) -> dict[Key, Entry]:
    return {key: entry for table in reversed(tables) for key, entry in table.items()}
