"""Symbolic rows: a union of paths, each a source narrowed by cuts."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum, auto
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from leakguard.evidence.names import words
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.times import is_later
from leakguard.model.events import DataSource

if TYPE_CHECKING:
    from leakguard.interpreter.domain.file_refs import Reading
    from leakguard.model.events import Evidence, Site


class Source:
    """Where rows come from: a file, a generator, or something that cannot be seen."""

    __slots__ = (
        "imbalance",
        "mentioned",
        "name",
        "opaque",
        "reading",
        "round",
        "side",
        "site",
        "synthetic",
        "times",
    )

    def __init__(
        self,
        name: str = "",
        site: Site | None = None,
        *,
        opaque: bool = False,
        synthetic: bool = False,
    ) -> None:
        self.name = name
        self.site = site  # where it is first read or made
        self.opaque = opaque  # it might share rows with any other source
        self.synthetic = synthetic  # drawn at random, so all draws of one size count as its columns
        self.side = side_named(name)
        self.mentioned: dict[str, None] = {}  # the columns that the code names, in order
        self.round = 0  # for one of the many files that a loop reads, the tick of that read
        self.times: set[str] = set()  # the columns that it parses as times
        self.reading: Reading | None = None
        self.imbalance: Evidence | None = None


@lru_cache(maxsize=4096)
def side_named(name: str) -> str | None:
    found = set(words(name.rpartition("/")[2]))
    sides = [
        side
        for side, spellings in (
            ("train", {"train", "training", "trn", "tr"}),
            ("validation", {"val", "valid", "validation", "dev"}),
            ("test", {"test", "testing", "tst", "te", "holdout"}),
        )
        if found & spellings
    ]
    return sides[0] if len(sides) == 1 else None


class By(Enum):
    CHANCE = auto()  # independent of every other cut
    FOLD = auto()  # likewise, and each side is held out in turn
    POSITION = auto()
    VALUE = auto()
    CALL = auto()  # whatever an unknown function gave back: most likely all that it got
    OPAQUE = auto()
    ANY_PART = auto()  # one of several parts, and perhaps another one each time

    __hash__ = object.__hash__  # cuts are hashed all the time, and `Enum` does it in Python


SPLITTING = (By.CHANCE, By.FOLD, By.POSITION)  # such a cut leaves rows on both sides
_RANDOM = (By.CHANCE, By.FOLD)
_UNCLEAR = (By.OPAQUE, By.ANY_PART)
END = 1e12  # places counted from the end lie past all that are counted from the start


class Cut(NamedTuple):
    """The rows for which `axis <operator> bound` holds."""

    by: By
    axis: Hashable
    operator: str
    bound: Hashable

    def opposite(self) -> Cut:
        return Cut(self.by, self.axis, _OPPOSITE[self.operator], self.bound)


_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_OPPOSITE |= {"in": "not in", "not in": "in"}


def side(by: By, axis: Hashable) -> Cut:
    return Cut(by, axis, "==", True)


def _meet(one: Cut, other: Cut) -> bool | None:
    """Whether two different cuts leave rows in common."""
    if one.axis != other.axis or one.by is not other.by:
        if one.by in _UNCLEAR or other.by in _UNCLEAR:
            return None
        return one.by in _RANDOM or other.by in _RANDOM or None
    if one.opposite() == other:
        return False
    first, second = sorted((one, other), key=lambda cut: cut.operator)
    a: Any = first.bound
    b: Any = second.bound
    comparable = _comparable(a, b)
    match first.operator, second.operator:
        case "==", "==":
            apart = one.by is By.VALUE and (is_later(a, b, 0) or is_later(b, a, 0))
            return False if comparable or apart else None
        case "in", "in":
            return bool(a & b) if isinstance(a, frozenset) and isinstance(b, frozenset) else False
        case (("<" | "<="), (">" | ">=")):
            if a == b and (first.operator, second.operator) == ("<=", ">="):
                return None  # they share the rows at the bound, if there are any
            # People who cut at two bounds mean the parts to be apart, unless they plainly are not.
            if isinstance(a, str):
                return (comparable or one.by is By.VALUE) and bool(is_later(a, b, slack=1))
            return comparable and _well_past(a, b)
        case (("<" | "<=") as below, "=="):
            return (a > b or (a == b and below == "<=")) if comparable or a == b else False
        case "==", (">" | ">=") as above:
            return (a > b or (a == b and above == ">=")) if comparable or a == b else False
        case (("<" | "<="), ("<" | "<=")) | ((">" | ">="), (">" | ">=")):
            return True
    return None


def _implies(one: Cut, other: Cut) -> bool:
    """Whether every row that `one` keeps passes `other` too."""
    if one[:3] != other[:3] or not _comparable(one.bound, other.bound):
        return False
    bounds: Any = one.bound, other.bound
    return bool(bounds[0] >= bounds[1] if ">" in one.operator else bounds[0] <= bounds[1])


def _well_past(one: Any, other: Any) -> bool:
    """Whether there is room between two bounds; there is none between 2014 and 2015."""
    return bool(one > other + 1 if isinstance(one + other, int) else one > other)


def _comparable(one: object, other: object) -> bool:
    if isinstance(one, str) and isinstance(other, str):
        return is_known(one) and is_known(other)
    return isinstance(one, int | float) and isinstance(other, int | float)


Path = tuple[Source, frozenset[Cut]]


def is_implied(cut: Cut, cuts: frozenset[Cut]) -> bool:
    """Whether it only says that several of `cuts` hold together."""
    match cut.axis:
        case ("&", frozenset() as parts):
            return cut.operator == "==" and parts <= cuts
    return False


_opposite = lru_cache(maxsize=4096)(Cut.opposite)


def _paths_meet(one: Path, other: Path) -> bool | None:
    (source, cuts), (other_source, other_cuts) = one, other
    if source is not other_source:
        named_apart = source.side and other_source.side and source.side != other_source.side
        if named_apart or not (source.opaque or other_source.opaque):
            return False
    if not other_cuts.isdisjoint(map(_opposite, cuts)):
        return False
    if source is not other_source:
        return None
    answer: bool | None = None if any(cut.by is By.ANY_PART for cut in cuts & other_cuts) else True
    extra = [cut for cut in other_cuts - cuts if not is_implied(cut, other_cuts)]
    for cut in [cut for cut in cuts - other_cuts if extra and not is_implied(cut, cuts)]:
        for other_cut in extra:
            if answer is None and cut.axis != other_cut.axis:
                continue  # only cuts along one axis can still show the rows to be apart
            meeting = _meet(cut, other_cut)
            if meeting is False:
                return False
            answer = answer and meeting
    return answer


_INTERNED: dict[tuple[Path, ...], RowSet] = {}


class RowSet:
    """Equal sets are one object, since every mark hashes and compares its rows."""

    __slots__ = ("_apart", "_at", "_overlaps", "cuts", "paths", "sources")

    paths: tuple[Path, ...]
    sources: list[Source]
    cuts: frozenset[Cut]  # shared by all paths
    _overlaps: dict[RowSet, bool | None]
    _apart: dict[RowSet, bool]
    _at: dict[RowSet, RowSet]

    def __new__(cls, paths: Iterable[Path]) -> RowSet:
        key = tuple(paths)
        if len(key) > 1:
            key = tuple(dict.fromkeys(key))
        if (self := _INTERNED.get(key)) is None:
            self = _INTERNED[key] = super().__new__(cls)
            each = [cuts for _, cuts in key]
            self.sources = list(dict(key))
            self.paths, self._overlaps, self._apart, self._at = key, {}, {}, {}
            self.cuts = each[0].intersection(*each[1:]) if each else frozenset()
        return self

    @staticmethod
    def of(source: Source) -> RowSet:
        return RowSet([(source, frozenset())])

    @property
    def fixed_columns(self) -> frozenset[str]:
        """The columns in which the rows no longer differ, having been filtered to one value."""
        return frozenset(
            cut.axis
            for cut in self.cuts
            if cut.by is By.VALUE and cut.operator == "==" and isinstance(cut.axis, str)
        )

    def shifted_against(self, other: RowSet) -> bool:
        """Slices with different bounds set one row beside another."""
        return any(cut.by is By.POSITION for cut in self.cuts ^ other.cuts)

    @property
    def index_keys(self) -> list[Hashable]:
        """The cuts and the source that every subset of these rows has too."""
        sources = self.sources
        return [*self.cuts, *sources] if len(sources) == 1 else [*self.cuts]

    def overlaps(self, other: Any) -> bool | None:
        if not (self.paths and other.paths):
            return None
        if other not in self._overlaps:
            answers = {_paths_meet(one, two) for one in self.paths for two in other.paths}
            self._overlaps[other] = True in answers or (None if None in answers else False)
        return self._overlaps[other]

    def is_apart_from(self, other: RowSet) -> bool:
        """Whether `overlaps` says no. One pair of paths that may meet settles that it does not."""
        if other not in self._apart:
            pairs = product(self.paths, other.paths)
            self._apart[other] = all(_paths_meet(*pair) is False for pair in pairs)
        return self._apart[other] and bool(self.paths and other.paths)

    def within(self, other: Any) -> bool | None:
        if not (self.paths and other.paths):
            return None
        if other.covers(self):
            return True
        if self.overlaps(other) is False:
            return False
        smaller = self.covers(other) and any(
            cut.by in SPLITTING and not any(_implies(own, cut) for own in self.cuts)
            for cut in other.cuts - self.cuts
        )
        return False if smaller else None

    def covers(self, other: RowSet) -> bool:
        return self is other or all(
            any(source is wider and cuts >= fewer for wider, fewer in self.paths)
            for source, cuts in other.paths
        )

    def named_apart(self, other: RowSet) -> str | None:
        """Why these rows are taken to be apart from `other`, if names are all that says so."""
        for one in self.sources:
            for two in other.sources:
                if (one.opaque or two.opaque) and one.side and two.side and one.side != two.side:
                    return f"the names `{one.name}` and `{two.name}` suggest separate rows"
        return None

    def count_shared(self, other: RowSet) -> None:
        return None

    def origins(self) -> list[DataSource]:
        return [DataSource(source.name, source.site) for source in self.sources]

    def cut(self, *cuts: Cut) -> RowSet:
        return RowSet([(source, own.union(cuts)) for source, own in self.paths])

    def without(self, by: By) -> RowSet:
        return union(
            RowSet([(source, frozenset(cut for cut in cuts if cut.by is not by))])
            for source, cuts in self.paths
        )

    def at(self, positions: RowSet) -> RowSet:
        """These rows, at the places that `positions` holds in its own table."""
        if positions not in self._at:
            self._at[positions] = self._shared_with(positions)
        return self._at[positions]

    def _shared_with(self, positions: RowSet) -> RowSet:
        shared = [
            (one[0], one[1] | other[1])
            for one in self.paths
            for other in positions.paths
            if one[0] is other[0] and _paths_meet(one, other) is not False
        ]
        if shared:
            return RowSet(_bounded(list(dict.fromkeys(shared))))
        own = self.cuts
        return self.cut(*(cut for cut in positions.cuts if cut.opposite() not in own))


def symbolic(rows: object) -> RowSet:
    """An event's rows, which the interpreter made itself."""
    assert isinstance(rows, RowSet)
    return rows


