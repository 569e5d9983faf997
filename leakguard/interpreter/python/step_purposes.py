"""Steps that prepare no rows for a model: those that make up a data set, or make up a metric."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from os.path import basename

from leakguard.evidence.names import suggests_metric, words
from leakguard.interpreter.domain.values import Call
from leakguard.interpreter.python.objects import Function
from leakguard.model.events import Step, Trait

_SIMULATING = frozenset({"simulate", "simulated", "simulation", "sim", "dgp"})


@contextmanager
def noting_purposes(function: Function, call: Call) -> Iterator[None]:
    """Neither a simulator nor a metric splits rows or trains a model."""
    m, log = call.m, call.m.log
    start, draw, events = len(log.applied), m.last_draw, (len(log.splits), len(log.trains))
    yield
    if len(log.applied) == start or events != (len(log.splits), len(log.trains)):
        return
    steps = [use.step for use in log.applied[start:]]
    if suggests_metric(function.name) or "metrics" in words(basename(function.scope.module.path)):
        for step in steps:
            step.traits |= Trait.IN_METRIC
    if m.last_draw != draw and not any(value.row_table() for value in call.values()):
        _note_simulation(function, call, steps)


def _note_simulation(function: Function, call: Call, steps: list[Step]) -> None:
    """Data is still being made until its last values are drawn, or for as long as a name says."""
    named = not _SIMULATING.isdisjoint(words(function.name))
    for step in steps:
        if named or step.serial < call.m.last_draw:
            step.traits |= Trait.SIMULATION
            call.m.assume(
                f"`{function.name}` is taken to simulate data, not to prepare it", call.site
            )
