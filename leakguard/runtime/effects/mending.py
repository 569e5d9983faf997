"""Which scores a finding bears on, and what a replay must change to mend it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leakguard.model.events import Guard, Kind, Log, Metric, Prediction, Site, Step, Trait
from leakguard.model.findings import Finding
from leakguard.runtime.detectors import inputs, label_leakage
from leakguard.runtime.effects.chain import Chain
from leakguard.runtime.effects.columns import Variable, agree, covers
from leakguard.runtime.effects.evaluations import ReportedScore
from leakguard.runtime.effects.limits import Unmeasurable
from leakguard.runtime.effects.replay import Mends, Replayer
from leakguard.runtime.effects.stages import SamplerStage
from leakguard.runtime.effects.tape import TapedFit, TapedScore
from leakguard.runtime.fingerprints.hashing import read, read_label
from leakguard.runtime.fingerprints.rows import UNKNOWN

_RESAMPLINGS = (Kind.OVERSAMPLING, Kind.UNDERSAMPLING)
_KINDS = {
    "LG101": (Kind.TRANSFORMER,),
    "LG102": (Kind.STATISTIC,),
    "LG103": (Kind.SELECTION,),
    "LG104": (Kind.TARGET_ENCODING,),
    "LG105": (Kind.TARGET_ENCODING,),
    "LG106": (Kind.TRANSFORMER, Kind.STATISTIC, Kind.SELECTION, Kind.TARGET_ENCODING),
    "LG107": (Kind.TRANSFORMER, Kind.STATISTIC),
    "LG203": (Kind.OVERSAMPLING,),
    "LG205": (Kind.CHOICE,),
    "LG206": (Kind.CHECKPOINT,),
    "LG403": _RESAMPLINGS,
}
METHODS = {
    **dict.fromkeys(("LG101", "LG103", "LG107"), "the step is fitted on the training rows alone"),
    "LG102": "the statistic is taken from the training rows alone",
    **dict.fromkeys(("LG104", "LG105"), "the encoding uses training labels alone, out of fold"),
    "LG106": "the held-out rows get the fit of the training rows",
    "LG201": "the latest rows are held out",
    "LG202": "whole entities are held out",
    **dict.fromkeys(("LG203", "LG403"), "no held-out row is resampled"),
    "LG204": "no row is both trained on and scored",
    **dict.fromkeys(("LG205", "LG206"), "other rows make the choice than are scored"),
    "LG208": "one copy of each row is kept",
    **dict.fromkeys(("LG301", "LG304"), "the model is fitted without the column"),
    "LG401": "the common class is always answered",
    "LG402": "the metric is given scores",
    "LG404": "the true labels are passed first",
}


@dataclass
class ReplayPlan:
    mends: Mends = field(default_factory=Mends)
    choice: Step | None = None  # to be made again, among the candidates that the program tried
    use_scores: bool = False
    unswap: bool = False


def bears_on(finding: Finding, entry: TapedScore, log: Log) -> bool:
    code, predictions = finding.code, entry.events[0].predictions
    if code == "LG401":  # it stands on the first accuracy, which may be a training score
        return entry.events[0].metric is Metric.ACCURACY
    if code in ("LG402", "LG404"):
        return _is_at(finding, entry.site)
    if code == "LG204":
        return any(_is_at(finding, it.train.site) and _is_seen(it) for it in predictions)
    if code in ("LG301", "LG304"):
        return any(_is_at(finding, it.train.site) for it in predictions)
    if code in ("LG201", "LG202", "LG208"):
        return any(
            it.rows.within(split.test) and it.train.rows.overlaps(split.train)
            for split in log.splits
            if _is_at(finding, split.site)
            for it in predictions
        ) or any(_is_at(finding, it.train.site) for it in predictions)
    if code == "LG206" and any(_stops_on_itself(finding, it) for it in predictions):
        return True
    return bool(_steps_of(finding, entry, predictions))


def plan(findings: Iterable[Finding], score: ReportedScore, replayer: Replayer) -> ReplayPlan:
    made, chains = ReplayPlan(), [replayer.chain(score, trial) for trial in score.trials]
    mends = made.mends
    for finding in findings:
        code, steps = finding.code, _steps_of(finding, score.entry, score.predictions)
        if code in ("LG201", "LG202"):
            mends.split_by = "times" if code == "LG201" else mends.split_by or "entities"
        elif code in ("LG301", "LG304"):
            for chain in chains:
                mends.blanked |= _giveaways(chain, code, replayer)
        elif code == "LG205" and Trait.SEARCH in steps[0].traits:
            mends.search, mends.drop_overlap = _search(steps[0], score, replayer), True
        elif code == "LG206" and any(_stops_on_itself(finding, it) for it in score.predictions):
            mends.stop_on_half = True
        elif code in ("LG205", "LG206"):
            made.choice = steps[0]
        else:
            _require_stages(steps, chains)
            mends.steps.update(steps)
        mends.drop_overlap |= code == "LG204"
        mends.drop_copies |= code == "LG208"
        made.use_scores |= code == "LG402"
        made.unswap |= code == "LG404"
    if mends.split_by:  # what was learned from the old training labels would reach the new test
        labelled = (Kind.SELECTION, Kind.TARGET_ENCODING, *_RESAMPLINGS)
        fits: list[Site] = [trial.fit.site for trial in score.trials]
        steps = [it for it in score.steps if it.kind in labelled]
        _require_stages([it for it in steps if not _is_inside(it, fits)], chains)
    return made


def require_plain_split(mends: Mends, score: ReportedScore, replayer: Replayer, log: Log) -> None:
    """Rows that a resampling dropped are dealt out at random, which only a random split allows."""
    trial = score.trials[0]
    for stage in replayer.chain(score, trial).stages:
        if (
            isinstance(stage, SamplerStage)
            and not mends.steps.isdisjoint(stage.steps)
            and stage.reaches(np.append(trial.train, trial.test))
            and np.mean(stage.delegates == UNKNOWN) > 0.1
            and any(
                split.guard & (Guard.TIME | Guard.ENTITY) and split.facts
                for split in log.splits
                if score.predictions[0].rows.within(split.test)
            )
        ):
            raise Unmeasurable("the rows that were dropped have no place in the program's split")


def _is_at(finding: Finding, site: Site) -> bool:
    return site.span()[:6] == finding.span[:6]


def _is_seen(prediction: Prediction) -> bool:
    return bool(prediction.rows.overlaps(prediction.train.rows))


def _is_inside(step: Step, fits: list[Site]) -> bool:
    """A step of the model's own pipeline is fitted again with it."""
    return type(step.site) is type(fits[0]) and step.site in fits


