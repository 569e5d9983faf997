"""What one stretch of a program did: a whole run, or one test or fixture of a test suite."""

from __future__ import annotations

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar

from leakguard import rules
from leakguard.model.events import Log, Prediction, Score, Site, Split, Train
from leakguard.model.findings import Finding, position

if TYPE_CHECKING:
    from leakguard.runtime.choices import Sweep
    from leakguard.runtime.resampling import Draw, Resampling
    from leakguard.runtime.scoring import Answer
    from leakguard.runtime.selections import Selection
    from leakguard.runtime.tables import Table

_Event = TypeVar("_Event", Split, Train, Prediction, Score)
_RECENT = 64
_MAX_EVENTS = 600  # past this, the repeats of each statement are judged and let go
_KEPT_AT_EACH_END = 12


@dataclass(eq=False)
class Journal:
    log: Log = field(default_factory=Log)
    fits: int = 0
    scorings: int = 0
    gaps: dict[Site, str] = field(default_factory=dict)  # where the checker itself failed
    notes: dict[str, None] = field(default_factory=dict)  # what it could check only in part
    settled: dict[tuple[str, object], Finding] = field(default_factory=dict)
    kept: int = 0  # the events that the last trimming left
    tables: list[Table] = field(default_factory=list)
    answers: deque[Answer] = field(default_factory=lambda: deque(maxlen=_RECENT))
    draws: deque[Draw] = field(default_factory=lambda: deque(maxlen=8))
    resamplings: deque[Resampling] = field(default_factory=lambda: deque(maxlen=_RECENT))
    selections: deque[Selection] = field(default_factory=lambda: deque(maxlen=8))
    sweeps: dict[object, Sweep] = field(default_factory=dict)

    def release(self) -> None:
        """Let go of all that holds the program's data."""
        for held in (self.tables, self.answers, self.draws, self.selections):
            held.clear()

    def trim(self, codes: frozenset[str]) -> None:
        """Keep memory flat in a long loop, and lose none of its findings."""
        log = self.log
        if _length(log) < max(_MAX_EVENTS, 2 * self.kept):
            return
        for finding in rules.evaluate(log, codes):
            if not finding.provisional:
                self.settled.setdefault((finding.code, finding.statement), finding)
        trains = set(_ends(log.trains))
        scores = set(_ends(log.scores))
        trains.update(prediction.train for score in scores for prediction in score.predictions)
        # A model that stays keeps a score from each statement, lest it seem to lack one.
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


def judge(journals: Sequence[Journal], codes: frozenset[str], *, finished: bool) -> list[Finding]:
    """The findings of these journals, read as one program."""
    log = Log()
    for journal in journals:
        log.splits += journal.log.splits
        log.trains += journal.log.trains
        log.predictions += journal.log.predictions
        log.scores += journal.log.scores
    # A model may be scored long after its fit was let go, or in another test.
    log.trains = list(dict.fromkeys([*log.trains, *(found.train for found in log.predictions)]))
    gaps = {site: text for journal in journals for site, text in journal.gaps.items()}
    log.complete = finished and not gaps and not _may_score_by_hand(log)
    try:
        findings = rules.evaluate(log, codes)
    except Exception as error:  # a fault of ours must not end the user's program
        if os.environ.get("LEAKGUARD_DEBUG"):
            raise
        events: list[Score | Train | Split] = [*log.scores, *log.trains, *log.splits]
        findings, gaps[events[0].site] = [], f"the run was not checked: {error!r}"
    found = {(finding.code, finding.statement) for finding in findings}
    # A later test set may have made a settled LG101 or LG102 the milder LG107.
    found.update(
        (code, finding.statement)
        for finding in findings
        for code in ("LG101", "LG102")
        if finding.code == "LG107"
    )
    for journal in journals:
        findings += [finding for key, finding in journal.settled.items() if key not in found]
    if "LG001" in codes:
        findings += [_not_checked(site, text) for site, text in gaps.items()]
    return sorted(findings, key=position)


def _may_score_by_hand(log: Log) -> bool:
    """Whether held-out rows were predicted, and then reached no metric that is watched."""
    scored = {prediction.rows for score in log.scores for prediction in score.predictions}
    return any(
        (prediction.rows.count_shared(prediction.rows) or 0) >= 10
        and not prediction.rows.overlaps(prediction.train.rows)
        and not any(map(prediction.rows.overlaps, scored))
        for prediction in log.predictions
    )


def _not_checked(site: Site, text: str) -> Finding:
    rule = rules.load("LG001")
    remedy = "This is a fault in leakguard, not in your program. LEAKGUARD_DEBUG=1 shows where."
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
