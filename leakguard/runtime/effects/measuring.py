"""Give each finding its effect on a score, or the reason why it has none."""

from __future__ import annotations

import os
import traceback
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from math import isclose, isfinite
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from leakguard.model.effects import Effect, MeasureOptions, ScoreChange
from leakguard.model.events import Log, Step
from leakguard.model.findings import Finding
from leakguard.model.priority import by_effect
from leakguard.runtime.effects import estimates, mending
from leakguard.runtime.effects.estimates import Estimate
from leakguard.runtime.effects.evaluations import ReportedScore, ScoredRows, ScoreReader
from leakguard.runtime.effects.limits import Budget, Unmeasurable, isolated
from leakguard.runtime.effects.mending import ReplayPlan
from leakguard.runtime.effects.metrics import SCORES
from leakguard.runtime.effects.replay import FittedModel, Mends, Replayer, scored
from leakguard.runtime.effects.tape import Playback, Tape, TapedScore, Taping
from leakguard.runtime.events.recording import Recording
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.hashing import Array
from leakguard.runtime.instrument.calls import WatchedCall, Watching

_TOLERANCE = 1e-4  # threads add up in any order, so a refit is not exact
_MAX_TRIED = 3  # scores, for one finding
_CURVES = ("roc_curve", "precision_recall_curve")


class _Measured(NamedTuple):
    entry: TapedScore
    effect: Effect


class Measurer:
    """Tapes a run, and replays it when the findings are known."""

    def __init__(self, state: RuntimeState, options: MeasureOptions) -> None:
        self._state = state
        self._seconds, self._progress = options
        self._tapes: WeakKeyDictionary[Recording, Tape] = WeakKeyDictionary()
        # A report may be read many times, so each result is kept with the tape that it is from.
        self._results: WeakKeyDictionary[TapedScore, dict[object, Effect | str]]
        self._results = WeakKeyDictionary()

    def watch(self, call: WatchedCall, recorder: Watching) -> Watching:
        state = self._state
        return Taping(self._tapes_of([*state.inherited, state.recording]), state, call).after(
            recorder
        )

    def measure(
        self, findings: Sequence[Finding], recordings: Sequence[Recording]
    ) -> list[Finding]:
        """The findings with their effects, the largest first."""
        tapes = self._tapes_of(recordings)
        log = Log(splits=[split for it in recordings for split in it.log.splits])
        bench = _Bench(Playback(tapes, self._state), log, Budget(self._seconds))
        full = any(tape.full for tape in tapes)
        done: list[Finding] = []
        by_score: dict[TapedScore, list[int]] = defaultdict(list)
        for number, finding in enumerate(findings):
            step = f"Measuring {finding.code} ({number + 1} of {len(findings)})"
            found = self._of_finding(bench, finding, step)
            if isinstance(found, str):
                reason = "the run has more data than is kept for a replay" if full else found
                done.append(finding._replace(unmeasured=reason))
            else:
                done.append(finding._replace(effect=found.effect))
                by_score[found.entry] += [] if found.effect.baseline else [number]
        for entry, numbers in by_score.items():
            together = [it for it in findings if bench.bears_on(it, entry) and it.code != "LG401"]
            if numbers and len(together) > 1:
                total = self._once(bench, together, entry, "Measuring all findings together")
                for number in numbers if isinstance(total, Effect) else ():
                    effect = done[number].effect
                    assert effect and isinstance(total, Effect)
                    effect = effect._replace(all_mended=total.change)
                    done[number] = done[number]._replace(effect=effect)
        return sorted(done, key=by_effect)

    @property
    def cells_held(self) -> int:
        return sum(
            tape.cells + sum(frame.size for frame in tape.frames.values())
            for tape in self._tapes.values()
        )

    def release(self) -> None:
        """Drop the copies of the program's data. Later calls are taped afresh."""
        self._tapes.clear()

    def _tapes_of(self, recordings: Sequence[Recording]) -> list[Tape]:
        return [self._tapes.get(it) or self._tapes.setdefault(it, Tape()) for it in recordings]

    def _of_finding(self, bench: _Bench, finding: Finding, step: str) -> _Measured | str:
        if finding.code not in mending.METHODS:
            return "there is no replay for this rule"
        reasons = []
        for entry in bench.scores_for(finding)[:_MAX_TRIED]:
            found = self._once(bench, [finding], entry, step)
            if isinstance(found, Effect):
                return _Measured(entry, found)
            reasons.append(found)
        return reasons[0] if reasons else "it reaches no score of a model that can be fitted again"

    def _once(
        self, bench: _Bench, findings: list[Finding], entry: TapedScore, step: str
    ) -> Effect | str:
        results = self._results.setdefault(entry, {})
        key = tuple((finding.code, finding.statement) for finding in findings)
        if key not in results:
            if self._progress:
                self._progress(step)
            try:
                with isolated():
                    results[key] = bench.effect(findings, entry)
            except Unmeasurable as reason:
                results[key] = str(reason)
            except Exception as error:  # the program's own estimators run here, on other rows
                if os.environ.get("LEAKGUARD_DEBUG"):
                    traceback.print_exc()
                cause = str(error).strip().partition("\n")[0]
                results[key] = f"the replay failed with {type(error).__name__}: {cause}"
        return results[key]


