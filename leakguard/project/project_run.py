"""Takes one project through its schedule, with the cache before the pool."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from leakguard.config.settings import Settings
from leakguard.model.findings import Finding, Trail
from leakguard.project.cache import UNSAVED, Cache
from leakguard.project.execution.jobs import (
    EvaluationAudit,
    Job,
    JobResult,
    RepairPlanner,
    Task,
    result_from_json,
)
from leakguard.project.execution.pool import Pool
from leakguard.project.scheduling.file_index import FileIndex
from leakguard.project.scheduling.scheduler import Scheduler
from leakguard.syntax.disk import Disk
from leakguard.syntax.document import is_notebook

_CODE_SUFFIXES = ("", ".py", ".pyi", ".pyw", ".ipynb")
_LONG_READ = 8_000_000  # bytes, which take about as long to skim as libcst takes to import
_TASK_OVERHEAD = 1_000  # characters of code that cost as much as starting a program


class ProjectTarget(NamedTuple):
    """What a run covers of one project."""

    root: str
    settings: Settings
    cache: Cache
    files: set[str]  # every file of the project
    given: set[str]  # those that were asked for
    named: set[str]  # of those, the ones that were asked for by their own name
    inputs: set[str]  # settings and data files that were asked for
    problems: list[Finding]  # folders that could not be read
    notes: list[str]
    warnings: list[str]


class ProjectResult(NamedTuple):
    findings: list[Finding]
    files: list[str]
    suppressing: list[str]  # the files whose text may hold a suppression
    notes: list[str]
    failures: list[str]  # tracebacks of internal errors, each also an LG001 finding
    evaluations: list[Trail]
    audits: list[EvaluationAudit]
    skipped: dict[str, str]  # files that hold nothing to check, each with the reason
    warnings: list[str]
    absent_columns: list[str]  # a warning for each declared column that this project lacks
    callers: list[str]


class ProjectRun:
    def __init__(
        self,
        target: ProjectTarget,
        overrides: Mapping[str, str | bytes],
        pool: Pool,
        planner: RepairPlanner,
        skip: bool,
        audit: bool,
        report: Callable[[ProjectResult], None],
    ) -> None:
        self._target = target
        self._overrides = overrides
        self._pool = pool
        self._planner = planner
        self._audit = audit
        self._report = report
        self._disk = Disk(overrides)
        self._index = FileIndex(target.root, target.settings, self._disk, target.cache)
        self._scheduler = Scheduler(self._index, target.files, target.given, target.inputs, skip)
        self._steps = self._scheduler.findings()
        self._results: dict[Job, JobResult | None] = {}  # of the current step
        self._awaited = 0
        self._failures: list[str] = []

    def start(self) -> None:
        if self._index.unread_size(self._target.files) > _LONG_READ:
            self._pool.warm_up()
        self._advance(None)
        self._pool.poll()
        self._suppressing()  # now, while the workers are busy

    def _suppressing(self) -> list[str]:
        return sorted(path for path in self._target.given if self._index.fact(path, "may_suppress"))

    def _advance(self, results: list[JobResult] | None) -> None:
        while True:
            try:
                jobs = next(self._steps) if results is None else self._steps.send(results)
            except StopIteration as end:
                self._finish(end.value)
                return
            self._results = {job: self._recall(job) for job in jobs}
            missing = [job for job, result in self._results.items() if result is None]
            if missing:
                break
            results = self._gathered()
        self._awaited = len(missing)
        root, settings = self._target.root, self._target.settings
        for job in missing:
            size = sum(self._index.fact(entry, "size") for entry in job.entries)
            size += _TASK_OVERHEAD
            task = Task(
                root,
                settings,
                self._overrides,
                job,
                size,
                self._planner,
                self._pool.check_number,
                self._audit,
                self._disk.already_read(filter(is_notebook, job.entries)),
            )
            self._pool.submit(task, partial(self._receive, job))

    def _gathered(self) -> list[JobResult]:
        return [result for result in self._results.values() if result is not None]

    def _receive(self, job: Job, result: JobResult) -> None:
        if result.failure:
            self._failures.append(result.failure)
        elif result.finished:
            is_saved = all(query[1] not in self._overrides for query, _ in result.queries)
            table = "jobs" if is_saved else UNSAVED
            stored = [list(job.called_elsewhere), result._replace(audits=())]
            self._target.cache.put(table, _key(job), stored)
        self._results[job] = result
        self._awaited -= 1
        if not self._awaited:
            self._advance(self._gathered())

    def _recall(self, job: Job) -> JobResult | None:
        for table in ("jobs", UNSAVED):
            known = self._target.cache.get(table, _key(job))
            if known is not None and tuple(known[0]) == job.called_elsewhere:
                result = result_from_json(known[1])
                if self._audit and result.evaluations:
                    return None
                if all(self._index.answer(query) == answer for query, answer in result.queries):
                    return result
        return None

    def _finish(self, findings: list[Finding]) -> None:
        target = self._target
        findings = [f for f in (*target.problems, *findings) if f.code in target.settings.codes]
        suppressing = self._suppressing()
        results = self._scheduler.results_for_given()
        notes = [*target.notes, *(note for result in results for note in result.notes)]
        trails, audits = self._scheduler.evaluations_for_given()
        skipped = self._skipped(results)
        files = sorted((target.given | target.inputs) - skipped.keys())
        unfinished = any(finding.code == "LG001" for finding in findings)
        absent = [] if unfinished else self._absent_columns(results)
        if not self._overrides:
            target.cache.save()
        self._report(
            ProjectResult(
                findings,
                files,
                suppressing,
                notes,
                self._failures,
                trails,
                audits,
                skipped,
                target.warnings,
                absent,
                self._scheduler.callers(),
            )
        )

    def _skipped(self, results: list[JobResult]) -> dict[str, str]:
        skipped = dict.fromkeys(self._scheduler.unused_inputs, "not used by any evaluation")
        for path in self._target.inputs - skipped.keys():
            if not _can_be_parsed(path):
                skipped[path] = "empty, or in a form that cannot be parsed"
        for path in self._target.given:
            if is_notebook(path) and not self._index.fact(path, "size"):
                reason = "empty, or not in Python"
            elif path in self._target.named and path in self._scheduler.unit_tests:
                reason = "unit tests, which the pytest plugin judges"
            elif not (_is_named_as_code(path) or any(path in it.modules() for it in results)):
                reason = "not a script or notebook"
            else:
                continue
            if not self._index.fact(path, "unreadable"):
                skipped[path] = reason
        return skipped

    def _absent_columns(self, results: list[JobResult]) -> list[str]:
        target, settings = self._target, self._target.settings
        if not any(settings.data) or target.given != target.files or settings.base != target.root:
            return []
        from leakguard.project.declared_columns import absent_columns

        return absent_columns(target.root, settings, results, Disk(self._overrides), target.cache)


def _can_be_parsed(path: str) -> bool:
    """If not, the programs that read it were checked without knowing its values."""
    from leakguard.libraries.settings.files import parse_settings

    suffix = path.lower().rpartition(".")[2].replace("yml", "yaml")
    is_settings = suffix in ("yaml", "toml", "json")
    return not is_settings or parse_settings(Disk().text(path), suffix) is not None


def _is_named_as_code(path: str) -> bool:
    """A command has no suffix."""
    return os.path.splitext(path)[1].lower() in _CODE_SUFFIXES


def _key(job: Job) -> str:
    return "\0\0".join("\0".join(paths) for paths in (job.entries, job.emptied, job.altered))
