"""A library's estimator, splitter or other object that is set up and then fitted."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.journal import Field, Store
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Machine, Method, Value, marks_of
from leakguard.model.events import Train
from leakguard.model.roles import Role

TRAINED = Field[Train | None](None)
LEARNED = Field[Marks | None](None)  # by the last fit of a transformer or a selector
CHECKPOINTS = Field(NO_MARKS)  # the scores that picked the weights that it now has
SAVED_CHECKPOINTS = Field(NO_MARKS)  # those that picked weights which were saved, to be loaded
RESET_AT = Field(0)  # the tick at which its weights were last replaced
TRAINED_AT = Field(0)  # the tick at which its last fit ended
HANDED_OUT_AT = Field(0)  # the tick at which code that is not followed last got it


class Estimator(Value):
    """`store` holds its parameters by name, and in `Field`s what its last fit learned."""

    def __init__(self, name: str, role: Role | None, parameters: dict[str, Value]) -> None:
        self.name = name
        self.role = role
        self.package = ""
        self.unknown_class: str | None = None  # its dotted name, if no spec has it
        self.role_is_guessed = False
        self.store = Store(parameters)
        self.made = tick()
        self.rebalanced: set[Source] = set()  # whose classes it weights or resamples, if it does
        self.has_unknown_arguments = False  # it may have been given more parameters

    @staticmethod
    def made_by(call: Call, role: Role | None, package: str = "") -> Estimator:
        positional = {str(place): value for place, value in enumerate(call.args)}
        estimator = Estimator(call.name, role, positional | call.kwargs)
        estimator.package, estimator.has_unknown_arguments = package, call.has_unknown_arguments
        estimator.marks = call.m.control
        return estimator

    def parameter(self, place: int | None, *names: str) -> Value | None:
        return next((self.store[key] for key in (*names, str(place)) if key in self.store), None)

    def parameters(self) -> dict[str, Value]:
        return {key: value for key, value in self.store.items() if isinstance(key, str)}

    @property
    def train(self) -> Train | None:
        return TRAINED.of(self)

    @property
    def guess(self) -> str | None:
        if self.role_is_guessed:
            return f"`{self.unknown_class}` is taken for a {self.role}, by its name"
        return None

    def truth(self) -> bool:
        return True

    def hand_out(self, m: Machine) -> None:
        if self.role is Role.NETWORK:
            HANDED_OUT_AT.put(m, self, tick())

    def settings(self) -> Marks:
        """What its parameters depend on, and the choice of it."""
        found = self.marks
        for value in self.parameters().values():
            if not value.row_table():
                found |= _settings(value, 0)
        return found

    def attribute(self, m: Machine, name: str) -> Value:
        if handler := m.libraries.attribute(Estimator, name, self.package):
            return handler(self, m)
        if m.libraries.method(Estimator, name, self.package):
            return Method(self, name)
        own = self.store.get(name)
        if own is None and self.role is Role.SELECTOR and name.endswith("_") and "_in_" not in name:
            return Unknown(LEARNED.of(self) or self.marks)
        return own if isinstance(own, Value) else Unknown(self.marks)

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        m.put(self.store, name, value)

    def method(self, call: Call) -> Value:
        libraries, name = call.m.libraries, call.name
        call = call.with_names(libraries.signature(f"{self.package}.{self.name}.{name}"))
        handler = libraries.method(Estimator, name, self.package) or libraries.method(Value, name)
        return handler(self, call) if handler else call.unknown(self.marks, receiver=self)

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


def unknown_class(dotted: str, call: Call) -> Value:
    """It is recognised by how its name ends, and otherwise by the methods that are called on it."""
    if any(value.row_table() for value in call.args[:1]):
        return call.unknown(name=dotted)
    for value in call.values():
        value.hand_out(call.m)
    estimator = Estimator.made_by(call, call.m.libraries.guessed_role(call.name))
    estimator.unknown_class = dotted
    estimator.role_is_guessed = bool(estimator.role) and not call.m.libraries.is_exhaustive(dotted)
    return estimator
