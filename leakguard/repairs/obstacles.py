"""How a recipe declines."""

from __future__ import annotations

from typing import TypeVar

_T = TypeVar("_T")


class Unsafe(Exception):
    """No repair is offered. The message says what stands in the way."""


def require(condition: object, obstacle: str) -> None:
    if not condition:
        raise Unsafe(obstacle)


def known(value: _T | None, obstacle: str) -> _T:
    """Unknown means no repair."""
    if value is None:
        raise Unsafe(obstacle)
    return value