def _stops_on_itself(finding: Finding, prediction: Prediction) -> bool:
    train = prediction.train
    return _is_at(finding, train.site) and any(map(prediction.rows.overlaps, train.watched))


def _steps_of(finding: Finding, entry: TapedScore, predictions: Iterable[Prediction]) -> list[Step]:
    kinds = _KINDS.get(finding.code, ())
    found = {
        use.step
        for it in predictions
        for use in it.lineage | it.train.lineage | entry.events[0].lineage
        if use.step.kind in kinds
        and use.step.rows.overlaps(it.train.rows if finding.code == "LG105" else it.rows)
        and finding.statement in (use.step.site.statement(), use.site.statement())
    }
    return sorted(found, key=lambda step: step.serial)


def _require_stages(steps: list[Step], chains: list[Chain]) -> None:
    for step in steps:
        if not any(chain.explains(step) for chain in chains):
            raise Unmeasurable(f"{step.name} cannot be done again from what the run showed")


def _search(step: Step, score: ReportedScore, replayer: Replayer) -> TapedFit:
    trial = score.trials[0]
    given = [it.at(trial.train) for it in replayer.chain(score, trial).inputs.variables]
    for fit in replayer.playback.latest_first(TapedFit):
        if fit.site == step.site and covers(fit.features.ids, trial.train):
            columns = (Variable(fit.features.ids, it) for it in fit.features.columns)
            if agree([it.at(trial.train) for it in columns], given):
                return fit
    raise Unmeasurable(f"{step.name} was given other columns than the model that is scored")


def _giveaways(chain: Chain, code: str, replayer: Replayer) -> set[Variable]:
    """All raw columns that the rule's detector objects to, not only the first."""
    raw, declared = chain.raw, replayer.playback.state.settings.data
    ids = raw.parts[0]
    variables = {
        f"x{at}" if it.column.name is None else str(it.column.name): it
        for at, it in enumerate(raw.variables)
        if it.column.values.ndim == 1 and it.column.name not in declared.before_outcome
    }
    table = pd.DataFrame({name: it.at(ids).values for name, it in variables.items()})
    features, label = read(table, table.size), read_label(raw.labels.at(ids).values)
    found: list[str] = []
    names = list(variables)
    left = list(range(len(names)))
    if features and label and code == "LG304":
        evidence = inputs.find_giveaways(features, left, label, declared)
        found = [item.column for item in evidence if item.column]
    elif features and label:
        while clause := label_leakage.find(features, left, label):
            if not (name := next((it for it in names if clause.startswith(f"`{it}` ")), None)):
                raise Unmeasurable("several columns make up the label, and which to drop is open")
            found.append(name)
            left.remove(names.index(name))
    if not found:
        raise Unmeasurable("the column that gives the label away was not found again")
    return {variables[name] for name in found}
