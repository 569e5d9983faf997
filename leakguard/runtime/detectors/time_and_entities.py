"""Find each row's time and entity, even if those columns never reach the model."""

from __future__ import annotations

import warnings
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from leakguard.config.settings import Declared
from leakguard.evidence.names import is_entity_name, may_hold_times
from leakguard.model.events import Basis, Evidence, Guard
from leakguard.runtime.fingerprints import matching
from leakguard.runtime.fingerprints.hashing import CELL_LIMIT, Array, is_frame, library_of, read
from leakguard.runtime.fingerprints.rows import UNKNOWN
from leakguard.runtime.fingerprints.store import TableStore
from leakguard.runtime.fingerprints.tables import TrackedTable, is_irregular

_RECENT_FRAMES = 6
_HELD_FRAMES = 2  # how many of those are kept alive, if they are small
_MIN_FRAME_ROWS = 8
_MIN_LAG_ROWS = 50
_LAG_COLUMNS = 64  # lags are searched for in this many leading columns and rows
_LAG_ROWS = 400
_LAG_AGREEMENT = 0.8  # the share of a lag's values that must equal the earlier ones
_PLACE = "the rows that were split"


@dataclass(slots=True)
class SplitEvidence:
    time: Evidence | None = None
    entities: Evidence | None = None

    def time_order(self) -> Evidence | None:
        return self.time

    def repeated_entities(self) -> Evidence | None:
        return self.entities


@dataclass(slots=True)
class RowContext:
    """The facts of some rows, with each row's time and entity as numbers."""

    facts: SplitEvidence
    times: Array | None = None
    entities: Array | None = None
    # Time-like columns that are too weak as evidence, but by which a split may be ordered.
    periods: tuple[Array, ...] = ()

    def guard(self, train: Array, test: Array, claimed: Guard, strays: int = 0) -> Guard:
        """What a split keeps apart, judged by the data. `strays` entities may be on both sides."""
        guard = claimed
        if self.facts.time:
            guard &= ~Guard.TIME
            if self.times is None:
                guard |= Guard.TIME if Guard.TIME in claimed else Guard.UNKNOWN
            elif self._runs_forward(self.times, train, test):
                guard |= Guard.TIME
        if any(self._runs_forward(times, train, test) for times in self.periods):
            guard |= Guard.TIME
        if self.entities is not None:
            shared = np.intersect1d(self.entities[train], self.entities[test])
            if np.count_nonzero(shared >= 0) <= strays:
                guard |= Guard.ENTITY
        return guard

    def cuts_entities_alike(self, test: Array) -> bool:
        """Whether nearly all entities have equally many test rows, as with each last visit."""
        if self.entities is None:
            return False
        counts = np.bincount(self.entities[test] + 1, minlength=self.entities.max() + 2)[1:]
        return bool(np.bincount(counts)[1:].max(initial=0) >= 0.9 * len(counts))

    def _runs_forward(self, times: Array, train: Array, test: Array) -> bool:
        if not np.nanmax(times[train]) > np.nanmin(times[test]):
            return True
        if self.entities is None:
            return False
        latest = np.full(self.entities.max() + 2, -np.inf)
        np.fmax.at(latest, self.entities[train], times[train])
        before = latest[self.entities[test]]
        return bool(np.isfinite(before).mean() > 0.5 and not (before > times[test]).any())


