"""A library's estimator, splitter or other object that is set up and then fitted."""

from __future__ import annotations

from copy import copy

from leakguard.interpreter import registry
from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.merging import Either
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.state import Machine
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Marks
from leakguard.interpreter.domain.unknowns import Unknown, unknown_call
from leakguard.interpreter.domain.values import Call, Value, marks_of
from leakguard.interpreter.python.objects import Instance, Method
from leakguard.model.events import Train
from leakguard.model.roles import Role

# An unknown class is recognised by how its name ends, and otherwise by the methods called on it.
_ENDINGS = (
    ("Classifier", Role.CLASSIFIER),
    ("Regressor", Role.REGRESSOR),
    ("Scaler", Role.TRANSFORMER),
    ("Imputer", Role.IMPUTER),
    ("SearchCV", Role.SEARCH),
)


class Estimator(Value):
    """`store` holds its parameters by name, and under "fitted …" keys what its last fit learned."""

    def __init__(self, name: str, role: Role | None, parameters: dict[str, Value]) -> None:
        self.name = name
        self.role = role
        self.package = ""
        self.store = Store(parameters)
        self.made = tick()
        self.rebalanced: set[Source] = set()  # whose classes it weights or resamples, if it does
        self.loose = False  # it may have been given more parameters

    @staticmethod
    def made_by(call: Call, role: Role | None, package: str = "") -> Estimator:
        positional = {str(place): value for place, value in enumerate(call.args)}
        estimator = Estimator(call.name, role, positional | call.kwargs)
        estimator.package, estimator.loose = package, call.loose
        estimator.marks = call.m.control
        return estimator

    def parameter(self, place: int | None, *names: str) -> Value | None:
        return next((self.store[key] for key in (str(place), *names) if key in self.store), None)

    def parameters(self) -> dict[str, Value]:
        return {
            key: value
            for key, value in self.store.items()
            if isinstance(value, Value) and not key.startswith("fitted ")
        }

    @property
    def train(self) -> Train | None:
        train: Train | None = self.store.get("fitted train")
        return train

    def truth(self) -> bool:
        return True

    def settings(self) -> Marks:
        """What its parameters depend on, and the choice of it."""
        found = self.marks
        for value in self.parameters().values():
            if not value.row_table():
                found |= _settings(value, 0)
        return found

    def attribute(self, m: Machine, name: str) -> Value:
        if handler := registry.ESTIMATOR_ATTRIBUTES.get(name):
            return handler(self, m)
        if name in registry.ESTIMATOR_METHODS:
            return Method(self, name)
        own = self.store.get(name)
        if own is None and self.role is Role.SELECTOR and name.endswith("_") and "_in_" not in name:
            return Unknown(self.store.get("fitted marks", self.marks))
        return own if isinstance(own, Value) else Unknown(self.marks)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.store, name, value)

    def method(self, call: Call) -> Value:
        handler = registry.ESTIMATOR_METHODS.get(call.name)
        if handler:
            return handler(self, call)
        anywhere = registry.ANY_METHODS.get(call.name)
        return anywhere(self, call) if anywhere else unknown_call(call, self.marks)

    def invoke(self, call: Call) -> Value:
        call.name = "__call__"
        return self.method(call)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return self.method(Call(m, m.here, "__iter__", [], {})).elements(m)

    def item(self, m: Machine, key: Value) -> Value:
        return self.method(Call(m, m.here, "__getitem__", [key], {}))


def _settings(value: Value, depth: int) -> Marks:
    if depth < 4 and isinstance(value, Estimator):
        return value.marks.union(*(_settings(v, depth + 1) for v in value.parameters().values()))
    if depth < 4 and isinstance(value, Seq):
        return value.marks.union(*(_settings(item, depth + 1) for item in value.items))
    return marks_of([value])


def unknown_class(name: str, call: Call) -> Value:
    if any(value.row_table() for value in call.args[:1]):
        return unknown_call(call)
    return Estimator.made_by(call, next((r for end, r in _ENDINGS if name.endswith(end)), None))


def clone(value: Value, depth: int = 0) -> Value:
    """The same set-up, not fitted."""
    if depth > 8:
        return value
    if isinstance(value, Either):
        return Either([clone(option, depth + 1) for option in value.options])
    if isinstance(value, Seq):
        return value.like(clone(item, depth + 1) for item in value.items)
    if isinstance(value, Estimator):
        twin = copy(value)
        twin.store = Store((k, clone(v, depth + 1)) for k, v in value.parameters().items())
        twin.made = tick()
        return twin
    if isinstance(value, Instance):
        instance = copy(value)
        instance.attributes = Store(
            (name, clone(own, depth + 1))
            for name, own in value.attributes.items()
            if not name.endswith("_")
        )
        return instance
    if isinstance(value, Unknown):
        return Estimator("The model", None, {}).marked(value.marks)
    return value
