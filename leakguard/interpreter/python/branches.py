"""Running each arm of a branch from the same state, and going on with what they leave."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from leakguard.interpreter.domain.journal import Changes, Interned
from leakguard.interpreter.domain.merging import Arm, commit, merge, open_fork
from leakguard.interpreter.domain.paths import Exit, Fork, Route, Turn
from leakguard.interpreter.domain.rows import By, side
from leakguard.interpreter.domain.values import NONE, Machine, Value
from leakguard.interpreter.python import conditions
from leakguard.syntax import ir


class _Departure(NamedTuple):
    """An arm that has jumped ahead, and waits there for the others."""

    exit: Exit
    arm: Arm


_MOST_WAYS_OUT = 4
NO_RETURN = Value()  # the result of a call that ends the program
_DEPARTURES: Interned[None, list[_Departure]] = Interned()
Outcome = Exit | Value | None  # of a block, or of an expression
Action = Callable[[], Outcome]


def departures(m: Machine) -> list[_Departure]:
    return _DEPARTURES.setdefault(m, None, [])


def depart(m: Machine, exit: Exit, value: Value = NONE) -> Exit:
    departures(m).append(_Departure(exit, Arm(m.paths.route, {}, value)))
    return exit


def arrivals(m: Machine, exit: Exit, since: int) -> list[Arm]:
    """Take the arms that left by `exit`, of all but the first `since` departures."""
    waiting = departures(m)
    recent = waiting[since:]
    waiting[since:] = [it for it in recent if it.exit is not exit]
    return [it.arm for it in recent if it.exit is exit]


def reroute(m: Machine, since: int, start: Route, turn: Turn) -> None:
    """The arms that have left since the route was `start` turn out to have taken `turn` first."""
    waiting = departures(m)
    waiting[since:] = [
        _Departure(exit, arm._replace(route=(*start, turn, *arm.route[len(start) :])))
        for exit, arm in waiting[since:]
    ]
    m.paths.route = start


def on_the_way_out(m: Machine, since: int, action: Callable[[], object]) -> bool:
    """Run a `finally` block for each arm that left with changes of its own. True if all did."""
    arms = [arm for _, arm in departures(m)[since:]]
    changed = [arm for arm in arms if arm.changes][:_MOST_WAYS_OUT]
    for arm in changed:
        m.journal.open()
        try:
            commit(m, [arm.changes])
            action()
        finally:
            arm.changes.update(m.journal.undo())
    return bool(arms) and len(changed) == len(arms)


def on_condition(
    m: Machine, node: ir.If | ir.Conditional, test: Value, then: Action, otherwise: Action
) -> Outcome:
    """Run both arms of an undecided test, each with what the test shows."""
    shown = conditions.outcomes(m, test)
    conditions.note_test(m, node, shown)

    def arm(facts: tuple[conditions.Fact, ...], action: Action) -> Action:
        def run() -> Outcome:
            conditions.assume(m, facts)
            return action()

        return run

    arms = [arm(shown.if_true, then), arm(shown.if_false, otherwise)]
    steady = not m.loop_starts or conditions.is_steady(m, shown)
    return either(m, node, arms if is_affirmative(node.test) else arms[::-1], steady=steady)


def is_affirmative(test: ir.Expr) -> bool:
    """False for `not a` and `a != b`. Arms are taken in this order, however they are written."""
    if isinstance(test, ir.Unary) and test.operator == "not":
        return not is_affirmative(test.value)
    return not (isinstance(test, ir.Compare) and test.operator in ("!=", "is not", "not in"))


def either(m: Machine, fork: Fork, actions: Sequence[Action], *, steady: bool) -> Outcome:
    """An exit if no arm goes on, and otherwise what the arms come to."""
    paths, waiting = m.paths, departures(m)
    statement, outer_arm, outer_route, pending = m.statement, m.arm, paths.route, len(waiting)
    order = open_fork(m, fork, len(actions), steady=steady)
    cut = side(By.VALUE, (statement,))
    going_on, exits = [], []
    for place, index in enumerate(order):
        since = len(waiting)
        m.arm = cut.opposite() if place else cut
        paths.route = (*outer_route, Turn(fork, index))
        m.journal.open()
        try:
            result = actions[index]()
        finally:
            route, changes = paths.route, m.journal.undo()
            m.statement, m.arm, paths.route = statement, outer_arm, outer_route
        if isinstance(result, Exit):
            exits.append(result)
            _send_along(waiting[since:], changes)
        else:
            going_on.append(Arm(route, changes, result or NONE))
    if not going_on:
        return min(exits, key=lambda exit: exit.value)
    value, kept = merge(m, going_on)
    # What follows is reached only by passing those exits.
    if any(it.exit is not Exit.RAISE for it in waiting[pending:]):
        paths.route = min((arm.route for arm in kept), key=len)
    return value


def _send_along(departed: list[_Departure], changes: Changes) -> None:
    for _, arm in departed:
        for place, change in changes.items():
            arm.changes.setdefault(place, change)


def rejoin(m: Machine, arms: list[Arm], *, reached: bool) -> None:
    """Take in the arms that jumped to this point, which may be `reached` without a jump too."""
    if arms:
        merge(m, [*arms, Arm(m.paths.route, {})] if reached else arms)