class ContextFinder:
    """Finds the frame that a table's rows came from."""

    def __init__(self, store: TableStore, declared: Declared, *, by_name: bool = True) -> None:
        self._store = store
        self._declared = declared
        self._by_name = by_name
        self._narrowed: OrderedDict[int, weakref.ref[Any]] = OrderedDict()
        self._held: deque[Any] = deque(maxlen=_HELD_FRAMES)
        self._read: OrderedDict[int, tuple[weakref.ref[Any], object, TrackedTable]] = OrderedDict()

    def notice(self, frame: Any, *, may_change: bool) -> None:
        """Columns are being taken from a frame, which may be gone by the time of the split."""
        known = self._narrowed.get(id(frame))
        if known and known() is frame and not may_change:
            self._narrowed.move_to_end(id(frame))
        elif len(frame) >= _MIN_FRAME_ROWS and self._names(frame):
            if frame.shape[0] * frame.shape[1] <= CELL_LIMIT:
                frame = frame.copy(deep=False) if may_change else frame
                self._held.append(frame)
            _remember(self._narrowed, id(frame), weakref.ref(frame))

    def release(self) -> None:
        """Keep none of the program's frames alive. Those that it still has stay known."""
        self._held.clear()

    def attach(self, table: TrackedTable, data: Any, scope: Iterable[Any] = ()) -> None:
        """Give the table the time and entity columns of its own frame or of a containing one."""
        if table.context is None:
            for known in self._store.recent():
                if known.context is not None and table.rows.within(known.rows):
                    table.context = _rows_of(known.context, table.aligned(known)[1])
                    break
        if is_frame(data) and len(self._names(data)) > _width(table.context):
            table.context = self._context(data)
        frames: list[Any] = [*(held() for held in reversed(self._narrowed.values())), *scope]
        for frame in {id(frame): frame for frame in frames if is_frame(frame)}.values():
            if frame.shape[0] >= table.size and len(self._names(frame)) > _width(table.context):
                whole = self._table(frame)
                if whole and (rows := _find(table, whole)) is not None:
                    table.context = _rows_of(whole.context, rows)

    def of(self, *tables: TrackedTable) -> RowContext | None:
        """The context of these tables' rows, one after another."""
        frames = [table.context for table in tables]
        if any(frame is None for frame in frames):
            return _from_lags(tables[0]) if len(tables) == 1 and self._by_name else None
        import pandas as pd

        frame = pd.concat(frames, join="inner", ignore_index=True)
        facts = self._facts(frame)
        context = RowContext(facts)
        if facts.time:
            context.times = _as_numbers(frame[facts.time.column])
        elif len(tables) == 1 and self._by_name and (lags := _from_lags(tables[0])):
            facts.time, context.times = lags.facts.time, lags.times
        if facts.entities:
            context.entities = pd.factorize(frame[facts.entities.column])[0]
            others = (name for name in frame if name != getattr(facts.time, "column", None))
            periods = (_as_numbers(frame[name]) for name in others if may_hold_times(name))
            context.periods = tuple(p for p in periods if p is not None and np.nanmax(p) > 0)
        return context if facts.time or facts.entities else None

    def _facts(self, frame: Any) -> SplitEvidence:
        from leakguard.evidence import in_memory

        declared = self._declared
        time = _declared(frame, declared.time, "the time of each row")
        entities = _declared(frame, declared.groups, "the entity of each row")
        if self._by_name:
            time = time or in_memory.time_order(frame, _PLACE, declared.not_time) or None
            found = entities or in_memory.repeated_entities(frame, _PLACE, declared.not_groups)
            entities = found or None
        return SplitEvidence(time, entities)

    def _names(self, frame: Any) -> list[str]:
        names = [*frame.columns, *_levels(frame)]
        return _context_columns(tuple(names), self._declared, self._by_name)

    def _context(self, frame: Any) -> Any:
        import pandas as pd

        levels = _levels(frame)
        columns = {}
        for name in self._names(frame):
            if library_of(frame) == "polars":
                columns[name] = frame.get_column(name).to_numpy()
            elif name in levels:
                columns[name] = frame.index.get_level_values(levels.index(name)).array
            else:
                columns[name] = frame.iloc[:, list(frame.columns).index(name)].array
        return pd.DataFrame(columns, copy=True)

    def _table(self, frame: Any) -> TrackedTable | None:
        layout = frame.shape, tuple(frame.columns), hash(repr(frame.head(3).to_numpy().tolist()))
        entry = self._read.get(id(frame))
        if entry and entry[0]() is frame and entry[1] == layout:
            return entry[2]
        if (fingerprints := read(frame)) is None:
            return None
        table = TrackedTable(fingerprints)
        table.ids = np.arange(table.size)
        table.context = self._context(frame)
        _remember(self._read, id(frame), (weakref.ref(frame), layout, table))
        return table


