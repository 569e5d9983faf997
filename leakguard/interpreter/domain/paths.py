"""The ways through a program's undecided branches: which a run prefers, and which it gave up."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from leakguard.interpreter.domain.journal import Store
from leakguard.model.events import Site

Fork = Hashable  # where the program branches: a node of its tree, which all runs share


class Exit(Enum):
    """How a block is left. Of several, the one that goes least far comes first."""

    CONTINUE = auto()
    BREAK = auto()
    RETURN = auto()
    RAISE = auto()
    END = auto()  # of the program


class Turn(NamedTuple):
    fork: Fork
    arm: int  # a condition's affirmative arm is 0, however it is written


Route = tuple[Turn, ...]


class Plan(NamedTuple):
    """Which arm goes on where arms cannot be merged."""

    arms: Mapping[Fork, int] = {}
    reverse: bool = False  # at any other fork it is the last arm, and not the first
    apart: frozenset[Fork] = frozenset()  # their arms are never merged

    def rank(self, turn: Turn) -> tuple[bool, int]:
        """The preferred arm of a fork has the lowest rank."""
        return self.arms.get(turn.fork) != turn.arm, -turn.arm if self.reverse else turn.arm

    def order(self, fork: Fork, count: int) -> list[int]:
        return sorted(range(count), key=lambda arm: self.rank(Turn(fork, arm)))


class Conflict(NamedTuple):
    """Arms that no one state stands for."""

    site: Site
    routes: tuple[Route, ...]
    lost: frozenset[Turn]  # where those that did not go on left the others
    sure: bool  # False if they only hold rows that were lost in different ways


class Correlation(NamedTuple):
    """A condition that depends on the arm that earlier forks took, whose arms were merged."""

    site: Site
    forks: list[Fork]


class Paths:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.route: Route = ()  # the turns that lead to the code that is running
        self.taken: set[Turn] = set()
        self.preferred: dict[Fork, int] = {}
        self.conflicts: list[Conflict] = []
        self.order_matters = False  # an arm reads a file that another writes
        self.varying: set[Fork] = set()  # each round of a loop may take another arm
        self.facts = Store()  # what the conditions on the way have shown
        self.forks_behind: dict[Hashable, dict[Fork, None]] = {}  # that tested or set a subject
        self.blurred: set[Fork] = set()  # their arms were merged, though they learned otherwise
        self.correlated: dict[Hashable, Correlation] = {}  # by subject
        self.steering: dict[Fork, None] = {}  # their outcome decided a later test

    def rank(self, route: Route) -> tuple[int, ...]:
        """A route that follows the plan goes before one that ends earlier, and that before one
        that leaves the plan."""
        return *(0 if self.preferred[turn.fork] == turn.arm else 2 for turn in route), 1

    def ties(self, subject: Hashable, forks: Iterable[Fork]) -> None:
        self.forks_behind.setdefault(subject, {}).update(dict.fromkeys(forks))

    def recall(self, subject: Hashable, site: Site) -> None:
        """The condition at `site` depends on the subject."""
        if forks := [it for it in self.forks_behind.get(subject, ()) if it in self.blurred]:
            self.correlated.setdefault(subject, Correlation(site, forks))


def parting(route: Route, others: Iterable[Route]) -> Turn | None:
    """The first turn of a route that none of the others takes."""
    shared = {turn for other in others for turn in other}
    return next((turn for turn in route if turn not in shared), None)
