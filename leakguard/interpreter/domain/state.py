"""The state of one run of the interpreter, apart from its values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from leakguard.interpreter.domain.journal import Journal, Store
from leakguard.interpreter.domain.marks import NO_MARKS, Mark, Marks
from leakguard.interpreter.domain.paths import Paths, Plan
from leakguard.interpreter.domain.recording import Evaluations
from leakguard.interpreter.domain.rows import NOWHERE, By, Cut, RowSet, Source
from leakguard.interpreter.domain.table import Table
from leakguard.model.events import (
    Assumption,
    Basis,
    Evidence,
    Gap,
    Kind,
    Log,
    Site,
    Step,
    Trait,
    Use,
)
from leakguard.model.findings import Span
from leakguard.syntax import ir
from leakguard.syntax.modules import Project


class Place(NamedTuple):
    """A statement, or a call within it."""

    module: ir.Module
    around: ir.Statement
    call: ir.CallExpr | None = None
    query: Site | None = None  # the part of a query that the call is given

    def span(self) -> Span:
        return self.module.locate(self.around, self.call)

    def statement(self) -> Span:
        return self.module.locate(self.around, None)

    def whole(self) -> Place:
        return Place(self.module, self.around)


class PastLimitError(Exception):
    pass


class CutSite(NamedTuple):
    """Where a table was sliced or masked, which may turn out to be a split."""

    name: str
    site: Place
    table: Table


class ImbalanceEvidence(NamedTuple):
    evidence: Evidence
    sources: set[Source]  # what it is about; empty while that is not known


class ScoreContext(NamedTuple):
    """How the scores that a library computes on the user's behalf are logged."""

    name: str | None = None
    internal: bool = False


BUDGET = 400_000  # the steps that one entry file may take


class State(ABC):
    statement: ir.Statement

    def __init__(self, project: Project, plan: Plan) -> None:
        self.project = project
        self.log = Log()
        self.recording = Evaluations()
        self.journal = Journal()
        self.put = self.journal.put
        self.store = Store()  # behind `Field` and `Mapped`
        self.interned: dict[object, Any] = {}  # behind `Interned`
        self.entry = ""
        self.budget = 0
        self.called: set[str] = set()
        self.stack: list[object] = []  # the functions being run
        self.callers: list[Place] = []  # the statements that called them
        self.estimator_depth: int | None = None  # the calls around a reusable estimator's method
        self.last_draw = 0  # the serial number at which random values were last drawn
        self.repeats = 1  # how many times the loops around this point are being unrolled
        self.loop_starts: list[int] = []  # when each loop that runs once for all rounds began
        self.control = NO_MARKS  # the choices and selections behind the conditions around this code
        self.arm: Cut | None = None  # which arm of the innermost undecided `if` is running
        self.paths = Paths(plan)
        self.score_context = ScoreContext()
        self.in_query: Place | None = None  # the part of a query that is being run
        self.cuts: dict[Cut, CutSite] = {}
        self.imbalance: list[ImbalanceEvidence] = []
        self.deferred: list[Callable[[], None]] = []  # work for the end of the entry
        self._steps: dict[object, frozenset[Use]] = {}
        self._gaps: dict[tuple[Place, str], Gap] = {}
        self._assumptions: dict[tuple[Place, str], Assumption] = {}

    @property
    @abstractmethod
    def here(self) -> Place:
        """The statement that is being run."""

    def spend(self, amount: int = 1) -> None:
        self.budget -= amount
        if self.budget < 0:
            raise PastLimitError(f"its calls and loops run past the limit of {BUDGET:,} steps")

    def gap(
        self, reason: str, site: Place | None = None, name: str | None = None, **traits: bool
    ) -> Gap:
        """Log that the analysis gives up on something here. `traits` are fields of `Gap`."""
        key = site or self.here, reason
        if key not in self._gaps:
            self._gaps[key] = Gap(key[0], reason, name, **traits)
            self.log.gaps.append(self._gaps[key])
        return self._gaps[key]

    def assume(self, reason: str, site: Place | None = None) -> Assumption:
        """Log that the analysis goes on with a guess."""
        key = site or self.here, reason
        if key not in self._assumptions:
            self._assumptions[key] = Assumption(*key)
            self.log.assumptions.append(self._assumptions[key])
        return self._assumptions[key]

    @contextmanager
    def scoring_as(self, name: str | None, *, internal: bool) -> Iterator[None]:
        outer = self.score_context
        self.score_context = ScoreContext(outer.name or name, outer.internal or internal)
        try:
            yield
        finally:
            self.score_context = outer

    def learn(
        self,
        kind: Kind,
        name: str,
        rows: RowSet,
        site: Place | None = None,
        traits: Trait = Trait.NONE,
        reads: frozenset[str] = frozenset(),
        keys: tuple[str, ...] = (),
    ) -> frozenset[Use]:
        """The mark of a new step's result, not yet put into any rows."""
        if rows is NOWHERE:
            return frozenset()
        site = site or self.here
        key = kind, name, site, rows, traits, reads, keys
        if key not in self._steps:  # a loop that learns the same thing again adds nothing
            self._steps[key] = frozenset({Use(Step(*key), NOWHERE, site)})
        return self._steps[key]

    def shows_imbalance(self, text: str, site: Place, column: str | None = None) -> set[Source]:
        """Note the evidence. It is about the sources that are added to the result, if any are."""
        sources: set[Source] = set()
        self.imbalance.append(ImbalanceEvidence(Evidence(Basis.CODE, text, column, site), sources))
        return sources

    def applied(self, marks: Marks, rows: RowSet) -> Marks:
        """`marks`, once what they stand for is put into `rows` by the current statement."""
        if not marks or rows is NOWHERE:
            return marks
        here = self.here
        found: list[Mark] = []
        for mark in marks:
            if not isinstance(mark, Use) or _out_of_fold(mark):
                found.append(mark)
            elif mark.rows is not NOWHERE:
                found.append(Use(mark.step, rows, mark.site))
            else:
                found.append(use := Use(mark.step, rows, here))
                if mark.step.kind in (Kind.TRANSFORMER, Kind.STATISTIC):
                    self.log.applied.append(use)
        return frozenset(found)


def _out_of_fold(use: Use) -> bool:
    """Such a result stays out of fold when its column is summarised and put back."""
    rows = use.rows
    return (
        isinstance(rows, RowSet)
        and any(cut.by is By.FOLD for cut in rows.cuts)
        and rows.overlaps(use.step.rows) is False
    )
