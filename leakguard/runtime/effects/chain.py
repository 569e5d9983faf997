"""Trace a model's inputs back through the tape, by their values, to columns that no step made."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leakguard.model.events import Step, Use
from leakguard.runtime.effects import hand_columns, hand_rows
from leakguard.runtime.effects.columns import (
    NamedValues,
    Variable,
    columns_of,
    covers,
    digest,
    flat,
    is_constant,
)
from leakguard.runtime.effects.evaluations import Trial
from leakguard.runtime.effects.frontier import Frontier, layout_of
from leakguard.runtime.effects.stages import SamplerStage, TableLayout, TransformStage
from leakguard.runtime.effects.tape import Playback, TapedOutput, TapedResampling
from leakguard.runtime.fingerprints.rows import UNKNOWN


class Chain(NamedTuple):
    raw: Frontier
    stages: list[TransformStage | SamplerStage]  # in the order in which they run
    inputs: TableLayout  # of the model
    bypassing: set[Step]  # they also reach the model in a column that was changed by hand

    def explains(self, step: Step) -> bool:
        return step not in self.bypassing and any(step in stage.steps for stage in self.stages)


def trace(trial: Trial, steps: list[Step], playback: Playback) -> Chain:
    """`steps` are those that the recorder found behind the model."""
    parts = [table.ids for table in trial.tables]
    inputs = layout_of(trial.tables, parts)
    frontier = Frontier(list(inputs.variables), parts, trial.labels)
    tracer = _Tracer(frontier, steps, playback, trial.fit.serial)
    stages: list[TransformStage | SamplerStage] = []
    while stage := tracer.previous():
        stages.append(stage)
    stages += hand_columns.recomputed(frontier, tracer.unexplained, playback)
    table = trial.tables[0].table
    untraced = [
        lineage
        for lineage, at in zip(table.columns, table.fingerprints.positions, strict=True)
        if table.fingerprints.width == len(inputs.variables)
        and inputs.variables[at] in frontier.variables
        and not is_constant(inputs.variables[at].column.values)
    ]
    bypassing = {use.step for lineage in untraced for use in lineage if isinstance(use, Use)}
    return Chain(frontier, stages[::-1], inputs, bypassing)


class _Tracer:
    def __init__(
        self, frontier: Frontier, steps: list[Step], playback: Playback, before: int
    ) -> None:
        self._frontier, self._playback, self._before = frontier, playback, before
        self.unexplained = list(steps)
        self._transforms = [
            it for it in playback.latest_first(TapedOutput) if it.method.endswith("transform")
        ]
        sites = [step.site for step in steps]
        self._samplers = [it for it in playback.latest_first(TapedResampling) if it.site in sites]

    def previous(self) -> TransformStage | SamplerStage | None:
        if picked := hand_columns.selection(self._frontier, self.unexplained, self._playback):
            return self._accept(picked)
        earlier = [call for call in self._transforms if call.serial < self._before]
        calls: list[TapedOutput | TapedResampling] = [*earlier, *self._samplers]
        for call in sorted(calls, key=lambda it: -it.serial):
            found = self._transform(call) if isinstance(call, TapedOutput) else self._sampler(call)
            if found:
                return self._accept(found)
        copies = hand_rows.resampling(self._frontier, self.unexplained, self._playback)
        return copies and self._accept(copies)

    def _accept(self, stage: TransformStage | SamplerStage) -> TransformStage | SamplerStage:
        self.unexplained = [step for step in self.unexplained if step not in stage.steps]
        return stage

    def _steps_at(self, *sites: object) -> list[Step]:
        return [step for step in self.unexplained if step.site in sites]

    def _transform(self, call: TapedOutput) -> TransformStage | None:
        frontier = self._frontier
        outputs = self._outputs_of(call, 0)
        if not self._is_used(call, outputs):
            return None
        calls = [call]
        for part in range(1, len(frontier.parts)):
            kind = type(call.fit.estimator)
            alike = [it for it in self._transforms if type(it.fit.estimator) is kind]
            alike.sort(key=lambda it: it.fit is not call.fit)
            twin = next((it for it in alike if self._gives(it, part, outputs)), None)
            if twin is None:
                return None
            calls.append(twin)
        inputs = layout_of([it.features for it in calls], frontier.parts)
        frontier.replace(outputs, inputs.variables)
        self._before = call.serial
        fit, steps = call.fit, self._steps_at(*(it.fit.site for it in calls))
        return TransformStage(
            fit.estimator, inputs, outputs, fit.features.ids, steps, fit.random, tuple(calls)
        )

    def _outputs_of(self, call: TapedOutput, part: int) -> list[Variable | None]:
        ids = self._frontier.parts[part]
        if not covers(call.features.ids, ids):
            return []
        return self._frontier.find(columns_of(call.output), call.features.ids, ids)

    def _gives(self, call: TapedOutput, part: int, outputs: list[Variable | None]) -> bool:
        ids = self._frontier.parts[part]
        if not covers(call.features.ids, ids):
            return False
        columns = columns_of(call.output)
        return len(columns) == len(outputs) and all(
            digest(Variable(call.features.ids, column).at(ids).values)
            == digest(variable.at(ids).values)
            for column, variable in zip(columns, outputs, strict=True)
            if variable and covers(variable.ids, ids)
        )

    def _is_used(self, call: TapedOutput, outputs: list[Variable | None]) -> bool:
        """Columns that a step passed on as they were may have reached the model another way."""
        found = {it for it in outputs if it and not is_constant(it.column.values)}
        if not found:
            return False
        given = self._frontier.find(
            call.features.columns, call.features.ids, self._frontier.parts[0]
        )
        if found - set(given):
            return True
        bypassed = set(given) - {None, *outputs}
        return all(outputs) and not bypassed

    def _sampler(self, call: TapedResampling) -> SamplerStage | None:
        frontier, given, result = self._frontier, call.fit.features, call.result
        reached = [part for part in frontier.parts if covers(result.ids, part)]
        if not reached:
            return None
        outputs = frontier.find(result.columns, result.ids, np.concatenate(reached))
        if set(frontier.variables) - set(outputs):
            return None
        self._samplers.remove(call)
        labels = Variable(given.ids, NamedValues(None, flat(call.fit.labels)))
        inputs = layout_of([given], [given.ids])
        hand_rows.step_back(frontier, reached, inputs.variables, outputs, labels)
        kept = np.where(np.isin(given.ids, result.ids), given.ids, UNKNOWN)
        made = Variable(result.ids, NamedValues(None, flat(call.labels)))
        steps = self._steps_at(call.site)
        return SamplerStage(
            call.fit.estimator, inputs, outputs, labels, made, kept, steps, call.fit.random
        )
