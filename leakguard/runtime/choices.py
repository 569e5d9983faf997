"""A loop scores several candidates on the same rows, and later the best of them is scored again."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leakguard.model.events import Kind, Score, Step, Train, Trait, Use
from leakguard.runtime.calls import Call
from leakguard.runtime.cells import Array
from leakguard.runtime.rows import Rows
from leakguard.runtime.sites import Site, can_choose, can_stop_early

if TYPE_CHECKING:
    from leakguard.runtime.memory import Memory

_MAX_SWEEPS = 128
_MAX_TIES = 16
_LOSSES = ("_error", "_loss", "_deviance")


class Candidate(NamedTuple):
    settings: str
    cut: int | None = None  # how many rows a threshold of the program's own calls positive
    stage: Train | None = None  # of a model that is trained bit by bit
    first: Train | None = None  # where that training began


@dataclass(slots=True)
class Sweep:
    """The scores of one statement on one set of rows."""

    step: Step
    path: tuple[Site, ...]
    last: Candidate
    best: list[Candidate] = field(default_factory=list)
    value: float = -np.inf
    first_score: Score | None = None  # until there is a second candidate
    decisive: bool = False  # several candidates were scored, and not all the same
    curve: Array | None = None  # the scores behind a curve, highest first, if few are equal

    def chose(self, candidate: Candidate, call: Call, memory: Memory) -> bool:
        if self.curve is not None and candidate.cut and candidate.stage is self.last.stage:
            # Whatever the criterion, a variable that equals a score came from these rows.
            edge = self.curve[candidate.cut - 1 : candidate.cut + 1]
            if any(value in edge for value in map(np.float32, call.caller.local_floats())):
                return True
        if Trait.SEARCH in self.step.traits:
            return candidate.settings == self.last.settings
        if self.step.kind is Kind.CHECKPOINT:
            if candidate == self.last:
                copies = [f for f in memory.saved.values() if f and f.first is candidate.first]
                return can_stop_early(self.path) or (candidate in self.best and len(copies) > 1)
            if candidate in self.best or self.best[0].settings == self.last.settings:
                return candidate in self.best
        return any(candidate[:2] == best[:2] for best in self.best) and can_choose(self.path)

    def count(self, candidate: Candidate, value: float | None) -> None:
        if candidate != self.last:
            if candidate.first and candidate.first is (self.last.first or self.last.stage):
                self.step.kind = Kind.CHECKPOINT
            if self.first_score:  # it was one of several, not the choice
                self.first_score.lineage, self.first_score = frozenset(), None
        if value is not None:
            rival = candidate[:2] != self.last[:2] or self.step.kind is Kind.CHECKPOINT
            self.decisive |= rival and value != self.value
            if value >= self.value:
                ties = self.best[:_MAX_TIES] if value == self.value else []
                self.best, self.value = [*ties, candidate], value
        self.last = candidate


def note_score(
    memory: Memory, call: Call, score: Score, rows: Rows, candidate: Candidate, value: Any
) -> None:
    """Give the score the choices behind its model, and count it as a try of its own statement."""
    path = call.caller.path
    own = memory.journal.sweeps.get((path, rows, score.name))
    if own is None:
        score.lineage = frozenset(
            Use(sweep.step, rows, call.site)
            for sweep in _steering(memory, rows)
            if sweep.path != path and sweep.chose(candidate, call, memory)
        )
        own = Sweep(_step(score, rows), path, candidate, first_score=score)
        _add(memory, (path, rows, score.name), own)
    seen = any(found.rows.overlaps(found.train.rows) for found in score.predictions)
    if seen or not isinstance(value, float | np.floating):
        own.count(candidate, None)
    else:
        own.count(candidate, -float(value) if score.name.endswith(_LOSSES) else float(value))


def note_search(memory: Memory, step: Step, settings: str) -> None:
    _add(memory, step, Sweep(step, (), Candidate(settings), decisive=True))


def note_curve(
    memory: Memory, call: Call, score: Score, rows: Rows, candidate: Candidate, scores: Array
) -> None:
    """The threshold that a curve would suggest: the best F1, or the best Youden's J."""
    first, second, thresholds = call.result
    if call.name == "roc_curve":
        merit = second - first
    else:
        merit = np.nan_to_num(first * second / (first + second))[:-1]
    threshold = np.float32(thresholds[merit.argmax()])
    cuts = {np.count_nonzero(scores >= threshold), np.count_nonzero(scores > threshold)}
    best = [candidate._replace(cut=int(cut)) for cut in cuts - {np.count_nonzero(scores > 0.5)}]
    sweep = Sweep(_step(score, rows), call.caller.path, candidate, best, decisive=True)
    if len(np.unique(scores)) > 0.8 * len(scores):
        sweep.curve = np.sort(scores)[::-1]
    _add(memory, (call.site, rows), sweep)


def _steering(memory: Memory, rows: Rows) -> list[Sweep]:
    """In nested folds each choice replaces the last, which was made on other folds' test rows."""
    sweeps = [sweep for journal in memory.journals() for sweep in journal.sweeps.values()]
    latest = {(sweep.step.site, sweep.path): sweep.step.rows for sweep in sweeps}
    return [
        sweep
        for sweep in sweeps
        if sweep.decisive
        and sweep.step.rows.overlaps(rows)
        and latest[sweep.step.site, sweep.path].overlaps(rows)
    ]


def _step(score: Score, rows: Rows) -> Step:
    return Step(Kind.CHOICE, "the score" if score.name == "score" else score.name, score.site, rows)


def _add(memory: Memory, key: object, sweep: Sweep) -> None:
    sweeps = memory.journal.sweeps
    sweeps[key] = sweep
    if len(sweeps) > _MAX_SWEEPS:
        idle = (key for key, old in sweeps.items() if not old.decisive)
        del sweeps[next(idle, next(iter(sweeps)))]
