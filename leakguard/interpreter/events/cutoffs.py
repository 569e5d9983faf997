"""Whether a model's features know what happened after the cutoff, or its labels the test period."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from leakguard.evidence import names
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import NO_MARKS, of_kind
from leakguard.interpreter.domain.rows import By, Source, symbolic
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Certainty, Table
from leakguard.interpreter.domain.times import COLUMN, MOMENT, NEWEST, Time, time_in
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events import time_splits
from leakguard.interpreter.events.event_windows import (
    Bounds,
    Limits,
    Via,
    WindowStep,
    bounds_of,
    file_words,
    limits_of,
    lists_events,
    window_steps,
)
from leakguard.interpreter.events.time_splits import SNAPSHOT_COLUMNS, SPACING, Border
from leakguard.model.events import (
    Basis,
    Evidence,
    Guard,
    Kind,
    LabelOverlap,
    LateEvents,
    Rows,
    Split,
    Step,
)

ROWS_AHEAD = Interned[Step, int]()  # how far a step that looks ahead does so
_SLACK = 1.0  # days: `< cutoff + 1 day` is a way to write `<= cutoff`
_MONTH_SLACK = 3.0  # days: a month's gap serves a label of 30 days, in February too
_ALREADY_CUT = frozenset({"before", "past", "prior", "pre", "observation", "calibration", "train"})


class Cutoff(NamedTuple):
    time: Time
    evidence: Evidence
    of_label: bool = False


class TimeFacts:
    """It is asked once the program has run, when all the columns that the code names are known."""

    def __init__(self, m: Machine, features: Table, labels: Table | None) -> None:
        self.m, self.features = m, features
        self.label_marks = labels.merged().marks if labels else NO_MARKS

    @cached_property
    def _label_steps(self) -> list[WindowStep]:
        return window_steps(self.label_marks)

    @cached_property
    def _feature_steps(self) -> list[WindowStep]:
        steps = window_steps(self.features.all_marks())
        of_label = [] if self.features.certainty is Certainty.ALL else self._label_steps
        return [s for s in steps if s.window.via is not Via.CONDITION and s not in of_label]

    def _row_times(self, border: Border | None) -> list[str]:
        """The columns that hold each row's prediction time."""
        steps = (*self._feature_steps, *self._label_steps)
        sources = [*self.features.rows.sources]
        sources += [
            source for step in steps if step.window.joined for source in step.window.sources
        ]
        named = [name for source in sources for name in source.mentioned]
        found = [
            name
            for name in filter(names.is_prediction_time_name, named)
            if not SNAPSHOT_COLUMNS.get(self.m, name)
        ]
        cohorts = any(map(_lists_entities, self.features.rows.sources))
        if border and border.column and not (cohorts or names.describes_entity(border.column)):
            found.append(border.column)
        found += [
            key
            for step in steps
            for condition in step.window.limits.conditions
            for key in step.keys
            if key in condition.factors(COLUMN)
        ]
        denied = self.m.project.settings.data.not_time
        return [name for name in dict.fromkeys(found) if name not in denied]

    def _bounds(self, step: WindowStep, row_times: frozenset[str]) -> Bounds:
        window = step.window
        limits = window.limits
        if window.via is Via.JOIN:  # the joined rows may have been filtered since
            later = limits_of(self.features.rows, self.features.columns)
            own = window.sources[0].mentioned.keys() - row_times
            paired = {each for each in later.conditions if len(each.factors(COLUMN)) > 1}
            mine = frozenset(each for each in paired if own & each.factors(COLUMN).keys())
            limits = limits.plus(Limits(mine, later.unclear or mine != paired))
        beside = window.joined or window.via is Via.CONDITION
        if window.via is Via.JOIN and len(limits.conditions) == len(window.limits.conditions):
            beside = any(len(each.factors(COLUMN)) > 1 for each in limits.conditions)
        bounds = bounds_of(limits.conditions, row_times, joined=beside)
        return bounds._replace(unclear=bounds.unclear or limits.unclear)

    def _label_window(self, row_times: frozenset[str]) -> tuple[Time | None, Time | None, Step]:
        """Where the label's events start and end, and the step that says so."""
        start, end, found = None, None, self._label_steps[0]
        for step in self._label_steps:
            bounds = self._bounds(step, row_times)
            weights = bounds_of(step.window.weights, row_times, joined=True)
            for each in (*bounds.starts, *weights.starts):
                if start is None or each.exceeds(start):
                    start, found = each, step
            ends = [*bounds.ends, *weights.ends]
            for each in ends:
                if not any(each.exceeds(own) for own in ends) and (not end or each.exceeds(end)):
                    end, found = each, found if start else step
        return start, end, found

    def late_events(self, held_out: Rows | None) -> Iterator[LateEvents]:
        if not self._feature_steps:
            return
        rows = self.features.rows
        border = time_splits.border(self.m, rows, symbolic(held_out)) if held_out else None
        row_times = self._row_times(border)
        own = frozenset(row_times)
        bounds = {step: self._bounds(step, own) for step in self._feature_steps}
        cutoffs = [*self._label_cutoff(bounds, own), *self._row_cutoffs(row_times)]
        for step, found in bounds.items():
            if border:  # the last prediction time is too late for all the others
                found = found._replace(ends=[e for e in found.ends if not _is_last(e, border)])
            column = self._event_time(step, found, own)
            if found.unclear or column is None or step in self._label_steps:
                continue
            weights = bounds_of(step.window.weights, own, joined=True)
            for cutoff in cutoffs or self._sibling_cutoffs(step, bounds):
                if self._is_late(step, found, weights, cutoff):
                    ends = [*found.ends, *weights.ends]
                    past = [end.minus(cutoff.time).in_days for end in ends]
                    days = min(filter(None, past), default=None)
                    by_join = step.window.via is Via.JOIN
                    yield LateEvents(step, column, bool(ends), days, by_join, cutoff.evidence)
                    break

    def _label_cutoff(
        self, bounds: dict[WindowStep, Bounds], row_times: frozenset[str]
    ) -> Iterator[Cutoff]:
        if self._label_steps:
            start, _, step = self._label_window(row_times)
            # A start that all features share is only where the data begins.
            if start and not all(start in own.starts for own in bounds.values()):
                text = f"the label is decided by what happens after {_spoken(start)}"
                yield Cutoff(start, Evidence(Basis.CODE, text, None, step.site), of_label=True)

    def _row_cutoffs(self, row_times: list[str]) -> Iterator[Cutoff]:
        for name in row_times:
            evidence = Evidence(Basis.CODE, f"each row is predicted as of its `{name}`", name)
            yield Cutoff(Time.unknown(COLUMN, name), evidence)
            if SNAPSHOT_COLUMNS.get(self.m, name) or not names.is_prediction_time_name(name):
                continue
            for cut in sorted(self.features.rows.cuts, key=repr):
                if cut.axis == name and cut.operator == "<" and (end := time_in(str(cut.bound))):
                    yield Cutoff(end.plus(Time(-2 * _SLACK)), evidence)  # all rows lie before it

    def _sibling_cutoffs(self, step: WindowStep, bounds: dict[WindowStep, Bounds]) -> list[Cutoff]:
        """Where another table's whole history is cut off, and this one's is not cut at all."""
        if bounds[step].ends or bounds[step].starts or step.window.weights:
            return []
        text = "other features end at a cutoff"
        return [
            Cutoff(own.ends[0], Evidence(Basis.CODE, text, None, other.site))
            for other, own in bounds.items()
            if len(own.ends) == 1
            and not own.starts
            and other.window.via is Via.AGGREGATE
            and not set(step.window.sources[:1]) & set(other.window.sources)
        ]

    def _is_late(self, step: WindowStep, bounds: Bounds, weights: Bounds, cutoff: Cutoff) -> bool:
        time, window = cutoff.time, step.window
        if weights.unclear or (time.factors(NEWEST) and time.days + time.months >= -_SLACK):
            return False  # nothing lies after the newest event
        own_rows = not window.joined and set(window.sources) <= set(self.features.rows.sources)
        if own_rows and not cutoff.of_label and self.features.grain is None:
            return False  # a statistic of the rows themselves is LG102
        if any(start.exceeds(time, -_SLACK) for start in weights.starts):
            return False  # negated, this condition would be the right bound
        only_future = any(start.exceeds(time, -_SLACK) for start in bounds.starts)
        if only_future and self.features.certainty is Certainty.NONE:
            return False  # most likely a part of the label, which was left out
        ends = [*bounds.ends, *weights.ends]
        if window.via is Via.JOIN and not (ends or only_future or _holds_events(step)):
            return False
        if not ends and any(_is_already_cut(source) for source in window.sources[:1]):
            return False
        return all(end.exceeds(time, _SLACK) for end in ends)

    def _event_time(
        self, step: WindowStep, bounds: Bounds, row_times: frozenset[str]
    ) -> str | None:
        """The column that shows the rows behind a window to be timestamped events."""
        window, data = step.window, self.m.project.settings.data
        apart = not window.joined and set(window.sources).isdisjoint(self.features.rows.sources)
        if any(names.may_concern_time(key) and key not in row_times for key in step.keys):
            return None  # each group holds the events of its own period
        found = [*bounds.columns]
        if window.joined and not (found or any(map(names.is_prediction_time_name, row_times))):
            joined = window.sources[0]  # it may be a mere list of names or places
            if not (joined.times or any(map(_is_moment, joined.mentioned))):
                return None
        for source in window.sources:
            parsed = sorted(filter(is_known, source.times))
            named = [name for name in source.mentioned if _is_moment(name) or name in data.time]
            if not _lists_entities(source) or len(window.sources) > 1:
                found += [name for name in (*named, *parsed) if not _is_attribute(name)]
        return next(
            (
                name
                for name in found
                if (apart or name not in row_times) and is_known(name) and name not in data.not_time
            ),
            None,
        )

    def label_overlap(self, split: Split | None, held_out: Rows) -> LabelOverlap | None:
        border = time_splits.border(self.m, self.features.rows, symbolic(held_out))
        site = border.site if border else None
        if split and split.gap is not None and Guard.TIME in split.guard:
            if self.features.rows.cuts - symbolic(split.train).cuts:
                return None  # the training side was trimmed afterwards
            border, site = Border(Time(split.gap), By.POSITION), None
        place = site or (split.site if split else None)
        gap = border and border.gap.in_days
        if border is None or place is None or gap is None or gap < -_SLACK:
            return None
        touching = gap == 0 or (border.by is By.VALUE and gap <= _SLACK and not border.open)
        ahead = [
            (rows, use.step)
            for use in of_kind(self.label_marks, Kind.LOOK_AHEAD)
            if (rows := ROWS_AHEAD.get(self.m, use.step))
            and use.step.rows.overlaps(held_out) is not False  # else it stays within its side
        ]
        if ahead:
            rows, step = max(ahead, key=lambda pair: (pair[0], -pair[1].serial))
            short = gap < rows if border.by is By.POSITION else touching
            evidence = Evidence(Basis.CODE, f"the label looks {rows} rows ahead", None, step.site)
            between = _count(gap, "row") if border.by is By.POSITION and round(gap) else None
            overlap = LabelOverlap(place, between, _count(rows, "row"), evidence)
            return overlap if short and rows > 1 else None
        horizon, evidence = self._horizon(border)
        if not horizon or (border.by is By.POSITION and not touching):
            return None
        slack = _MONTH_SLACK if horizon >= 28 else _SLACK if border.open or horizon <= 1 else 0
        if max(gap, self._spacing()) >= horizon - slack:
            return None
        between = _count(gap, "day") if round(gap * 24) > 0 else None
        return LabelOverlap(place, between, _count(horizon, "day"), evidence)

    def _horizon(self, border: Border) -> tuple[float | None, Evidence]:
        """How many days after a row's time its label is decided."""
        if declared := self.m.project.settings.horizon:
            text = f"the labels' horizon is declared to be {_count(declared, 'day')}"
            in_time = border.by is By.VALUE or self.features.hints.time
            return declared if in_time else None, Evidence(Basis.DECLARED, text)
        horizon, site = None, None
        if self._label_steps:
            row_times = self._row_times(border)
            start, end, step = self._label_window(frozenset(row_times))
            origins = [Time.unknown(COLUMN, name) for name in row_times]
            # One cutoff for all rows leaves no period to hold out.
            stamped = SNAPSHOT_COLUMNS.get(self.m, border.column)
            if start and border.by is By.VALUE and (stamped or not border.column):
                origins.append(start)
            if border.by is By.POSITION and not self.features.hints.time:
                origins = []
            lengths = [each.minus(origin).in_days for origin in origins if (each := end or start)]
            horizon, site = next(filter(None, lengths), None), step.site
        text = f"the label looks {_count(horizon or 0, 'day')} ahead"
        return horizon, Evidence(Basis.CODE, text, None, site)

    def _spacing(self) -> float:
        """Cutoffs from a range of dates are never closer than its step."""
        conditions = [c for step in self._label_steps for c in step.window.limits.conditions]
        steps = [SPACING.get(self.m, name) for each in conditions for name in each.factors(MOMENT)]
        return max((step.in_days or 0 for step in steps if step), default=0)


