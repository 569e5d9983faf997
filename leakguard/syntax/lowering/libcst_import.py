"""Imports libcst with node classes that are quicker to define and to instantiate.

Its node classes bring their own `__eq__`, `__hash__` and `__repr__`. `dataclass` compiles another
`__eq__` and `__repr__` for each and then throws them away, so it is told not to. Nor does it
freeze them: that compiles two more methods a class, and sets each field of each node by a call.
"""

import dataclasses
from importlib import import_module
from typing import Any


def import_libcst() -> None:
    original = dataclasses.dataclass

    def dataclass(cls: type | None = None, /, **options: Any) -> Any:
        if cls is None:
            return lambda cls: dataclass(cls, **options)
        if all(vars(cls).get(name) for name in ("__eq__", "__hash__", "__repr__")):
            options |= {"eq": options.get("order", False), "repr": False, "frozen": False}
        return original(cls, **options)

    dataclasses.dataclass = dataclass
    try:
        import_module("libcst")
    finally:
        dataclasses.dataclass = original
