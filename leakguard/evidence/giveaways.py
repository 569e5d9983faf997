"""Find a column that alone tells the label. docs/data.md gives the tests and their reasons.

Strength alone convicts nothing, since honest measurements can be strong. A column must also have
the structure of a restated label, or stand far above every other column.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from leakguard.evidence import names, relations
from leakguard.evidence.columns import MAX_COLUMNS, CodedColumn, Vector, scattered
from leakguard.model.events import Basis, Evidence

_MIN_ROWS = 50
MAX_ROWS = 20_000
_MAX_CLASSES = 20
_SCREENED_ROWS = 128  # of the commonest class, and as many of the others
_SCREENED_CHANGES = 0.8  # as a share of those in no order
_MIN_ERRORS = 15  # that always answering the commonest class makes
_MIN_BIN = 5
_MAX_CATEGORIES = 32  # rarer ones are pooled
_MAX_LEVELS = 12  # a numeric column with more values is a measurement, not a code
# Shares of the errors of always answering the commonest class, that a column's own errors may be.
_EXACT = 0.01
_NEAR = 0.1
_NEAR_BOUND = 0.15  # the same, at the upper end of its confidence interval
_MEASUREMENT_BOUND = 0.05
_STRONG = 0.4  # a rival at or below this shows that the classes are simply easy to tell apart
_ONE_SIDED = 0.5  # for a column that is filled in for one class only
_STRONG_BESIDE_ONE_SIDED = 0.75
_MIN_ONE_SIDED_ROWS = 30
_MIN_RIVALS = 2
_MIN_RIVALS_OF_MEASUREMENT = 4
_MIN_ROWS_FOR_THRESHOLD = 100
_ROWS_FOR_SURE_THRESHOLD = 150  # with fewer, a threshold counts only if no rival is strong
_MAX_SKEW, _KURTOSIS = 0.75, (1.9, 5)  # of a bell curve, as a sample shows them
_MAX_NAMED = 4


class _Suspect(NamedTuple):
    loss: float  # its errors, as a share of those of the constant answer
    rivals_needed: int  # how many other columns there must be, all weak; 0 if structure convicts
    groups: Vector | None = None  # the groups of rows by which it answers, if it errs at times
    strong: float = _STRONG  # the loss up to which a rival clears it


def find(
    columns: Sequence[CodedColumn], label: CodedColumn, place: str, innocent: frozenset[str]
) -> list[Evidence]:
    """The giveaways among `columns`, the strongest first. `innocent` names are never accused."""
    known = np.flatnonzero(~np.isnan(label.values))
    if len(known) < _MIN_ROWS or not columns:
        return []
    rows = known[scattered(len(known), MAX_ROWS)]
    with np.errstate(all="ignore"):
        label = label.take(rows)
        target = _target(label)
        screened = target.screen(columns, rows)[:MAX_COLUMNS]
        suspects = {
            at: suspect
            for at in screened
            if columns[at].name not in innocent
            and (suspect := target.examine(columns[at].take(rows)))
        }
        if not suspects:
            return []
        examined = {*screened, *range(min(len(columns), MAX_COLUMNS))}
        others = [columns[at].take(rows) for at in sorted(examined.difference(suspects))]
        rivals = target.losses_of_unrelated(others, list(suspects.values()))
    best = min([1.0, *rivals])
    guilty = [
        (suspect.loss, at)
        for at, suspect in suspects.items()
        if not suspect.rivals_needed
        or (len(rivals) >= suspect.rivals_needed and best > suspect.strong)
    ]
    subject = f"`{label.name}`" if label.name else "the label"
    where = f" in {place}" if place else ""
    rival = f"; the next best column gives {_percent(best)}" if rivals else ""
    found = []
    for loss, at in sorted(guilty)[:_MAX_NAMED]:
        name, _, _, position = columns[at]
        feature = f"`{name}`" if name else f"column {position}"
        text = f"{feature} alone predicts {subject}{where} with {_percent(loss)} {target.gain}"
        found.append(Evidence(Basis.DATA, text + rival, name))
    return found


def related(columns: Sequence[CodedColumn], label: CodedColumn) -> list[int]:
    """The columns that pass a quick test, as each that tells the label does."""
    rows = np.flatnonzero(~np.isnan(label.values))
    if len(rows) < _MIN_ROWS or not columns:
        return []
    return _target(label.take(rows)).screen(columns, rows)[:MAX_COLUMNS]


def candidates(columns: Sequence[CodedColumn], label: CodedColumn) -> list[int]:
    """The columns that a few rows do not clear, for a caller that cannot read them all."""
    rows = np.flatnonzero(~np.isnan(label.values))
    with np.errstate(all="ignore"):
        likely = related(columns, label)
        target = _target(label.take(rows)) if likely else None
        return [at for at in likely if target and target.examine(columns[at].take(rows))]


def _target(label: CodedColumn) -> _Amounts | _Classes:
    many = label.ordered and len(np.unique(label.values)) > _MAX_CLASSES
    return _Amounts(label) if many else _Classes(label)


class _Classes:
    """A label of classes, by which a column is judged on its wrong answers."""

    def __init__(self, label: CodedColumn) -> None:
        values, self.codes, counts = np.unique(
            label.values, return_inverse=True, return_counts=True
        )
        self.count, self.commonest = len(counts), counts.argmax()
        self.baseline = int(counts.sum() - counts.max())
        self.bin_size = max(_MIN_BIN, self.baseline // 50)
        answer = "the commonest class"
        if label.ordered and values.tolist() == [0, 1]:
            answer = "yes" if self.commonest else "no"
        self.gain = f"fewer errors than always answering {answer}"

    def screen(self, columns: Sequence[CodedColumn], rows: Vector) -> list[int]:
        """A quick test on a few rows: sorted by a giveaway, the class seldom changes."""
        if self.count > 5 * _MAX_CLASSES:
            return []
        chance = np.random.default_rng(0)
        common = self.codes == self.commonest
        sides = (np.flatnonzero(side) for side in (common, ~common))
        few = chance.permutation(
            np.concatenate([s[scattered(len(s), _SCREENED_ROWS)] for s in sides])
        )
        codes, picked = self.codes[few], rows[few]
        values = [
            column.values[picked]
            if column.ordered
            else _pooled(column.take(picked).codes(), 3, _MAX_CATEGORIES)
            for column in columns
        ]
        in_order = codes[np.argsort(values, axis=1, kind="stable")]
        changes = np.count_nonzero(np.diff(in_order, axis=1), axis=1)
        most = _SCREENED_CHANGES * np.count_nonzero(np.diff(codes)) + self.count
        # The strongest come first, since of very many only some are examined.
        return [at for at in np.argsort(changes, kind="stable").tolist() if changes[at] <= most]

    def losses_of_unrelated(
        self, others: list[CodedColumn], suspects: list[_Suspect]
    ) -> list[float]:
        """A column that errs on the same rows as a suspect is that suspect in other units."""
        mistakes = [
            self._wrong(suspect.groups) for suspect in suspects if suspect.groups is not None
        ]
        losses = []
        for column in others:
            wrong = self._wrong(_bins(column, self.bin_size))
            if not any(np.sum(wrong & own) > np.sum(wrong | own) / 2 for own in mistakes):
                losses.append(min(float(wrong.sum() / self.baseline), 1.0))
        return losses

    def examine(self, column: CodedColumn) -> _Suspect | None:
        if self.baseline < _MIN_ERRORS:
            return None
        if not column.ordered and names.is_entity_name(column.name or ""):
            return None  # a label that is the same in all rows of an entity is LG202's business
        codes = column.codes()
        as_code = not column.ordered or codes.max() < _MAX_LEVELS
        # Of a measurement, only a value that stands for a class counts here, as a fee of 0 does.
        groups = _pooled(codes, self.bin_size, _MAX_CATEGORIES if as_code else self.count)
        errors = self._errors(groups)
        loss = errors / self.baseline
        if errors and self._is_own_past(column, groups, errors):
            return None
        if loss <= _EXACT:
            return _Suspect(loss, 0)
        if column.ordered and (suspect := self._as_threshold(column.values.astype(float))):
            return suspect
        if loss <= _NEAR and self._bound(errors) <= _NEAR_BOUND:
            return _Suspect(loss, _MIN_RIVALS, groups)
        if self._is_one_sided(codes):
            return _Suspect(loss, _MIN_RIVALS, groups, _STRONG_BESIDE_ONE_SIDED)
        if column.ordered and not self._is_bell_shaped(column.values.astype(float)):
            bins = _bins(column, self.bin_size)
            errors = self._errors(bins)
            if self._bound(errors) <= _MEASUREMENT_BOUND and self._is_simple(bins):
                return _Suspect(errors / self.baseline, _MIN_RIVALS_OF_MEASUREMENT, bins)
        return None

    def _table(self, groups: Vector) -> Vector:
        cells = (groups.max() + 1) * self.count
        counts = np.bincount(groups * self.count + self.codes, minlength=cells)
        return counts.reshape(-1, self.count)

    def _wrong(self, groups: Vector) -> Vector:
        """Each row is given the commonest class of the other rows in its group."""
        counts = self._table(groups)
        second, first = np.sort(counts, axis=1)[:, -2:].T
        answers = np.where(first > second, counts.argmax(axis=1), -1)
        return np.asarray(answers[groups] != self.codes)

    def _errors(self, groups: Vector) -> int:
        return int(self._wrong(groups).sum())

    def _bound(self, errors: int) -> float:
        return float(errors + 1 + 2 * np.sqrt(errors + 1)) / self.baseline

    def _is_one_sided(self, codes: Vector) -> bool:
        """A fee or a reason that most of the rarer class has, and no other row.

        A plain flag is not enough: a symptom, too, may be seen only in the sick.
        """
        filled = codes != np.bincount(codes).argmax()
        if codes.max() < 2 or self.count > 2 or self.commonest in self.codes[filled]:
            return False
        return bool(filled.sum() >= max(_MIN_ONE_SIDED_ROWS, _ONE_SIDED * self.baseline))

    def _is_bell_shaped(self, values: Vector) -> bool:
        """An honest measurement scatters round a mean in each class, however far apart they lie."""
        for code in range(self.count):
            own = values[(self.codes == code) & np.isfinite(values)]
            if not len(own):
                return False
            skew, kurtosis = (np.mean(((own - own.mean()) / own.std()) ** n) for n in (3, 4))
            if not (abs(skew) < _MAX_SKEW and _KURTOSIS[0] < kurtosis < _KURTOSIS[1]):
                return False
        return True

    def _is_simple(self, bins: Vector) -> bool:
        """Whether a few ranges hold the classes. Copied rows can make any column look perfect."""
        counts = self._table(bins)
        answers = counts[counts.any(axis=1)].argmax(axis=1)
        return bool(np.count_nonzero(np.diff(answers)) <= 2 * self.count)

    def _is_own_past(self, column: CodedColumn, groups: Vector, errors: int) -> bool:
        """A state that seldom changes is told well, and honestly, by its last value."""
        if names.says_past(column.name or ""):
            return True
        return self._errors(np.roll(groups, -1)) < errors - 2

    def _as_threshold(self, values: Vector) -> _Suspect | None:
        """The classes are ranges of the column, as they are of a sorted file's row number."""
        parts = relations.class_ranges(values, self.codes)
        least = max(_MIN_ROWS_FOR_THRESHOLD, (1 - _NEAR) * len(values))
        if not parts or min(map(len, parts)) < _MIN_BIN or sum(map(len, parts)) < least:
            return None
        pairs = pairwise(parts)
        # Rounding can leave one value on both sides.
        ties = sum(min(np.sum(low == high[0]), np.sum(high == low[-1])) for low, high in pairs)
        if ties > _NEAR / 2 * self.baseline or not relations.is_thresholded(parts):
            return None
        few = len(values) < _ROWS_FOR_SURE_THRESHOLD
        return _Suspect(float(ties / self.baseline), _MIN_RIVALS if few else 0)