def _is_last(time: Time, border: Border) -> bool:
    columns = [name.rpartition(" ")[0] for name in time.factors(NEWEST)]
    return columns == [border.column] and len(time.terms) == 1 and time.days + time.months >= 0


def _is_moment(name: str) -> bool:
    return is_known(name) and names.names_a_moment(name)


def _is_attribute(name: str) -> bool:
    return names.names_a_beginning(name) or names.is_prediction_time_name(name)


def _is_already_cut(source: Source) -> bool:
    return not _ALREADY_CUT.isdisjoint(file_words(source))


def _lists_entities(source: Source) -> bool:
    """The dates in `customers.csv` describe customers."""
    nouns = [word for word in file_words(source) if word not in ("csv", "parquet")]
    return len(nouns) == 1 and names.is_entity_name(nouns[0].removesuffix("s") + "_id")


def _holds_events(step: WindowStep) -> bool:
    """A joined table may as well have one row for each key, unless this is so."""
    deduplicated = bool(step.keys)
    return deduplicated or lists_events(step.window.sources[0])


def _spoken(time: Time) -> str:
    if is_known(text := time.text()):
        return text
    columns = [name for name in time.factors(COLUMN) if is_known(name)]
    return f"each row's `{columns[0]}`" if columns else "a cutoff"


def _count(number: float, unit: str) -> str:
    if unit == "day" and 0 < number < 1:
        number, unit = number * 24, "hour"
    return f"{round(number):,} {unit}{'' if round(number) == 1 else 's'}"
