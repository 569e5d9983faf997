"""What the analyzer and the runtime checker say about the cells, as one account."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from leakguard.config.lookup import Configuration
from leakguard.frontends.api import Session
from leakguard.frontends.ipython.history import CellHistory
from leakguard.frontends.ipython.places import with_spans
from leakguard.model.findings import Caveat, Finding, Span, Trail, position
from leakguard.project.execution.jobs import identity
from leakguard.project.session import Checked, CheckRequest
from leakguard.project.suppressions import Suppressions
from leakguard.runtime.events.recording import judge
from leakguard.runtime.instrument import hooks
from leakguard.runtime.interactive import InteractiveAudit
from leakguard.runtime.tracing import traced

# The checkers may put one step under different ones of these.
_PREPROCESSING = frozenset({"LG101", "LG102", "LG107"})


class Review(NamedTuple):
    findings: Sequence[Finding] = ()
    evaluations: Sequence[Trail] = ()  # one counts as followed if either checker followed it
    gaps: Sequence[Caveat] = ()
    notes: Sequence[str] = ()
    failures: Sequence[str] = ()  # what was not checked, by a fault of ours


class Reviewer:
    """Every span that it gives for a cell is one of the history's notebook."""

    def __init__(self, history: CellHistory, audit: InteractiveAudit) -> None:
        self._history, self._audit = history, audit
        self._session = Session()
        self._session.keep_caches_in_memory()  # nothing is written beside the notebook
        self._reviewed: set[object] = set()

    def close(self) -> None:
        self._session.close()

    def warm_up(self) -> None:
        self._session.warm_up()

    def has_seen_nothing_new(self) -> bool:
        """Whether the last review covered the runtime checker's findings, models and rows."""
        with hooks.unwatched():
            return self._observed(self._judged()) <= self._reviewed

    def review(self, *, measure: bool = False) -> Review:
        path, recording = self._history.path, self._audit.recording
        configuration = self._audit.configuration
        unsaved = {path: self._history.notebook()}
        suppressions = Suppressions(configuration, unsaved)
        with hooks.unwatched():
            watched = self._judged()
            observed, self._reviewed = self._observed(watched), set()
            trails = list(map(self._trail, traced([recording], configuration).evaluations))
        watched = [it for it in watched if suppressions.apply([self._placed(it)])]
        if measure:
            watched = self._audit.with_effects(watched)
        findings, notes, failures = list(map(self._placed, watched)), list(recording.notes), []
        try:
            checked = self._analyse(configuration, unsaved)
        except Exception as error:  # the other checker's findings still count
            failures.append(f"The code of the cells was not analysed: {error}")
        else:
            self._reviewed = observed
            findings = self._merged(checked, findings)
            # A model that the runtime checker never saw fitted may be plain in the code.
            scores = [it.span for each in checked.audits if each.followed for it in each.scores]
            trails = [it for it in trails if not any(_meet(it.statement, at) for at in scores)]
            trails += [it for it in checked.evaluations if self._is_live(it.statement)]
            notes += checked.notes + checked.warnings
        if measure:
            reason = "the runtime checker did not see it, so there is no run to replay"
            findings = [
                it if it.effect or it.unmeasured else it._replace(unmeasured=reason)
                for it in findings
            ]
        evaluations = _best_followed(trails)
        gaps = dict.fromkeys(gap for trail in evaluations for gap in trail.gaps)
        open_gaps = [gap for gap in gaps if not suppressions.accepts_gap(gap.span)]
        return Review(sorted(findings, key=position), evaluations, open_gaps, notes, failures)

    def _judged(self) -> list[Finding]:
        return judge([self._audit.recording], self._audit.settings.codes, finished=True)

    def _observed(self, findings: list[Finding]) -> set[object]:
        log = self._audit.recording.log
        return {
            *((it.code, it.statement) for it in findings),
            *((it.train, it.rows, it.lineage) for score in log.scores for it in score.predictions),
            *(it.site for it in log.scores if not it.predictions and not it.internal),
            *(it.site for it in log.gaps),
        }

    def _analyse(self, configuration: Configuration, unsaved: dict[str, str]) -> Checked:
        request = CheckRequest(list(unsaved), configuration, overrides=unsaved, audit=True)
        return self._session.run(request)

    def _merged(self, checked: Checked, watched: list[Finding]) -> list[Finding]:
        """The analyzer names the statement at fault, where the numbers show only the model."""
        # `--fix` cannot reach a kernel, and a comment may be meant for a cell yet to be run.
        found = [
            it._replace(fix=None)
            for it in checked.findings
            if it.code not in ("LG002", "LG003") and self._stands(it)
        ]
        accepted = checked.accepted + [it for audit in checked.audits for it in audit.accepted]
        fits = [(it, each) for each in checked.audits for it in each.findings + each.accepted]
        seen_by_both = {identity(it) for it in found if any(_same(it, other) for other in watched)}

        def twins_of(finding: Finding) -> Iterator[Finding]:
            yield from (it for it in found + accepted if _same(it, finding))
            at_fit = {identity(it) for it, each in fits if _meet(each.statement, finding.statement)}
            yield from (
                it for it in found + accepted if _same_rule(it, finding) and identity(it) in at_fit
            )
            # One checker blames a call, and the other a line of the function that it calls.
            trained = [label.span for label in finding.trace if label.role == "train"]
            same_fit = {identity(it) for it, each in fits for at in trained if _meet(each.span, at)}
            unpaired = same_fit - seen_by_both
            yield from (it for it in found if it.code == finding.code and identity(it) in unpaired)

        others = []
        for finding in watched:
            twin = next(twins_of(finding), None)
            if twin is None:
                others.append(finding)
            elif twin in found:
                found[found.index(twin)] = _combined(twin, finding)
                seen_by_both.add(identity(twin))
        return found + others

    def _stands(self, finding: Finding) -> bool:
        """A replaced run's statement counts only while a score depends on it."""
        scores = [it.span for it in finding.trace if it.role == "score"]
        fits = [it.span for it in finding.trace if it.role == "train"]
        if scores:
            return any(map(self._is_live, scores))
        return all(map(self._is_live, [finding.statement, *fits]))

    def _is_live(self, span: Span) -> bool:
        run = self._history.run_at(span)
        return not (run and run.replaced)

    def _span(self, span: Span) -> Span:
        run = self._history.run_at(span)
        return span._replace(filename=self._history.path, cell=run.index) if run else span

    def _placed(self, finding: Finding) -> Finding:
        return with_spans(finding, self._span)

    def _trail(self, trail: Trail) -> Trail:
        gaps = tuple(gap._replace(span=self._span(gap.span)) for gap in trail.gaps)
        return trail._replace(statement=self._span(trail.statement), gaps=gaps)


def _same_rule(one: Finding, other: Finding) -> bool:
    return one.code == other.code or {one.code, other.code} <= _PREPROCESSING


def _same(one: Finding, other: Finding) -> bool:
    return _same_rule(one, other) and _meet(one.statement, other.statement)


def _meet(one: Span, other: Span) -> bool:
    return one[:2] == other[:2] and one.row <= other.end_row and other.row <= one.end_row


def _combined(analysed: Finding, watched: Finding) -> Finding:
    return analysed._replace(
        severity=min(analysed.severity, watched.severity),  # the data settles what a name suggests
        evidence=watched.evidence or analysed.evidence,
        effect=analysed.effect or watched.effect,
        unmeasured="" if analysed.effect else watched.unmeasured,
    )


def _best_followed(trails: Iterable[Trail]) -> list[Trail]:
    """The checkers name a model differently, so one evaluation is kept for each statement."""
    best: dict[object, Trail] = {}
    for trail in trails:
        key = trail.statement[:3]
        if key not in best or trail.followed or not best[key].followed:
            best[key] = trail
    return list(best.values())
