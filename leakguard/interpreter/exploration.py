"""Planning further runs of a program, until each arm that was given up has gone on in one."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import product
from typing import NamedTuple

from leakguard.interpreter.domain.paths import Fork, Paths, Plan, Route, Turn
from leakguard.interpreter.domain.state import Place
from leakguard.model.events import Site

_MOST_RUNS = 16
_MOST_RUNS_FOR_PAIRS = 8
_MOST_STEPS = 40_000  # of all runs together; past it, none follows the second
_MOST_STEPS_FOR_PAIRS = 6_000
_MOST_SUBJECTS_APART = 3
_LARGE_RUN = 3_000  # steps; past it, only the branches of the entries are worth further runs


class _Goal(NamedTuple):
    site: Site
    seen_under: Plan  # another plan may not come this way


class Exploration:
    def __init__(self, entries: Container[str]) -> None:
        self._entries = entries
        self.plan = Plan()
        self._subjects_apart = 0
        self._steps = 0
        self._followed: list[set[Turn]] = []  # by each run
        self._arms: dict[Route, _Goal] = {}
        self._pairs: dict[Route, _Goal] = {}
        self._tried: set[Route] = set()

    def keeps_more_apart(self, paths: Paths, steps: int) -> bool:
        """Whether the run merged arms that a later condition tells apart, and must be repeated."""
        found = [it.forks for it in paths.correlated.values() if self._is_worth(it.site, steps)]
        del found[_MOST_SUBJECTS_APART - self._subjects_apart :]
        self._subjects_apart += len(found)
        self.plan = self.plan._replace(apart=self.plan.apart.union(*found))
        return bool(found)

    def has_ruled_out_code(self, paths: Paths, steps: int) -> bool:
        """Whether an arm that went on alone decided a later condition."""
        return any(
            self._is_worth(it.site, steps) and any(turn.fork in paths.steering for turn in it.lost)
            for it in paths.conflicts
        )

    def goes_on(self, paths: Paths, steps: int) -> bool:
        """Take in a finished run, and plan the next if there is one."""
        self._steps += steps
        self._followed.append(paths.taken.difference(*(it.lost for it in paths.conflicts)))
        conflicts = [it for it in paths.conflicts if it.sure or self._is_worth(it.site, steps)]
        arms = {route: _Goal(it.site, self.plan) for it in conflicts for route in it.routes}
        self._arms |= {route: goal for route, goal in arms.items() if route not in self._arms}
        # What a condition switches on later must meet each arm of the other forks.
        deciding = self.plan.apart.union(paths.steering)
        steering = [route for route in arms if route and route[-1].fork in deciding]
        for one, other in product(steering, arms):
            if _agree(dict(one), other):
                self._pairs.setdefault((*one, *other), arms[one])
        runs = len(self._followed)
        if runs == 1:
            self.plan = self.plan._replace(reverse=True)
            return bool(arms) or paths.order_matters
        goals = [*self._open(self._arms)]
        if runs < _MOST_RUNS_FOR_PAIRS and self._steps + steps <= _MOST_STEPS_FOR_PAIRS:
            goals += self._open(self._pairs)
        goals = [(route, goal) for route, goal in goals if self._is_worth(goal.site, steps)]
        if not goals or runs == _MOST_RUNS:
            return False
        self._aim_at(goals)
        return True

    def _is_worth(self, site: Site, steps: int) -> bool:
        own = isinstance(site, Place) and site.module.path in self._entries
        return self._steps + steps <= _MOST_STEPS and (own or steps < _LARGE_RUN)

    def _aim_at(self, goals: list[tuple[Route, _Goal]]) -> None:
        """One run serves the first goal, and all others that fit in."""
        first, (_, plan) = goals[0]
        self._tried.add(first)
        arms: dict[Fork, int] = dict(first)
        for route, _ in goals:
            if _agree(arms, route):
                arms.update(route)
        self.plan = Plan({**plan.arms, **arms}, plan.reverse, self.plan.apart)

    def _open(self, goals: dict[Route, _Goal]) -> Iterator[tuple[Route, _Goal]]:
        for route, goal in goals.items():
            if route not in self._tried and not any(it.issuperset(route) for it in self._followed):
                yield route, goal

    def unexplored(self) -> list[Site]:
        """The branches with an arm that no run has followed to the end."""
        return list(dict.fromkeys(goal.site for _, goal in self._open(self._arms)))


def _agree(arms: dict[Fork, int], route: Route) -> bool:
    return all(arms.get(fork, arm) == arm for fork, arm in route)
