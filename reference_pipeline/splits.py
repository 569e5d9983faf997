"""Every way in which rows are set apart. A customer is never on both sides."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import pandas as pd
from sklearn.model_selection import GroupKFold

from leakguard.model_selection import GroupTimeSeriesSplit

from .settings import CUSTOMER, LABEL, TIME

FOLDS = 3
REPEATS = 5
FEWEST_TO_TRAIN_ON = 10  # rows of each class


class TooFewRowsError(ValueError):
    """A side of a split cannot be learned from, or cannot be scored."""


def separate(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Features and label. The customer goes into the index, where `CustomerFolds` finds it."""
    rows = rows.set_index(CUSTOMER)
    return rows.drop(columns=[LABEL, TIME]), rows[LABEL]


class CustomerFolds(GroupKFold):  # type: ignore[misc]
    """Folds for use inside an estimator, by the customer in the index of `X`.

    `TargetEncoder` and `StackingClassifier` need each row to be held out exactly once, which rules
    out folds in time, and the stack has no way to pass `groups` on.
    """

    def split(self, X: pd.DataFrame, y: Any = None, groups: Any = None) -> Any:
        return super().split(X, y, groups=X.index)


def is_snapshot(rows: pd.DataFrame) -> bool:
    """Whether all rows describe one moment, so that no time order applies."""
    return rows[TIME].nunique() == 1


def fewest_periods(gap: int) -> int:
    """Enough for the test set, the validation folds, a period before them, and both gaps."""
    return next(n for n in count(1) if n - _test_periods(n) >= FOLDS + 1 + 2 * gap)


def _test_periods(periods: int) -> int:
    return max(1, round(periods / 4))


def hold_out(rows: pd.DataFrame, seed: int, gap: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hold out a third of the customers in the last quarter of the time; keep the rest's past."""
    if is_snapshot(rows):
        splitter = GroupKFold(FOLDS, shuffle=True, random_state=seed)
    else:
        periods = _test_periods(rows[TIME].nunique())
        splitter = GroupTimeSeriesSplit(
            1, time=TIME, test_size=periods, gap=gap, n_group_folds=FOLDS, random_state=seed
        )
    kept, held_out = next(splitter.split(rows, groups=rows[CUSTOMER]))
    return _checked(rows.iloc[kept], rows.iloc[held_out])


def validation_folds(
    rows: pd.DataFrame, seed: int, gap: int
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Folds that roll forward in time or, for a snapshot, K-fold repeated five times."""
    if is_snapshot(rows):
        splitters = [GroupKFold(FOLDS, shuffle=True, random_state=seed + n) for n in range(REPEATS)]
    else:
        periods = (rows[TIME].nunique() - gap) // (FOLDS + 1)
        splitters = [
            GroupTimeSeriesSplit(
                FOLDS, time=TIME, test_size=periods, gap=gap, n_group_folds=FOLDS, random_state=seed
            )
        ]
    for splitter in splitters:
        for train, validation in splitter.split(rows, groups=rows[CUSTOMER]):
            yield _checked(rows.iloc[train], rows.iloc[validation])


def _checked(train: pd.DataFrame, held_out: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    for side, name, fewest in (train, "training", FEWEST_TO_TRAIN_ON), (held_out, "held-out", 1):
        leavers = int(side[LABEL].sum())
        if min(leavers, len(side) - leavers) < fewest:
            raise TooFewRowsError(
                f"too little data: the {name} side of a split has {leavers} rows of leavers and "
                f"{len(side) - leavers} of others, and needs at least {fewest} of each"
            )
    return train, held_out


def describe(name: str, rows: pd.DataFrame) -> dict[str, Any]:
    """One side of a split, for the report and the log."""
    first, last = rows[TIME].agg(["min", "max"]).astype(str)
    return {
        "part": name,
        "rows": len(rows),
        "customers": rows[CUSTOMER].nunique(),
        "from": first,
        "to": last,
        "churn rate": float(rows[LABEL].mean()),
    }
