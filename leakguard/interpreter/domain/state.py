"""The state of one run of the interpreter."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from leakguard.interpreter.domain.journal import Journal, Store
from leakguard.interpreter.domain.rows import NOWHERE, By, Cut, RowSet, Source
from leakguard.interpreter.domain.table import NO_MARKS, Mark, Marks, Table
from leakguard.model.events import Basis, Evidence, Kind, Log, Score, Step, Trait, Use
from leakguard.syntax import ir

if TYPE_CHECKING:
    from leakguard.interpreter.domain.files import Files
    from leakguard.interpreter.domain.values import Value
    from leakguard.model.findings import Span
    from leakguard.syntax.modules import Project


class Place(NamedTuple):
    """A statement, or a call within it."""

    module: ir.Module
    around: ir.Statement
    call: ir.CallExpr | None = None

    def span(self) -> Span:
        return self.module.locate(self.around, self.call)

    def statement(self) -> Span:
        return self.module.locate(self.around, None)

    def whole(self) -> Place:
        return Place(self.module, self.around)


class Scope:
    __slots__ = ("module", "names", "outer", "owner", "parent", "prefix", "results", "stars", "top")

    def __init__(self, module: ir.Module, parent: Scope | None = None, prefix: str = "") -> None:
        self.module = module
        self.parent = parent
        self.top: Scope = parent.top if parent else self
        self.prefix = prefix  # qualifies the names of functions defined here
        self.names = Store()
        self.outer: dict[str, Scope] = {}  # where `global` and `nonlocal` names live
        self.stars: list[str] = []  # libraries imported with `*`
        self.results: list[Value] = []  # what the function has returned or yielded
        self.owner: tuple[Any, Value] | None = None  # a method's class and `self`, for `super()`


BUDGET = 400_000  # the steps that one entry file may take


class PastLimitError(Exception):
    pass


class Machine:
    scope: Scope
    statement: ir.Statement

    def __init__(self, project: Project, files: Files) -> None:
        self.project = project
        self.files = files
        self.log = Log()
        self.journal = Journal()
        self.put = self.journal.put
        self.entry = ""
        self.budget = 0
        self.modules: dict[str, Value] = {}
        self.called: set[str] = set()
        self.stack: list[object] = []  # the functions being run
        self.repeats = 1  # how many times the loops around this point are being unrolled
        self.loop_starts: list[int] = []  # when each loop that runs once for all rounds began
        self.control = NO_MARKS  # the choices and selections that decided that this code runs
        self.arm: Cut | None = None  # which arm of the innermost undecided `if` is running
        self.cuts: dict[Cut, tuple[str, Place, Table]] = {}  # where rows were sliced or masked
        self.imbalance: list[tuple[Evidence, set[Source]]] = []  # and of which rows, once known
        self.choices: dict[Mark, dict[Score, None]] = {}  # the scores behind each choice
        self._steps: dict[object, frozenset[Use]] = {}
        self.deferred: list[Callable[[], None]] = []  # work for the end of the entry
        self.memory: dict[object, Any] = {}  # what a library's model keeps between calls

    @property
    def here(self) -> Place:
        return Place(self.scope.module, self.statement)

    def spend(self, amount: int = 1) -> None:
        self.budget -= amount
        if self.budget < 0:
            raise PastLimitError(f"its calls and loops run past the limit of {BUDGET:,} steps")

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
        self.imbalance.append((Evidence(Basis.CODE, text, column, site), sources))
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


def of_kind(marks: Marks, *kinds: Kind) -> frozenset[Use]:
    return frozenset([m for m in marks if isinstance(m, Use) and m.step.kind in kinds])


def counts_in(marks: Marks) -> Marks:
    return frozenset(m for m in marks if isinstance(m, Use) and Trait.COUNT in m.step.traits)


def without_kind(marks: Marks, *kinds: Kind) -> Marks:
    return marks - of_kind(marks, *kinds) if marks else marks


def lineage(marks: Marks) -> frozenset[Use]:
    """The steps among `marks` whose results have reached rows."""
    return frozenset(m for m in marks if isinstance(m, Use) and m.rows is not NOWHERE)
