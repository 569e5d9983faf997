"""The events of a whole run, or of one test or fixture, and the findings in them."""

from __future__ import annotations

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from leakguard import rules
from leakguard.model.events import Log, Prediction, Score, Site, Split, Train
from leakguard.model.findings import Finding, position
from leakguard.runtime.events.coverage import REMEDY, RunStudy, unscored_predictions

if TYPE_CHECKING:  # these import numpy
    from leakguard.runtime.events.records import (
        ColumnRanking,
        ModelOutput,
        Resampling,
        RowSample,
        Sweep,
    )
    from leakguard.runtime.fingerprints.tables import TrackedTable

_Event = TypeVar("_Event", Split, Train, Prediction, Score)
_RECENT = 64
_MAX_EVENTS = 600  # past this, repeated events are evaluated and dropped
_KEPT_AT_EACH_END = 12
_FAULT_REMEDY = "This is a fault in leakguard, not in your program. LEAKGUARD_DEBUG=1 shows where."
_UNSUPPORTED_REMEDY = "Upgrade leakguard, or install an earlier scikit-learn."


@dataclass(eq=False)
class Recording:
    log: Log = field(default_factory=Log)
    fits: int = 0
    scorings: int = 0
    gaps: dict[Site, str] = field(default_factory=dict)  # where the checker itself failed
    unsupported: tuple[Site, str] | None = None  # the first call on an incompatible scikit-learn
    notes: dict[str, None] = field(default_factory=dict)  # what it could check only in part
    settled: dict[tuple[str, object], Finding] = field(default_factory=dict)
    kept: int = 0  # the events that the last trimming left
    tables: list[TrackedTable] = field(default_factory=list)
    outputs: deque[ModelOutput] = field(default_factory=lambda: deque(maxlen=_RECENT))
    draws: deque[RowSample] = field(default_factory=lambda: deque(maxlen=8))
    resamplings: deque[Resampling] = field(default_factory=lambda: deque(maxlen=_RECENT))
    selections: deque[ColumnRanking] = field(default_factory=lambda: deque(maxlen=8))
    sweeps: dict[object, Sweep] = field(default_factory=dict)

    def release(self) -> None:
        """Drop every reference to the program's data."""
        for held in (self.tables, self.outputs, self.draws, self.selections):
            held.clear()

    def trim(self, codes: frozenset[str]) -> None:
        """Keep memory flat in a long loop, and lose none of its findings."""
        log = self.log
        if _length(log) < max(_MAX_EVENTS, 2 * self.kept):
            return
        for finding in rules.evaluate(log, codes - {"LG003"}):
            if not finding.provisional:
                self.settled.setdefault((finding.code, finding.statement), finding)
        trains = set(_ends(log.trains))
        scores = set(_ends(log.scores))
        trains.update(prediction.train for score in scores for prediction in score.predictions)
        # Keep a score from each statement for every kept model, or it would seem unscored.
        scores.update(
            {
                (
                    score.site,
                    prediction.train,
                    prediction.rows.overlaps(prediction.train.rows),
                ): score
                for score in log.scores
                for prediction in score.predictions
                if prediction.train in trains
            }.values()
        )
        predictions = {prediction for score in scores for prediction in score.predictions}
        predictions.update(_ends([p for p in log.predictions if p.train in trains]))
        splits = set(_ends(log.splits))
        splits.update(
            {
                (split.site, train): split
                for train in trains
                for split in log.splits
                if split.serial < train.serial and train.rows.within(split.train)
            }.values()
        )
        log.splits = [split for split in log.splits if split in splits]
        log.trains = [train for train in log.trains if train in trains]
        log.predictions = [found for found in log.predictions if found in predictions]
        log.scores = [score for score in log.scores if score in scores]
        self.kept = _length(log)


def joined_log(recordings: Sequence[Recording]) -> Log:
    log = Log()
    for recording in recordings:
        log.splits += recording.log.splits
        log.trains += recording.log.trains
        log.predictions += recording.log.predictions
        log.scores += recording.log.scores
        log.gaps += recording.log.gaps
    # A model may be scored long after its fit was trimmed, or in another test.
    log.trains = list(dict.fromkeys([*log.trains, *(found.train for found in log.predictions)]))
    return log


def study_of(recordings: Sequence[Recording], *, finished: bool) -> RunStudy:
    log = joined_log(recordings)
    checked = not any(recording.gaps or recording.unsupported for recording in recordings)
    log.complete = finished and checked and not any(unscored_predictions(log))
    return RunStudy(log)


def judge(
    recordings: Sequence[Recording], codes: frozenset[str], *, finished: bool
) -> list[Finding]:
    """The findings of these recordings, read as one program."""
    study = study_of(recordings, finished=finished)
    log = study.log
    gaps = {site: text for recording in recordings for site, text in recording.gaps.items()}
    unsupported = next((r.unsupported for r in recordings if r.unsupported), None)
    try:
        findings = [] if log.empty else rules.findings_in(study, codes)
    except Exception as error:  # a fault of ours must not end the user's program
        if os.environ.get("LEAKGUARD_DEBUG"):
            raise
        events: list[Score | Train | Split] = [*log.scores, *log.trains, *log.splits]
        findings, gaps[events[0].site] = [], f"the run was not checked: {error!r}"
    findings = [it._replace(remedy=REMEDY) if it.code == "LG003" else it for it in findings]
    found = {(finding.code, finding.statement) for finding in findings}
    # A later test set may have made a settled LG101 or LG102 the milder LG107.
    found.update(
        (code, finding.statement)
        for finding in findings
        for code in ("LG101", "LG102")
        if finding.code == "LG107"
    )
    for recording in recordings:
        findings += [finding for key, finding in recording.settled.items() if key not in found]
    if "LG001" in codes:
        findings += [_not_checked(site, text, _FAULT_REMEDY) for site, text in gaps.items()]
        if unsupported:
            findings.append(_not_checked(*unsupported, _UNSUPPORTED_REMEDY))
    return sorted(findings, key=position)


def _not_checked(site: Site, text: str, remedy: str) -> Finding:
    rule = rules.load("LG001")

    return Finding(
        rule.code, rule.name, rule.severity, text, site.span(), site.statement(), remedy=remedy
    )


def _length(log: Log) -> int:
    return len(log.splits) + len(log.trains) + len(log.predictions) + len(log.scores)


def _ends(events: Sequence[_Event]) -> Iterable[_Event]:
    """The first and last few events of each statement."""
    totals = Counter(event.site for event in events)
    seen: dict[object, int] = defaultdict(int)
    for event in events:
        seen[event.site] += 1
        if not _KEPT_AT_EACH_END < seen[event.site] <= totals[event.site] - _KEPT_AT_EACH_END:
            yield event
