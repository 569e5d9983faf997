"""Which calls into the project are followed. One that is not is an unknown call, and so a gap.

A helper is a function that cannot lead to a split, a fit or a score. It matters only if the program
evaluates something, which a first run without the helpers of other files finds out.
"""

from __future__ import annotations

from collections.abc import Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass

from leakguard.interpreter.domain.state import BUDGET
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.python.leads import Lead, Leads
from leakguard.interpreter.python.objects import FOLLOW, Function
from leakguard.interpreter.python.own_estimators import (
    fits_an_estimator,
    inside_fit,
    inside_method,
)
from leakguard.interpreter.python.step_purposes import noting_purposes
from leakguard.interpreter.triggers import Vocabulary

# The steps after which no more calls are followed.
_AT_FIRST = dict.fromkeys((Lead.NOTHING, Lead.UNCLEAR, Lead.FIT), 100)
_IN_EVALUATION = {Lead.NOTHING: 600, Lead.UNCLEAR: 1_000, Lead.FIT: 2_000}
_IN_FIT = 200
_IN_ENTRY = BUDGET // 10

# The steps that a function may take without an event, before its summary stands for it.
_IDLE_AT_FIRST = 40
_IDLE_IN_EVALUATION = 400
_IDLE_IN_ENTRY = 4_000


@dataclass(slots=True)
class _Summary:
    """What the runs of a function have shown since its last event."""

    runs: int = 0
    steps: int = 0
    hands_back: int | None = None  # the place of the argument that every run returned


class Effort:
    def __init__(self, m: Machine, vocabulary: Vocabulary, *, thorough: bool) -> None:
        self.leads = Leads(m, vocabulary)
        self.left_out_helpers = False
        self._thorough = thorough
        self._m = m
        self._floor = 0  # the budget at which the innermost allowance ends
        self._fitting = 0
        self._left_unclear = 0  # calls that were left out, and may have led somewhere
        self._summaries: dict[object, _Summary] = {}
        FOLLOW.setdefault(m, None, self._watching_for_splits)

    def _watching_for_splits(self, function: Function, call: Call) -> Value:
        m = self._m
        before = len(m.log.splits), len(m.cuts)
        result = self._call(function, call)
        if "split" in function.name.lower() and before == (len(m.log.splits), len(m.cuts)):
            reason = f"`{function.name}` seems to split rows, but how cannot be seen"
            m.gap(reason, call.site, splits=True)
        return result

    def _call(self, function: Function, call: Call) -> Value:
        m = self._m
        foreign = function.scope.module.path != m.entry
        if function.name == "<lambda>" or not (m.stack or foreign):
            return self._run(function, call)
        summary = self._summaries.setdefault(function.node, _Summary())
        asks = foreign and not (self._fitting and self._thorough)
        lead = self.leads.of_call(function, call) if asks else None
        if m.stack and foreign and m.budget < BUDGET - _IN_ENTRY:
            reason = f"`{function.name}` is not followed: the program is too large"
            m.gap(reason, call.site, evaluates=bool(lead))
            m.log.complete = False
            return _summarised(function, call, summary)
        if lead is Lead.EVALUATION and (self._fitting or summary.runs > self._thorough):
            lead = Lead.FIT  # its scores would not count, or its runs have shown none
        floor = self._floor if foreign else self._floor - _IDLE_IN_ENTRY
        if lead is not Lead.EVALUATION and (
            m.budget < floor
            or self._has_idled(summary, foreign)
            or (lead is not None and not self._thorough and not self._is_needed(function, lead))
        ):
            self.left_out_helpers |= lead is not None and not self._thorough
            self._left_unclear += bool(lead)
            return _summarised(function, call, summary)
        summary.runs += 1  # already now, for a recursion
        events, budget, unclear = self._events(), m.budget, self._left_unclear
        outer, is_new = self._floor, function.key not in m.called
        if lead is not None:
            steps = (_IN_EVALUATION if self._thorough else _AT_FIRST).get(lead)
            self._floor = max(outer, budget - steps) if steps else 0
        try:
            result = self._run(function, call)
        finally:
            self._floor = outer
        if self._left_unclear > unclear and is_new and foreign:
            m.called.discard(function.key)  # so that it is run again, as part of its own file
        if self._events() != events:
            self._summaries[function.node] = _Summary()
            return result
        place = next((i for i, arg in enumerate(call.args) if arg is result), None)
        summary.hands_back = place if summary.runs == 1 or place == summary.hands_back else None
        summary.steps += budget - m.budget
        return result

    def _run(self, function: Function, call: Call) -> Value:
        with inside_method(function, call), noting_purposes(function, call):
            fits = fits_an_estimator(function, call)
            return self._fit(function, call) if fits else function.run(call)

    def _fit(self, function: Function, call: Call) -> Value:
        self._fitting += 1
        try:
            with inside_fit(call), self._allowance(_IN_FIT):
                return function.run(call)
        finally:
            self._fitting -= 1

    def _is_needed(self, function: Function, lead: Lead) -> bool:
        """At first, that is to see whether the program evaluates anything."""
        near = lead is Lead.FIT and (not self._m.stack or self.leads.own(function) > Lead.NOTHING)
        return near or function.name == "__init__"

    def _has_idled(self, summary: _Summary, foreign: bool) -> bool:
        if not foreign:
            return summary.steps > _IDLE_IN_ENTRY
        if self._thorough and not self._fitting:
            return summary.runs > 3 and summary.steps > _IDLE_IN_EVALUATION
        return summary.steps > _IDLE_AT_FIRST

    def _events(self) -> int:
        log, files = self._m.log, self._m.files
        lists: list[Sized] = [log.splits, log.trains, log.predictions, log.scores]
        if self._thorough and self._m.budget > BUDGET - _IN_ENTRY // 8:
            lists.append(log.applied)  # a large library takes statistics at every turn
        return sum(map(len, lists)) - len(log.amendments) + files.handovers

    @contextmanager
    def _allowance(self, steps: int) -> Iterator[None]:
        outer = self._floor
        self._floor = max(outer, self._m.budget - steps)
        try:
            yield
        finally:
            self._floor = outer


def _summarised(function: Function, call: Call, summary: _Summary) -> Value:
    unknown = call.unknown(name=function.name)
    place = summary.hands_back
    return call.args[place] if place is not None and place < len(call.args) else unknown
