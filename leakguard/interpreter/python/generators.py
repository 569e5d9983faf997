"""A generator is run up to its last `yield` at once, and to its end when it is used up."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.values import Call, Machine
from leakguard.syntax import ir, walking

_WAITING = Interned[ir.Statement, list[Callable[[], object]]]()


def cut_after_yields(block: ir.Block) -> tuple[ir.Block, ir.Block]:
    last = max((place for place, it in enumerate(block) if _yields(it)), default=len(block) - 1)
    if block and isinstance(guarded := block[last], ir.Try) and any(map(_yields, guarded.body)):
        head, tail = cut_after_yields(guarded.body)
        return (*block[:last], *head), (*tail, *guarded.final, *block[last + 1 :])
    return block[: last + 1], block[last + 1 :]


def yields_plainly(block: ir.Block) -> bool:
    """Whether each `yield` gives just one value, since none is in a branch or a loop."""
    return all(
        isinstance(statement, ir.Evaluate) and not found.delegates
        for statement in block
        for found in _yields(statement)
    )


def _yields(statement: ir.Statement) -> list[ir.Yield]:
    if isinstance(statement, ir.FunctionDef):
        return []
    own = [it for it in walking.nodes_in(statement) if isinstance(it, ir.Yield)]
    inner = (it for block in walking.blocks(statement) for it in block)
    return own + [found for it in inner for found in _yields(it)]


@contextmanager
def consuming(m: Machine, statement: ir.For | ir.With) -> Iterator[None]:
    """Finish the generators that the statement calls in its header, once its block has run."""
    waiting = _WAITING.setdefault(m, statement, [])
    start = len(waiting)
    yield
    while len(waiting) > start:
        waiting.pop()()


def waiting_for(call: Call) -> list[Callable[[], object]] | None:
    """Where to leave the rest of a generator, if a `for` or a `with` calls it."""
    statement = call.site.around
    waiting = _WAITING.get(call.m, statement)
    return waiting if call.site.call in walking.expressions(statement) else None