class _Amounts:
    """A numeric label. Honest columns can explain nearly all of it, so only a function counts."""

    gain = "less squared error than always answering the mean"

    def __init__(self, label: CodedColumn) -> None:
        self.values = label.values.astype(float)
        self.sorted = bool(relations.is_monotone(np.diff(self.values)))

    def screen(self, columns: Sequence[CodedColumn], rows: Vector) -> list[int]:
        few = scattered(len(rows), _SCREENED_ROWS)
        few = rows[few[np.argsort(self.values[few])]]
        steps = np.diff(np.array([column.values[few] for column in columns]), axis=1)
        likely = relations.is_monotone(steps, 0.1)
        return [at for at, column in enumerate(columns) if likely[at] and column.ordered]

    def losses_of_unrelated(self, others: list[CodedColumn], _: list[_Suspect]) -> list[float]:
        return [self._loss(column) for column in others]

    def _loss(self, column: CodedColumn) -> float:
        bins = _bins(column, max(_MIN_BIN, len(self.values) // 50))
        sizes = np.bincount(bins)[bins]
        others = (np.bincount(bins, self.values)[bins] - self.values) / (sizes - 1)
        guesses = np.where(sizes > 1, others, self.values.mean())
        return min(float(np.mean((guesses - self.values) ** 2) / self.values.var()), 1.0)

    def examine(self, column: CodedColumn) -> _Suspect | None:
        name = column.name or ""
        # A total that only grows is a function of the date, and of its own last value.
        if names.says_past(name) or names.may_hold_times(name):
            return None
        if self.sorted and not names.says_row_number(name):
            return None
        finite = np.isfinite(column.values)
        values, target = column.values[finite], self.values[finite]
        if len(values) < (1 - _NEAR) * len(finite):
            return None
        fit = relations.monotony(values, target)
        if fit.distinct < _MAX_CLASSES or fit.resolution < 0.5 or fit.reversals > _EXACT:
            return None
        signed = fit.sign * values
        between = np.interp(signed, np.sort(signed), np.sort(target))
        return _Suspect(min(float(np.var(between - target) / target.var()), _NEAR), 0)


def _pooled(codes: Vector, least: int, most: int) -> Vector:
    """A group for each of the `most` commonest values with `least` rows, and 0 for the others."""
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:most]
    common = common[counts[common] >= least]
    groups = np.zeros(len(counts), int)
    groups[common] = 1 + np.arange(len(common))
    return np.asarray(groups[codes])


def _bins(column: CodedColumn, size: int) -> Vector:
    """Groups of about `size` rows with like values. A common value has a group of its own."""
    codes = column.codes()
    if not column.ordered:
        return _pooled(codes, size, _MAX_CATEGORIES)
    counts = np.bincount(codes)
    common = counts >= size
    starts = np.diff((np.cumsum(counts) - counts) // size, prepend=0) > 0
    return np.asarray(np.cumsum(starts | common | np.roll(common, 1))[codes])


def _percent(loss: float) -> str:
    """Rounded down, so that 100% means no error."""
    return f"{int(100 * (1 - loss) + 1e-6)}%"
