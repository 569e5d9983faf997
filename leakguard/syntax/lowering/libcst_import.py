"""Imports libcst faster, which is most of what a small file's first check costs.

Its node classes bring their own `__eq__`, `__hash__` and `__repr__`. `dataclass` compiles another
`__eq__` and `__repr__` for each and then throws them away, so it is told not to.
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
            options |= {"eq": options.get("order", False), "repr": False}
        return original(cls, **options)

    dataclasses.dataclass = dataclass
    try:
        import_module("libcst")
    finally:
        dataclasses.dataclass = original