class _Bench:
    """The replays of one program, which share their first fits."""

    def __init__(self, playback: Playback, log: Log, budget: Budget) -> None:
        self._reader, self._replayer = ScoreReader(playback), Replayer(playback, budget)
        self._log, self._budget = log, budget
        self._as_run: dict[object, list[list[FittedModel]]] = {}

    def bears_on(self, finding: Finding, entry: TapedScore) -> bool:
        return finding.code in mending.METHODS and mending.bears_on(finding, entry, self._log)

    def scores_for(self, finding: Finding) -> list[TapedScore]:
        """The last model to be judged comes first, with the first number that it is given."""
        latest = {entry.path: entry for entry in self._reader.entries[::-1]}
        entries = [entry for entry in latest.values() if self.bears_on(finding, entry)]
        return sorted(entries, key=self._preference)

    def _preference(self, entry: TapedScore) -> tuple[object, ...]:
        event = entry.events[0]
        last = event.predictions[-1]
        seen = bool(last.rows.overlaps(last.train.rows))
        return (
            event.internal,
            seen and last.rows == last.train.rows,
            -last.train.serial,
            bool(entry.function) and not isinstance(entry.result, float | np.floating),
            not any(last.rows.within(it.test) for it in self._log.splits[:1]),
            entry.serial,
        )

    def effect(self, findings: list[Finding], entry: TapedScore) -> Effect:
        self._budget.require()
        score, *others = self._reader.with_other_folds(entry)
        reported = self._reproduced(score)
        baseline = findings[0].code == "LG401"
        changes: list[ScoreChange] = []
        if baseline:
            honest = Estimate(score.measure, [_always_common(it) for it in reported.groups])
        elif (plan := self._plan(findings, score)).choice:
            reported, honest = self._chosen_apart(plan.choice, findings, score, reported)
        else:
            fitted = self._fitted(score, plan.mends)
            honest = _estimate(score, fitted, plan)
            if not (plan.use_scores or plan.unswap):
                changes = self._other_metrics(score, others, fitted)
        before, after = reported.value, honest.value
        if not isfinite(after):
            raise Unmeasurable("the metric is not defined on the rows of the replay")
        trial = score.trials[0]
        entities = self._replayer.context(trial, np.append(trial.train, trial.test), "entities")
        scale = max(abs(before), abs(after), 0 if reported.measure.is_error else 1) or 1
        return Effect(
            reported.measure.name,
            before,
            after,
            estimates.interval(reported, honest, entities, self._budget),
            score.predictions[0].train.name,
            mending.METHODS[findings[0].code],
            abs(before - after) / scale,
            baseline,
            tuple(changes),
        )

    def _plan(self, findings: list[Finding], score: ReportedScore) -> ReplayPlan:
        plan = mending.plan(findings, score, self._replayer)
        mending.require_plain_split(plan.mends, score, self._replayer, self._log)
        return plan

    def _fitted(self, score: ReportedScore, mends: Mends) -> list[list[FittedModel]]:
        if mends != Mends():
            return self._replayer.fit(score, mends)
        if score.subject not in self._as_run:
            self._as_run[score.subject] = self._replayer.fit(score, mends)
        return self._as_run[score.subject]

    def _reproduced(self, score: ReportedScore) -> Estimate:
        """The replay with every fault left in, which must give what the program got."""
        again = _estimate(score, self._fitted(score, Mends()), ReplayPlan())
        if not _same(again.value, score.value):
            raise Unmeasurable(
                f"a replay with the fault left in gives {again.value:.4g} for "
                f"{score.measure.name}, not the reported {score.value:.4g}, "
                "so the run was not understood"
            )
        return again

    def _other_metrics(
        self, score: ReportedScore, others: list[ReportedScore], fitted: list[list[FittedModel]]
    ) -> list[ScoreChange]:
        last = score.predictions[-1]
        changes: dict[str, ScoreChange] = {}
        for entry in self._reader.entries[::-1]:
            theirs = entry.events[0].predictions[-1]
            if entry is not score.entry and theirs.train is last.train and theirs.rows == last.rows:
                with suppress(Unmeasurable):
                    others = others + self._reader.with_other_folds(entry)
        for other in others:
            if other.subject == score.subject and other.measure.name != score.measure.name:
                with suppress(Unmeasurable, ValueError):
                    self._reproduced(other)
                    honest = _estimate(other, fitted, ReplayPlan()).value
                    name = other.measure.name
                    changes.setdefault(name, ScoreChange(name, other.value, honest))
        return [change for change in changes.values() if isfinite(change.honest)]

    def _chosen_apart(
        self, choice: Step, findings: list[Finding], score: ReportedScore, reported: Estimate
    ) -> tuple[Estimate, Estimate]:
        """Make the choice again among the program's own candidates, on rows that are not scored."""
        rest = [it for it in findings if it.code not in ("LG205", "LG206")]
        entries = [
            entry
            for entry in self._reader.entries[::-1]
            if entry.site == choice.site
            and entry.serial < score.entry.serial
            and entry.events[0].predictions[-1].rows.overlaps(score.predictions[-1].rows)
        ]
        tried = [self._reader.read(entry)[0] for entry in entries]
        rows = _rows_of(score)
        tried = [it for it in tried if np.array_equal(_rows_of(it), rows)]
        if not tried or (len(score.trials) > len(tried[0].trials)):
            raise Unmeasurable("the candidates were not all scored on the rows of this score")
        if tried[-1].entry.function and tried[-1].entry.function.__name__ in _CURVES:
            merit = estimates.merit_behind(tried[-1].given[0], score.given[0].output)
            (curve,) = self._candidate(tried[-1], rest)
            return reported, Estimate(score.measure, estimates.best_threshold(curve, merit))
        measure = tried[0].measure
        winner = max(tried, key=lambda it: measure.better * it.value)
        if measure.name == score.measure.name and not _same(winner.value, score.value):
            raise Unmeasurable("the best of the candidates does not give the reported score")
        if measure.name != score.measure.name:  # only the metric of the choice is known of them all
            reported = Estimate(measure, self._candidate(winner, []))
        if len(tried) > len(rows) / 2:  # half of so few rows would pick at random
            winner = max(tried, key=lambda it: measure.better * self._validated(it, rest))
            self._reproduced(winner)
            return reported, Estimate(measure, self._candidate(winner, rest))
        candidates = [self._candidate(it, rest) for it in tried]
        return reported, Estimate(measure, estimates.best_of(candidates, measure, self._budget))

    def _validated(self, score: ReportedScore, findings: list[Finding]) -> float:
        plan = self._plan(findings, score)
        plan.mends.validate = True
        return _estimate(score, self._fitted(score, plan.mends), plan).value

    def _candidate(self, score: ReportedScore, findings: list[Finding]) -> list[ScoredRows]:
        if findings:
            plan = self._plan(findings, score)
            return _estimate(score, self._fitted(score, plan.mends), plan).groups
        if score.given:
            return score.given
        groups = self._reproduced(score).groups
        del self._as_run[score.subject]  # hundreds of candidates would fill the memory
        return groups


def _estimate(score: ReportedScore, fitted: list[list[FittedModel]], plan: ReplayPlan) -> Estimate:
    measure = score.measure
    if plan.unswap or plan.use_scores:
        measure = measure._replace(swapped=False)
    response = SCORES if plan.use_scores else score.response
    return Estimate(measure, scored(fitted, response, pooled=score.pooled))


def _always_common(rows: ScoredRows) -> ScoredRows:
    classes, counts = np.unique(rows.truth, return_counts=True)
    return rows._replace(output=np.repeat(classes[[counts.argmax()]], len(rows.ids)))


def _rows_of(score: ReportedScore) -> Array:
    return np.concatenate([trial.test for trial in score.trials])


def _same(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=_TOLERANCE, abs_tol=1e-12)
