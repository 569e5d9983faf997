"""Takes one project through its plan, with the cache before the pool."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from leakguard.config.settings import Settings
from leakguard.model.findings import Finding
from leakguard.project.cache import Cache
from leakguard.project.jobs import Job, Task, Verdict, verdict_from_json
from leakguard.project.plan import Plan
from leakguard.project.survey import Survey
from leakguard.project.workers import Pool
from leakguard.syntax.disk import Disk

_LONG_READ = 8_000_000  # bytes, which take about as long to skim as libcst takes to import
_TASK_OVERHEAD = 1_000  # characters of code that cost as much as starting a program


class Scope(NamedTuple):
    """What a run covers of one project."""

    root: str
    settings: Settings
    cache: Cache
    files: set[str]  # every file of the project
    given: set[str]  # those that were asked for
    problems: list[Finding]  # folders that could not be read
    notes: list[str]


class Result(NamedTuple):
    findings: list[Finding]
    files: list[str]
    suppressing: list[str]  # the files whose text may hold a suppression
    notes: list[str]
    failures: list[str]  # tracebacks of internal errors, each also an LG001 finding


class ProjectRun:
    def __init__(
        self,
        scope: Scope,
        overrides: Mapping[str, str | bytes],
        pool: Pool,
        skip: bool,
        report: Callable[[Result], None],
    ) -> None:
        self._scope = scope
        self._overrides = overrides
        self._pool = pool
        self._report = report
        self._survey = Survey(scope.root, scope.settings, Disk(overrides), scope.cache)
        self._plan = Plan(self._survey, scope.files, scope.given, skip)
        self._steps = self._plan.findings()
        self._verdicts: dict[Job, Verdict | None] = {}  # of the current step
        self._awaited = 0
        self._failures: list[str] = []

    def start(self) -> None:
        if self._survey.unread_size(self._scope.files) > _LONG_READ:
            self._pool.warm_up()
        self._advance(None)
        self._pool.poll()
        self._suppressing()  # now, while the workers are busy

    def _suppressing(self) -> list[str]:
        return sorted(path for path in self._scope.given if self._survey.fact(path, "may_suppress"))

    def _advance(self, verdicts: list[Verdict] | None) -> None:
        while True:
            try:
                jobs = next(self._steps) if verdicts is None else self._steps.send(verdicts)
            except StopIteration as end:
                self._finish(end.value)
                return
            self._verdicts = {job: self._recall(job) for job in jobs}
            missing = [job for job, verdict in self._verdicts.items() if verdict is None]
            if missing:
                break
            verdicts = self._gathered()
        self._awaited = len(missing)
        root, settings = self._scope.root, self._scope.settings
        for job in missing:
            size = sum(self._survey.fact(entry, "size") for entry in job.entries)
            task = Task(root, settings, self._overrides, job, size + _TASK_OVERHEAD)
            self._pool.submit(task, partial(self._receive, job))

    def _gathered(self) -> list[Verdict]:
        return [verdict for verdict in self._verdicts.values() if verdict is not None]

    def _receive(self, job: Job, verdict: Verdict) -> None:
        if verdict.failure:
            self._failures.append(verdict.failure)
        elif verdict.finished:
            self._scope.cache.put("jobs", _key(job), [list(job.called_elsewhere), verdict])
        self._verdicts[job] = verdict
        self._awaited -= 1
        if not self._awaited:
            self._advance(self._gathered())

    def _recall(self, job: Job) -> Verdict | None:
        known = self._scope.cache.get("jobs", _key(job))
        if known is None or tuple(known[0]) != job.called_elsewhere:
            return None
        verdict = verdict_from_json(known[1])
        unchanged = all(self._survey.answer(asked) == answer for asked, answer in verdict.asked)
        return verdict if unchanged else None

    def _finish(self, findings: list[Finding]) -> None:
        scope = self._scope
        given = sorted(scope.given)
        findings = [f for f in (*scope.problems, *findings) if f.code in scope.settings.codes]
        suppressing = self._suppressing()
        notes = [*scope.notes, *self._plan.notes()]
        if not self._overrides:
            scope.cache.save()
        self._report(Result(findings, given, suppressing, notes, self._failures))


def _key(job: Job) -> str:
    return "\0\0".join("\0".join(paths) for paths in (job.entries, job.emptied, job.altered))
