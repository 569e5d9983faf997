"""Carries out tasks, in a worker or in the command's process, and never in a host's."""

from __future__ import annotations

from contextlib import suppress
from importlib import import_module

from leakguard import rules
from leakguard.config.settings import UsageError
from leakguard.interpreter.domain.recording import Evaluations
from leakguard.interpreter.program import run_program
from leakguard.libraries import specs
from leakguard.model.codes import DEFAULT
from leakguard.model.requests import Requests
from leakguard.project.execution.jobs import (
    JobResult,
    Task,
    distinct,
    failed,
    merge_trails,
    not_checked,
)
from leakguard.project.execution.stack import OutOfTime, run_deep
from leakguard.rules.study import Study
from leakguard.rules.trails import trails
from leakguard.syntax.disk import Disk
from leakguard.syntax.limits import CODE_A_SECOND, MAX_SECONDS, MAX_TIMED_ENTRIES
from leakguard.syntax.modules import Project

_SHORTAGES: dict[type, str] = {
    RecursionError: "is nested too deeply",
    MemoryError: "ran out of memory",
}


class Runner:
    """Keeps the last project's modules, since its next entry or check is likely to need them."""

    def __init__(self) -> None:
        self._project: Project | None = None
        self._check_number: int | None = None
        self.last_root: str | None = None

    def run(self, task: Task) -> JobResult:
        self.last_root = task.root
        programs = min(len(task.job.entries), MAX_TIMED_ENTRIES)
        seconds = MAX_SECONDS * programs + task.size // CODE_A_SECOND
        try:
            return run_deep(lambda: _analyse(self._project_for(task), task), seconds)
        except (OutOfTime, RecursionError, MemoryError) as error:
            self._project = None
            cause = _SHORTAGES.get(type(error), f"ran past the limit of {seconds} seconds")
            return failed(task.job, f"its analysis {cause}", "")._replace(failure=None)
        except UsageError as error:
            return failed(task.job, str(error), str(error))
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a panic in libcst is no `Exception`
            import traceback

            self._project = None
            cause = f"an internal error in leakguard ({type(error).__name__}: {error})"
            return failed(task.job, cause, "".join(traceback.format_exception(error, limit=-30)))

    def _project_for(self, task: Task) -> Project:
        if task.job.emptied or task.job.altered:
            from leakguard.project.execution.what_if import WhatIfProject

            return WhatIfProject(task)
        project = self._project
        if project is None or project.root != task.root:
            project = self._project = Project(task.root, task.settings, Disk(task.overrides))
        elif task.check_number != self._check_number:
            project.start_check(task.settings, Disk(task.overrides))
        self._check_number = task.check_number
        project.start_program()
        project.disk.adopt(task.notebooks)
        return project


def import_ahead() -> None:
    """Load what the first task would, while there is none."""
    from leakguard.syntax.lowering.libcst_internals import self_check

    with suppress(UsageError):  # the first task reports it
        self_check()
    for name in ("leakguard.syntax.lowering.parsing", "hashlib"):
        import_module(name)
    specs()
    for code in DEFAULT:
        rules.load(code)


def _analyse(project: Project, task: Task) -> JobResult:
    job = task.job
    outcome = run_program(specs(), project, job.entries, frozenset(job.called_elsewhere))
    codes = project.settings.codes - {"LG001", "LG002"}
    studies, findings = [], []
    asked: dict[Evaluations, Requests] = {}
    for log, recording in zip(outcome.logs, outcome.recordings, strict=True):
        if not log.empty:
            studies.append(Study(log))
            findings += rules.findings_in(studies[-1], codes, asked.setdefault(recording, {}))
    findings = distinct(findings)
    evaluations, audits = [], []
    if not (job.emptied or job.altered):
        evaluations = merge_trails(trail for study in studies for trail in trails(study))
        if task.audit:
            from leakguard.rules.audit import audit

            audits = [each for study in studies for each in audit(study.log, codes)]
        findings = task.planner(findings, asked, codes)
    for recording in outcome.recordings:
        recording.entries.clear()  # or the garbage collector would have to walk all its values
    result = JobResult(
        findings,
        sorted(outcome.called),
        sorted(tuple(file) for file in outcome.reads),
        sorted(tuple(file) for file in outcome.writes),
        list(project.queries.items()),
        project.notes,
        evaluations,
        audits,
    )
    unparsed = [found for path in sorted(result.modules()) for found in project.problems[path]]
    findings += [not_checked(span, message) for span, message in (*unparsed, *outcome.problems)]
    return result
