"""Where `libraries.behaviour` tells the engine what functions and methods do."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from leakguard.libraries import short_key

if TYPE_CHECKING:
    from leakguard.interpreter.domain.estimators import Estimator
    from leakguard.interpreter.domain.state import Machine
    from leakguard.interpreter.domain.values import Call, Value
    from leakguard.interpreter.python.imports import Library
    from leakguard.interpreter.python.objects import Instance
    from leakguard.interpreter.tables.frames import Frame
    from leakguard.model.roles import Role

Handler = TypeVar("Handler")

FUNCTIONS: dict[str, Callable[[Call], Value]] = {}  # by `short_key`, or by the full dotted name
FRAME_METHODS: dict[str, Callable[[Frame, Call], Value]] = {}
FRAME_ATTRIBUTES: dict[str, Callable[[Frame, Machine], Value]] = {}
ESTIMATOR_METHODS: dict[str, Callable[[Estimator, Call], Value]] = {}
ESTIMATOR_ATTRIBUTES: dict[str, Callable[[Estimator, Machine], Value]] = {}
TEXT_METHODS: dict[str, Callable[[str, Call], Value]] = {}
TEXT_ATTRIBUTES: dict[str, Callable[[str], str]] = {}
ANY_METHODS: dict[str, Callable[[Value, Call], Value]] = {}  # whatever they are called on
ROLE_CALLS: dict[Role, Callable[[Library, Role, Call], Value]] = {}
INHERITED: list[Callable[[Instance, Call], Value | None]] = []  # methods of libraries' base classes
LIBRARY_VALUES: dict[str, Value] = {}  # constants, by full dotted name
WELL_KNOWN: dict[str, str] = {}  # what a name means if it is never imported or defined
KNOWN_UNIMPORTED: set[str] = set()  # packages whose distinctive functions are all well known
SAMPLE_READERS: set[str] = set()  # functions that load one sample from a file, in any package
SILENT_PACKAGES: set[str] = set()  # they draw, print or log, and hand no rows back


def _into(table: dict[str, Handler], keys: list[str]) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        table.update(dict.fromkeys(keys, handler))
        return handler

    return register


def function(
    packages: str, names: str
) -> Callable[[Callable[[Call], Value]], Callable[[Call], Value]]:
    """A name with a dot in it is matched in full; any other in whatever module of the package."""
    keys = [f"{package}.{name}" for package in packages.split() for name in names.split()]
    return _into(FUNCTIONS, keys)


def function_named(dotted: str) -> Callable[[Call], Value] | None:
    return FUNCTIONS.get(dotted) or FUNCTIONS.get(short_key(dotted))


def frame_method(
    names: str,
) -> Callable[[Callable[[Frame, Call], Value]], Callable[[Frame, Call], Value]]:
    return _into(FRAME_METHODS, names.split())


def frame_attribute(
    names: str,
) -> Callable[[Callable[[Frame, Machine], Value]], Callable[[Frame, Machine], Value]]:
    return _into(FRAME_ATTRIBUTES, names.split())


def estimator_method(
    names: str,
) -> Callable[[Callable[[Estimator, Call], Value]], Callable[[Estimator, Call], Value]]:
    return _into(ESTIMATOR_METHODS, names.split())


def estimator_attribute(
    names: str,
) -> Callable[[Callable[[Estimator, Machine], Value]], Callable[[Estimator, Machine], Value]]:
    return _into(ESTIMATOR_ATTRIBUTES, names.split())


def text_method(
    names: str,
) -> Callable[[Callable[[str, Call], Value]], Callable[[str, Call], Value]]:
    return _into(TEXT_METHODS, names.split())


def any_method(
    names: str,
) -> Callable[[Callable[[Value, Call], Value]], Callable[[Value, Call], Value]]:
    return _into(ANY_METHODS, names.split())
