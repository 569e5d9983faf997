"""The splitter that LG201 and LG202 point to. It needs the `sklearn` extra."""

from __future__ import annotations

from collections.abc import Iterator
from hashlib import blake2b
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

__all__ = ["GroupTimeSeriesSplit"]

# pandas 1 has no name for the format, but reads any ISO 8601 text when it is given one of them.
_ISO_8601 = "%Y-%m-%d" if pd.__version__.startswith("1.") else "ISO8601"


class GroupTimeSeriesSplit(BaseCrossValidator):  # type: ignore[misc]
    """Folds that roll forward in time and keep each group (customer, patient) on one side.

    Groups are dealt into `n_group_folds` folds by a hash of their id. Each split tests on one
    fold's rows in a window of time, and trains on the other folds' rows before that window. The
    windows follow each other, and the last ends with the data.

    The hash never looks at when a group appears. Dropping the groups seen in the test window from
    the training rows instead would leave mostly those who had left, and distort the label's rate.

    Parameters
    ----------
    n_splits : int, default=5
        The number of splits. Use 1 to cut off a test set.
    time : str or array-like of shape (n_samples,)
        The name of a column or index level of `X`, or each row's time: numbers, dates, periods or
        ISO 8601 text. A period is one distinct value. The rows may be in any order.
    test_size : int, optional
        The periods in each test window. By default `n_periods // (n_splits + 1)`.
    gap : int, default=0
        The periods left out before each test window, for labels that take that long to be known.
    n_group_folds : int, default=5
        Each split tests on about one in this many groups. Splits take the folds in turn.
    random_state : int, default=0
        Salts the hash. With the same `random_state` and `n_splits`, a group keeps its fold on every
        machine, whichever other rows are present.

    Examples
    --------
    >>> folds = GroupTimeSeriesSplit(n_splits=3, time=frame["month"])  # doctest: +SKIP
    >>> cross_val_score(model, X, y, cv=folds, groups=frame["customer_id"])  # doctest: +SKIP
    """

    # Under metadata routing, ask for `groups` as scikit-learn's own group splitters do.
    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        n_splits: int = 5,
        *,
        time: str | ArrayLike,
        test_size: int | None = None,
        gap: int = 0,
        n_group_folds: int = 5,
        random_state: int = 0,
    ) -> None:
        _require_integer("n_splits", n_splits, least=1)
        _require_integer("gap", gap, least=0)
        _require_integer("n_group_folds", n_group_folds, least=2)
        _require_integer("random_state", random_state, least=0)
        if test_size is not None:
            _require_integer("test_size", test_size, least=1)
        self.n_splits = n_splits
        self.time = time
        self.test_size = test_size
        self.gap = gap
        self.n_group_folds = n_group_folds
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def split(
        self, X: Any, y: Any = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the positions of each split's training and test rows, earliest window first."""
        if groups is None:
            raise ValueError("GroupTimeSeriesSplit needs `groups`: the customer or id of each row.")
        times = self._times(X)
        check_consistent_length(X, y, groups, times)
        period, periods = _number_values(times, "time", sort=True)
        fold = self._deal(groups)

        size = self.test_size or max(1, len(periods) // (self.n_splits + 1))
        needed = self.n_splits * size + self.gap + 1
        if len(periods) < needed:
            raise ValueError(
                f"n_splits={self.n_splits}, test_size={size} and gap={self.gap} need at least "
                f"{needed} distinct times, and the rows have {len(periods)}."
            )

        for number in range(self.n_splits):
            start = len(periods) - (self.n_splits - number) * size
            held_out = fold == number % self.n_group_folds
            train = np.flatnonzero(~held_out & (period < start - self.gap))
            test = np.flatnonzero(held_out & (period >= start) & (period < start + size))
            if not (train.size and test.size):
                raise ValueError(
                    f"Split {number + 1} has no {'test' if train.size else 'training'} rows. With "
                    "few groups, lower `n_group_folds` or raise `test_size`. If these rows came "
                    "from another GroupTimeSeriesSplit, give this one a different `random_state`."
                )
            yield train, test

    def _times(self, X: Any) -> pd.Index[Any]:
        values: Any = self.time
        if isinstance(values, str):
            if values in getattr(X, "columns", ()):
                values = X[values]
            elif isinstance(X, pd.DataFrame | pd.Series) and values in X.index.names:
                values = X.index.get_level_values(values)
            else:
                raise ValueError(
                    f"X has no column or index level {values!r}. Keep it in X, or pass each "
                    "row's time as `time`."
                )
        times: pd.Index[Any] = pd.Index(values)
        if isinstance(times.dtype, pd.CategoricalDtype) and not times.dtype.ordered:
            times = pd.Index(np.asarray(times))
        if times.inferred_type != "string":
            return times
        # Text does not sort by time: "10/1/2024" comes before "2/1/2024".
        try:
            return pd.DatetimeIndex(pd.to_datetime(times, format=_ISO_8601, utc=True))
        except ValueError:
            raise ValueError(
                "`time` holds text that is not an ISO 8601 date, so its order is unknown. "
                "Convert it with pandas.to_datetime(..., format=...)."
            ) from None

    def _deal(self, groups: ArrayLike) -> NDArray[np.intp]:
        """The fold of each row's group."""
        group, ids = _number_values(pd.Index(np.asarray(groups)), "groups", sort=False)
        # With `n_splits` in the salt, folds can be cut from what a single split left for training.
        salt = f"{self.random_state}:{self.n_splits}"
        folds = [_stable_hash(salt, name) % self.n_group_folds for name in ids]
        return np.array(folds, dtype=np.intp)[group]


def _stable_hash(salt: str, name: object) -> int:
    # pandas turns an integer column into floats after a merge; 7.0 is still customer 7.
    if isinstance(name, float) and name.is_integer():
        name = int(name)
    return int.from_bytes(blake2b(f"{salt}:{name}".encode(), digest_size=8).digest())


def _number_values(
    values: pd.Index[Any], name: str, *, sort: bool
) -> tuple[NDArray[np.intp], pd.Index[Any]]:
    codes, distinct = values.factorize(sort=sort)
    if (missing := np.flatnonzero(codes < 0)).size:
        raise ValueError(
            f"`{name}` is missing in {missing.size} of the rows, first at position {missing[0]}."
        )
    return codes, pd.Index(distinct)


def _require_integer(name: str, value: object, *, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{name}` must be an integer of at least {least}, not {value!r}.")