def _remember(recent: OrderedDict[int, Any], key: int, value: object) -> None:
    recent[key] = value
    recent.move_to_end(key)
    if len(recent) > _RECENT_FRAMES:
        recent.popitem(last=False)


def _rows_of(context: Any, rows: Array) -> Any:
    if np.array_equal(rows, np.arange(len(context))):
        return context
    return context.iloc[rows].reset_index(drop=True)


def _width(context: Any) -> int:
    return 0 if context is None else int(context.shape[1])


def _levels(frame: Any) -> list[Any]:
    if library_of(frame) != "pandas":
        return []
    index = frame.index
    dated = type(index).__name__ in ("DatetimeIndex", "PeriodIndex")
    return [index.name or "date"] if dated else list(index.names)


@lru_cache(maxsize=256)
def _context_columns(names: tuple[Any, ...], declared: Declared, by_name: bool) -> list[str]:
    return [
        name
        for name in dict.fromkeys(names)
        if isinstance(name, str)
        and (
            name in declared.time | declared.groups
            or (by_name and (may_hold_times(name) or is_entity_name(name)))
        )
    ]


def _find(table: TrackedTable, whole: TrackedTable) -> Array | None:
    views = [table, table.source, table.label and TrackedTable(table.label)]
    for match in (matching.in_same_order, matching.by_value):
        for view in filter(None, views):
            found = match(view, whole)
            if found is not None and (found != UNKNOWN).all():
                return found
    return None


def _declared(frame: Any, names: frozenset[str], meaning: str) -> Evidence | None:
    name = next((name for name in sorted(names) if name in frame.columns), None)
    return Evidence(Basis.DECLARED, f"`{name}` is declared to be {meaning}", name) if name else None


def _as_numbers(times: Any) -> Array | None:
    import pandas as pd

    if isinstance(times.dtype, pd.CategoricalDtype) and not times.dtype.ordered:
        times = times.astype(object)
    codes, values = pd.factorize(times, sort=True)
    ranks = np.arange(len(values), dtype=float)
    if len(values) and isinstance(values[0], str):
        with warnings.catch_warnings(action="ignore"):
            parsed = pd.to_datetime(pd.Series(values), errors="coerce", utc=True)
        if parsed.isna().any():
            return None
        ranks = parsed.rank().to_numpy()
    numbers: Array = np.append(ranks, np.nan)[codes]
    return numbers


def _from_lags(table: TrackedTable) -> RowContext | None:
    """Rows are in time order if a column is a lag of the label or of another column."""
    table = table.source or table
    if table.size < _MIN_LAG_ROWS:
        return None
    head = table.fingerprints.bits[:_LAG_COLUMNS, :_LAG_ROWS]
    series = [*(table.label.bits[:, :_LAG_ROWS] if table.label else ()), *head[:4]]
    middle = head.shape[1] // 2
    for earlier in series:
        # Runs of one value, as an entity's attributes have, agree with any small lag.
        if len(np.unique(earlier)) < 16 or np.mean(earlier[1:] == earlier[:-1]) > 0.3:
            continue
        for column, row in zip(*np.nonzero(head[:, middle, None] == earlier[:middle]), strict=True):
            lag = middle - row
            if np.mean(head[column, lag:] == earlier[:-lag]) > _LAG_AGREEMENT and is_irregular(
                earlier
            ):
                name = table.fingerprints.name(column)
                text = f"{name} is a lag: it repeats the values of earlier rows"
                order = np.arange(table.size, dtype=float)
                return RowContext(SplitEvidence(Evidence(Basis.DATA, text)), order)
    return None
