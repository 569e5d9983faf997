"""Running the functions and classes that nothing calls, with unknown arguments."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.merging import commit
from leakguard.interpreter.domain.rows import RowSet, side_named
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.values import Call, Machine, Scope, Value, is_none
from leakguard.interpreter.events.splitting import log_implicit_splits
from leakguard.interpreter.python.leads import Lead, Leads
from leakguard.interpreter.python.objects import Class, Function, nested_definitions
from leakguard.interpreter.python.unit_tests import tests_and_helpers
from leakguard.model.events import Log
from leakguard.syntax import ir


def run_to_end(m: Machine, work: Callable[[], object]) -> None:
    work()
    while m.deferred:
        m.deferred.pop(0)()
    log_implicit_splits(m)


class Uncalled:
    def __init__(
        self, m: Machine, leads: Leads, scope: Scope, called_elsewhere: frozenset[str]
    ) -> None:
        self._m, self._leads, self._scope = m, leads, scope
        self._called_elsewhere = called_elsewhere
        self._results: list[tuple[str, Log]] = []
        self._tried: set[str] = set()

    def logs(self) -> list[tuple[str, Log]]:
        """Each with the key of its definition.

        Callers tend to stand below what they call, so the last definition goes first. Before
        them all go the callbacks that leave something in a global name."""
        scope = self._scope
        tests = tests_and_helpers(scope)
        own = [it for it in scope.names.values() if _members(it, scope) and it not in tests]
        setters = [it for it in own if _sets_globals(it) and not _is_called_by(it, own)]
        others = [it for it in reversed(own) if it not in setters]
        self._run_each([*setters, *others, *self._nested()], setters)
        return self._results

    def _nested(self) -> list[Value]:
        """Those made since the last look. A function with `*args` only forwards to another."""
        made = nested_definitions(self._m)
        found = [
            it
            for it in reversed(made)
            for first in _members(it)[:1]
            if (it is not first or not (first.owner or _forwards(first)))
            and (first.scope.module is self._scope.module or _is_decorated(it))
        ]
        made.clear()
        return found

    def _run_each(self, definitions: list[Value], setters: list[Value]) -> None:
        """Each gets a log of its own, unless it is a stage that writes or reads another's file."""
        m = self._m
        base = main = m.log
        imbalance, called = m.imbalance, m.called
        for value in definitions:
            key = _members(value)[0].key
            if key in called or key in self._tried or not self._is_wanted(value, value in setters):
                continue
            self._tried.add(key)
            m.log = log = _continuation(base)
            m.imbalance, m.called = [*imbalance], set()
            handovers = m.files.handovers
            m.journal.open()
            try:
                run_to_end(m, partial(_use, m, value))
                self._run_each(self._nested(), [])
            finally:
                changes = m.journal.undo()
                called |= m.called - {key}
                m.log, m.imbalance, m.called = main, imbalance, called
            if m.files.handovers != handovers and not self._scope.module.notebook:
                _catch_up(main, log)
                base = main
            elif log.applied or _size(log) != _size(base):
                self._results.append((key, log))
                base = log if value in setters else base
            if value in setters:
                names = self._scope.names
                commit(m, [{at: it for at, it in changes.items() if it[0] is names}, {}])

    def _is_wanted(self, value: Value, sets_globals: bool) -> bool:
        """Parameters such as `X_test` stand for a split, so they need no evaluation in sight."""
        functions = _members(value)
        if any(function.key in self._called_elsewhere for function in functions):
            return False
        names = (parameter.name for it in functions for parameter in it.node.parameters)
        if sets_globals or any(map(side_named, names)):
            return True
        lead, first = self._leads.of(value), functions[0]
        if lead is Lead.UNCLEAR:
            reason = f"`{first.name}` is not followed: no fit or score is near it"
            self._m.gap(reason, Place(first.scope.module, first.statement))
        return lead >= Lead.FIT


def _members(value: Value, scope: Scope | None = None) -> list[Function]:
    """The function itself or a class's methods; given a `scope`, only if defined right there."""
    found = value.functions() if isinstance(value, Class) else [value]
    return [it for it in found if isinstance(it, Function) and scope in (None, it.scope)]


def _forwards(function: Function) -> bool:
    return any(parameter.kind == "*" for parameter in function.node.parameters)


def _is_decorated(value: Value) -> bool:
    """A decorator may hand it to a framework, which calls it later."""
    node = value.node if isinstance(value, Function) else None
    return isinstance(node, ir.FunctionDef) and bool(node.decorators)


def _sets_globals(value: Value) -> bool:
    node = value.node if isinstance(value, Function) else None
    return (
        isinstance(node, ir.FunctionDef)
        and (node.text is None or "global " in node.text)
        and any(isinstance(statement, ir.Outer) for statement in node.lowered().block)
    )


def _is_called_by(value: Value, others: list[Value]) -> bool:
    call = f"{_members(value)[0].name}("
    return any(call in (function.code or "") for other in others for function in _members(other))


def _size(log: Log) -> tuple[int, int, int]:
    return len(log.splits), len(log.trains), len(log.scores)


def _use(m: Machine, value: Value) -> None:
    first, *_ = methods = _members(value)
    result = _call_unseen(m, first.scope, first, value)
    if isinstance(value, Class):
        for method in sorted(methods, key=lambda method: method.name.startswith("_")):
            if method.key not in m.called and not method.name.startswith("__"):
                _call_unseen(m, first.scope, method, result.attribute(m, method.name))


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