NOWHERE = RowSet(())
_MOST_PATHS = 12


def forget_rows() -> None:
    """Between programs, which share no rows."""
    _opposite.cache_clear()
    _INTERNED.clear()
    _INTERNED[()] = NOWHERE
    NOWHERE._at.clear()
    NOWHERE._apart.clear()


def union(parts: Iterable[RowSet]) -> RowSet:
    """All the rows of `parts`; the two sides of a cut give the whole back."""
    paths: list[Path] = []
    pending = [*{path: None for part in parts for path in part.paths}][::-1]
    while pending:
        source, cuts = pending.pop()
        for place, (other_source, other_cuts) in enumerate(paths):
            if other_source is not source:
                continue
            if cuts >= other_cuts:
                break
            difference = tuple(cuts ^ other_cuts) if len(cuts) == len(other_cuts) else ()
            halves = len(difference) == 2 and difference[0].opposite() == difference[1]
            if halves or cuts <= other_cuts:
                del paths[place]
                pending.append((source, cuts & other_cuts))
                break
        else:
            paths.append((source, cuts))
    return RowSet(_bounded(paths))


def counts_from_end(each: Cut) -> bool:
    last = (
        each.bound.startswith("-")
        if isinstance(each.bound, str)
        else isinstance(each.bound, float) and each.bound > END / 2
    )
    return each.by is By.POSITION and each.operator == ">=" and last


def _bounded(paths: list[Path]) -> list[Path]:
    """Comparing sets takes the product of their paths, so each source keeps only so many."""
    if len(paths) <= _MOST_PATHS:
        return paths
    by_source: dict[Source, list[frozenset[Cut]]] = {}
    for source, cuts in paths:
        by_source.setdefault(source, []).append(cuts)
    for own in by_source.values():
        if len(own) > _MOST_PATHS:  # they become some of the rows that they all lie in
            own[:] = [frozenset.intersection(*own) | {side(By.OPAQUE, tick())}]
    return [(source, cuts) for source, own in by_source.items() for cuts in own]
