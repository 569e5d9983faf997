"""A statistic that goes into making up a data set prepares nothing, so it leaks nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from leakguard.evidence.names import words
from leakguard.interpreter.domain.values import Call
from leakguard.interpreter.python.objects import Function
from leakguard.model.events import Trait

_SIMULATING = frozenset({"simulate", "simulated", "simulation", "sim", "dgp"})


@contextmanager
def watching_for_simulation(function: Function, call: Call) -> Iterator[None]:
    """A simulator is given no rows, and neither splits nor trains. Its steps are those that come
    before it has drawn its last random values; all of them, if its name says that it simulates."""
    m, log = call.m, call.m.log
    start, draws, events = len(log.applied), len(m.draws), (len(log.splits), len(log.trains))
    yield
    if len(log.applied) == start or events != (len(log.splits), len(log.trains)):
        return
    if len(m.draws) == draws or any(value.row_table() for value in call.values()):
        return
    end = m.draws[-1] if _SIMULATING.isdisjoint(words(function.name)) else None
    for use in log.applied[start:end]:
        use.step.traits |= Trait.SIMULATION
        m.assume(f"`{function.name}` is taken to simulate data, not to prepare it", call.site)
