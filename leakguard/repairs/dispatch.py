"""Picks the recipe for what a rule asks for."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.interpreter.domain.recording import Evaluations
from leakguard.model import requests
from leakguard.model.events import Kind
from leakguard.model.findings import Finding, Fix
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program, place_of
from leakguard.repairs.recipes import encoding, metrics, moving, narrowing, refitting, splitting


class Planner:
    """The repairs of one run."""

    def __init__(
        self, recording: Evaluations, asked: requests.Requests, codes: frozenset[str]
    ) -> None:
        self._program = Program(recording)
        self._asked = asked
        self._codes = codes

    def is_asked(self, finding: Finding) -> bool:
        return (finding.code, finding.statement) in self._asked

    def planned(self, finding: Finding) -> Finding:
        try:
            return finding._replace(fix=self._fix(self._asked[finding.code, finding.statement]))
        except Unsafe as obstacle:
            return finding._replace(obstacle=str(obstacle))
        except Exception as error:  # a fault here must cost the repair, not the finding
            cause = f"{type(error).__name__}: {error}"
            return finding._replace(obstacle=f"an internal error in leakguard ({cause})")

    def _fix(self, asked: Sequence[requests.RepairRequest]) -> Fix:
        program = self._program
        match asked[0]:
            case requests.LearnFromTraining():
                alike = [it for it in asked if isinstance(it, requests.LearnFromTraining)]
                return _learn_from_training(program, alike)
            case requests.ReuseTrainingFit():
                refits = [it for it in asked if isinstance(it, requests.ReuseTrainingFit)]
                return refitting.reuse_training_fit(program, refits)
            case requests.EncodeOutOfFold(use):
                return encoding.encode_out_of_fold(program, use.step)
            case requests.Resplit() as request:
                both = request.time and request.entities and "LG507" in self._codes
                require(not both, "the split must respect both time and entities")
                return splitting.resplit(program, request)
            case requests.UseScores(score):
                return metrics.use_scores(program, score)
            case requests.SwapArguments(score):
                return metrics.swap_arguments(program, score)


def _learn_from_training(program: Program, asked: Sequence[requests.LearnFromTraining]) -> Fix:
    """Moving a step reads best. Where something else needs it in place, its fit is narrowed."""
    uses = list(dict.fromkeys(use for it in asked for use in it.uses))
    steps = list(dict.fromkeys(use.step for use in uses))
    sighted = (known(split, "the split is not in sight") for it in asked for split in it.splits)
    splits = list(dict.fromkeys(sighted))
    kind = steps[0].kind
    resamples = kind in (Kind.OVERSAMPLING, Kind.UNDERSAMPLING)
    if resamples and all(steps[0].rows.within(split.test) for split in splits):
        return moving.leave_held_out_rows(program, steps[0])
    narrows = not (resamples or kind is Kind.TARGET_ENCODING or any(it.folds for it in splits))
    if kind is Kind.STATISTIC or place_of(steps[0].site).call is None:
        require(not resamples, "the rows are resampled by hand")
        require(narrows, "a computation by hand cannot be repeated inside each fold")
    else:
        try:
            return moving.move(program, steps, splits)
        except Unsafe:
            if not narrows:
                raise
    return narrowing.narrow(program, uses, splits)
