"""Running entry files, and then the functions that nothing calls."""

from __future__ import annotations

import os
from collections.abc import Container, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from leakguard.interpreter.dispatch import dispatcher_for
from leakguard.interpreter.domain.file_refs import FileRef
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.recording import Evaluations
from leakguard.interpreter.domain.rows import forget_rows
from leakguard.interpreter.domain.state import BUDGET, PastLimitError, Place
from leakguard.interpreter.domain.values import Machine, Scope
from leakguard.interpreter.exploration import Exploration
from leakguard.interpreter.machine import Interpreter
from leakguard.interpreter.python.effort import Effort
from leakguard.interpreter.python.leads import Leads
from leakguard.interpreter.spec import LibrarySpec
from leakguard.interpreter.triggers import vocabulary_of
from leakguard.interpreter.uncalled import Uncalled, run_to_end
from leakguard.model.events import Log

if TYPE_CHECKING:
    from leakguard.model.findings import Span
    from leakguard.syntax.modules import Project


_TEST_FOLDERS = frozenset({"tests", "testing"})


class ProgramRun(NamedTuple):
    logs: list[Log]
    called: frozenset[str]
    reads: frozenset[FileRef]
    writes: frozenset[FileRef]
    problems: list[tuple[Span, str]]
    recordings: list[Evaluations]  # of the run that wrote each log


class _Pass(NamedTuple):
    machine: Machine
    logs: list[tuple[str, Log]]  # each with the key of its uncalled definition, if it has one
    steps: int

    def logs_without(self, called: Container[str]) -> list[tuple[str, Log]]:
        return [(key, log) for key, log in self.logs if key not in called]


def run_program(
    specs: tuple[LibrarySpec, ...],
    project: Project,
    entries: Sequence[str],
    called_elsewhere: frozenset[str],
) -> ProgramRun:
    """Where several entries write a file that another reads, each is followed in turn."""
    forget_rows()
    problems: dict[Span, str] = {}
    explore = partial(_explore, specs, project, entries, called_elsewhere, problems)
    runs = explore("")
    for writer in sorted({it for run in runs for it in run.machine.files.passed_over}):
        runs += [] if problems else explore(writer)
    return _combined(runs, problems)


def _explore(
    specs: tuple[LibrarySpec, ...],
    project: Project,
    entries: Sequence[str],
    called_elsewhere: frozenset[str],
    problems: dict[Span, str],
    preferred_writer: str,
) -> list[_Pass]:
    """A program is run again with its helpers if it turns out to evaluate something. Where the
    arms of a branch cannot be merged, further runs follow the other arms."""
    runs: list[_Pass] = []
    exploration = Exploration(entries)
    thorough, evaluates = len(entries) > 1, False
    while True:
        m = Interpreter(project, dispatcher_for(specs), exploration.plan)
        m.files.preferred_writer = preferred_writer
        effort = Effort(m, vocabulary_of(specs), thorough=thorough)
        run = _run_entries(m, effort.leads, entries, called_elsewhere, problems)
        found = [log for _, log in run.logs_without(m.called)]
        evaluates |= any(log.splits or log.predictions or log.scores for log in found)
        if effort.left_out_helpers and (evaluates or _writes_rows(m) or _prepares(m, found)):
            thorough = True
            problems.clear()
            continue
        if evaluates and not problems and exploration.keeps_more_apart(m.paths, run.steps):
            continue
        runs.append(run)
        # An arm that an earlier condition ruled out may be the one that evaluates.
        if problems or not (evaluates or exploration.has_ruled_out_code(m.paths, run.steps)):
            break
        if not exploration.goes_on(m.paths, run.steps):
            for site in exploration.unexplored() if evaluates else ():
                assert isinstance(site, Place)
                m.gap("this branch has more arms than can be followed", site, evaluates=True)
            break
    return runs


def _combined(runs: list[_Pass], problems: dict[Span, str]) -> ProgramRun:
    machines = [run.machine for run in runs]
    called = frozenset(key for m in machines for key in m.called)
    logs = [
        (key, log.amended(), run.machine.recording)
        for run in runs
        for key, log in run.logs_without(called)
    ]
    for key, log, _ in logs if len(runs) > 1 else ():
        if any(_lacks_scores_of(log, other) for own, other, _ in logs if own == key):
            log.complete = False
    return ProgramRun(
        [log for _, log, _ in logs],
        called,
        frozenset(file for m in machines for file in m.files.unfed),
        frozenset(write.file for m in machines for write in m.files.written),
        list(problems.items()),
        [recording for _, _, recording in logs],
    )


def _lacks_scores_of(log: Log, other: Log) -> bool:
    """What a program never measures cannot be told from a run that passed some of it by."""
    sites, metrics = {it.site for it in log.scores}, {it.metric for it in log.scores}
    return sites < {it.site for it in other.scores} or any(
        it.metric not in metrics and it.site not in sites for it in other.scores
    )


def _writes_rows(m: Machine) -> bool:
    """Whether it may be a stage of another program."""
    return any(value.known_table() or value.all_marks() for value in m.files.contents())


def _prepares(m: Machine, logs: list[Log]) -> bool:
    """Whether the entry's own code learns from rows, which a call that was left out may split."""
    sites = (use.site for log in logs for use in log.applied)
    return any(isinstance(site, Place) and site.module.path == m.entry for site in sites)


def _run_entries(
    m: Machine,
    leads: Leads,
    entries: Sequence[str],
    called_elsewhere: frozenset[str],
    problems: dict[Span, str],
) -> _Pass:
    logs, steps = [("", m.log)], 0
    for entry in entries:
        module = m.project.module(entry)
        if module is None or not module.body:
            continue
        m.entry, m.budget = entry, BUDGET
        if not _TEST_FOLDERS.isdisjoint(os.path.relpath(entry, m.project.root).split(os.sep)):
            m.log.complete = False  # it checks that code runs, and the real evaluation is elsewhere
        scope = m.scope = Scope(module)
        m.modules, m.statement = {}, module.body[0]
        try:
            run_to_end(m, partial(m.run_module, scope, "__main__"))
            logs += Uncalled(m, leads, scope, called_elsewhere).logs()
        except PastLimitError as error:
            start = Place(module, module.body[0])
            problems[start.span()] = f"this program was not checked to its end: {error}"
            m.gap(str(error), start)
            m.log.complete = False
            m.control, m.repeats = NO_MARKS, 1
        steps += BUDGET - m.budget
    return _Pass(m, logs, steps)
