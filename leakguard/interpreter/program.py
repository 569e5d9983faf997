"""Running entry files, and then the functions that nothing calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from leakguard.interpreter.dispatch import dispatcher_for
from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.file_refs import FileRef
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.rows import RowSet, side_named
from leakguard.interpreter.domain.state import BUDGET, PastLimitError, Place
from leakguard.interpreter.domain.values import Call, Machine, Scope, Value, is_none
from leakguard.interpreter.events.splitting import log_implicit_splits
from leakguard.interpreter.machine import Interpreter
from leakguard.interpreter.python.effort import Effort
from leakguard.interpreter.python.objects import Class, Function
from leakguard.interpreter.python.reach import Lead, Reach, Trigger
from leakguard.interpreter.python.unit_tests import tests_and_helpers
from leakguard.interpreter.spec import LibrarySpec
from leakguard.interpreter.triggers import is_triggered
from leakguard.model.events import Log

if TYPE_CHECKING:
    from leakguard.model.findings import Span
    from leakguard.syntax.modules import Project


class ProgramRun(NamedTuple):
    logs: list[Log]
    called: frozenset[str]
    reads: frozenset[FileRef]
    writes: frozenset[FileRef]
    problems: list[tuple[Span, str]]


def run_program(
    specs: tuple[LibrarySpec, ...],
    project: Project,
    entries: Sequence[str],
    called_elsewhere: frozenset[str],
) -> ProgramRun:
    """A program is run again with its helpers if it turns out to evaluate something. Where the
    arms of a branch cannot be merged, a further run follows the other arm."""
    logs: list[Log] = []
    problems: dict[Span, str] = {}
    machines: list[Interpreter] = []
    thorough = len(entries) > 1
    while len(machines) < 2:
        m = Interpreter(project, dispatcher_for(specs), reverse_arms=bool(machines))
        effort = Effort(m, _trigger_for(specs), thorough=thorough)
        found = _run_entries(m, effort.reach, entries, called_elsewhere, problems)
        evaluates = any(log.splits or log.predictions or log.scores or log.applied for log in found)
        if effort.left_out_helpers and (evaluates or m.files.handovers):
            thorough = True
            problems.clear()
            continue
        machines.append(m)
        logs += [log.amended() for log in found]
        if problems or not (m.arm_order_matters and evaluates):
            break
    return ProgramRun(
        logs,
        frozenset(key for m in machines for key in m.called),
        frozenset(file for m in machines for file in m.files.unfed),
        frozenset(file for m in machines for file, _ in m.files.written),
        list(problems.items()),
    )


@cache
def _trigger_for(specs: tuple[LibrarySpec, ...]) -> Trigger:
    return partial(is_triggered, specs)


def _run_entries(
    m: Machine,
    reach: Reach,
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
        scope = m.scope = Scope(module)
        m.modules, m.statement = {}, module.body[0]
        try:
            _run(m, partial(m.run_module, scope, "__main__"))
            logs += _run_uncalled(m, reach, scope, called_elsewhere)
        except PastLimitError as error:
            start = Place(module, module.body[0])
            problems[start.span()] = f"this program was not checked to its end: {error}"
            m.gap(str(error), start)
            m.log.complete = False
            m.control, m.repeats = NO_MARKS, 1
    return logs


def _run(m: Machine, work: Callable[[], object]) -> None:
    work()
    while m.deferred:
        m.deferred.pop(0)()
    log_implicit_splits(m)


def _run_uncalled(
    m: Machine, reach: Reach, scope: Scope, called_elsewhere: frozenset[str]
) -> Iterator[Log]:
    """Each gets a log of its own, unless it is a stage that writes or reads another's file."""
    main, imbalance = m.log, m.imbalance
    called = m.called
    results: list[tuple[str, Log]] = []
    for key, work in _uncalled(m, reach, scope, called_elsewhere):
        if key in called:
            continue
        m.log = log = _continuation(main)
        m.imbalance, m.called = [*imbalance], set()
        handovers = m.files.handovers
        m.journal.open()
        try:
            _run(m, work)
        finally:
            m.journal.undo()
            called |= m.called - {key}
            m.log, m.imbalance, m.called = main, imbalance, called
        if m.files.handovers != handovers and not scope.module.notebook:
            _catch_up(main, log)
        elif log.applied or (len(log.splits), len(log.trains), len(log.scores)) != (
            len(main.splits),
            len(main.trains),
            len(main.scores),
        ):
            results.append((key, log))
    return (log for key, log in results if key not in called)


