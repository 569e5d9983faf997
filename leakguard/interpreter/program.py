"""Running entry files, and then the functions that nothing calls."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from leakguard.interpreter.dispatch import dispatcher_for
from leakguard.interpreter.domain.file_refs import FileRef
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.recording import Evaluations
from leakguard.interpreter.domain.rows import forget_rows
from leakguard.interpreter.domain.state import BUDGET, PastLimitError, Place
from leakguard.interpreter.domain.values import Machine, Scope
from leakguard.interpreter.machine import Interpreter
from leakguard.interpreter.python.effort import Effort
from leakguard.interpreter.python.leads import Leads, Trigger
from leakguard.interpreter.spec import LibrarySpec
from leakguard.interpreter.triggers import is_triggered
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


def run_program(
    specs: tuple[LibrarySpec, ...],
    project: Project,
    entries: Sequence[str],
    called_elsewhere: frozenset[str],
) -> ProgramRun:
    """A program is run again with its helpers if it turns out to evaluate something. Where the
    arms of a branch cannot be merged, a further run follows the other arm."""
    forget_rows()
    logs: list[Log] = []
    problems: dict[Span, str] = {}
    machines: list[Interpreter] = []
    recordings: list[Evaluations] = []
    thorough = len(entries) > 1
    while len(machines) < 2:
        m = Interpreter(project, dispatcher_for(specs), reverse_arms=bool(machines))
        effort = Effort(m, _trigger_for(specs), thorough=thorough)
        found = _run_entries(m, effort.leads, entries, called_elsewhere, problems)
        evaluates = any(log.splits or log.predictions or log.scores for log in found)
        if effort.left_out_helpers and (evaluates or _writes_rows(m) or _prepares(m, found)):
            thorough = True
            problems.clear()
            continue
        machines.append(m)
        logs += [log.amended() for log in found]
        recordings += [m.recording] * len(found)
        if problems or not (m.arm_order_matters and evaluates):
            break
    return ProgramRun(
        logs,
        frozenset(key for m in machines for key in m.called),
        frozenset(file for m in machines for file in m.files.unfed),
        frozenset(file for m in machines for file, _ in m.files.written),
        list(problems.items()),
        recordings,
    )


def _writes_rows(m: Machine) -> bool:
    """Whether it may be a stage of another program."""
    return any(value.known_table() or value.all_marks() for value in m.files.contents())


def _prepares(m: Machine, logs: list[Log]) -> bool:
    """Whether the entry's own code learns from rows, which a call that was left out may split."""
    sites = (use.site for log in logs for use in log.applied)
    return any(isinstance(site, Place) and site.module.path == m.entry for site in sites)


@cache
def _trigger_for(specs: tuple[LibrarySpec, ...]) -> Trigger:
    return partial(is_triggered, specs)


def _run_entries(
    m: Machine,
    leads: Leads,
    entries: Sequence[str],
    called_elsewhere: frozenset[str],
    problems: dict[Span, str],
) -> list[Log]:
    logs = [m.log]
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
    return logs