def _uncalled(
    m: Machine, reach: Reach, scope: Scope, called_elsewhere: frozenset[str]
) -> Iterator[tuple[str, Callable[[], object]]]:
    """Callers tend to stand below what they call, so the last definition goes first."""
    tests = tests_and_helpers(scope)
    for value in reversed(list(scope.names.values())):
        if value in tests or not _is_worth_running(reach, scope, value):
            continue
        if isinstance(value, Function) and value.scope is scope:
            if value.key not in called_elsewhere:
                yield value.key, partial(_call_unseen, m, scope, value, value)
        elif isinstance(value, Class):
            methods = [f for f in value.functions() if f.scope is scope]
            if methods and not any(f.key in called_elsewhere for f in methods):
                yield methods[0].key, partial(_use_class, m, scope, value, methods)


def _is_worth_running(reach: Reach, scope: Scope, value: Value) -> bool:
    """Parameters such as `X_test` stand for a split, so they need no evaluation in sight."""
    functions = list(value.functions()) if isinstance(value, Class) else [value]
    own = [it for it in functions if isinstance(it, Function) and it.scope is scope]
    names = (parameter.name for function in own for parameter in function.node.parameters)
    return bool(own) and (any(map(side_named, names)) or reach.of(value) > Lead.NOTHING)


def _call_unseen(m: Machine, scope: Scope, function: Function, callee: Value) -> Value:
    m.scope, m.statement = scope, function.statement
    call = Call(m, m.here, function.name, [], {})
    call.has_unknown_arguments = True
    trains, scores = len(m.log.trains), len(m.log.scores)
    result = callee.invoke(call)
    # Whoever calls it may be handed rows, or hold others, and go on to score them.
    handed_back = result.items if isinstance(result, Seq) else [result]
    own = [train.rows for train in m.log.trains[trains:] if isinstance(train.rows, RowSet)]
    given_rows = any(source.opaque for rows in own for source in rows.sources)
    given_model = not own and len(m.log.scores) > scores
    if (
        given_model
        or any(value.known_table() for value in handed_back)
        or (given_rows and (function.owner or not is_none(result)))
    ):
        m.log.complete = False
    return result


def _use_class(m: Machine, scope: Scope, cls: Class, methods: list[Function]) -> None:
    instance = _call_unseen(m, scope, methods[0], cls)
    for method in sorted(methods, key=lambda method: method.name.startswith("_")):
        if method.key not in m.called and not method.name.startswith("__"):
            _call_unseen(m, scope, method, instance.attribute(m, method.name))


def _continuation(main: Log) -> Log:
    """A log that goes on from `main`. Gaps and assumptions are about places, so they are shared."""
    return replace(
        main,
        splits=[*main.splits],
        trains=[*main.trains],
        predictions=[*main.predictions],
        scores=[*main.scores],
        amendments=[*main.amendments],
        best_scores=[*main.best_scores],
        applied=[],
    )


def _catch_up(main: Log, continuation: Log) -> None:
    main.splits += continuation.splits[len(main.splits) :]
    main.trains += continuation.trains[len(main.trains) :]
    main.predictions += continuation.predictions[len(main.predictions) :]
    main.scores += continuation.scores[len(main.scores) :]
    main.amendments += continuation.amendments[len(main.amendments) :]
    main.best_scores += continuation.best_scores[len(main.best_scores) :]
    main.applied += continuation.applied
