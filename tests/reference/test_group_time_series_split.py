import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate

from leakguard.model_selection import GroupTimeSeriesSplit
from reference_pipeline.synthetic import generate


def panel(customers=60, months=12):
    index = pd.MultiIndex.from_product([range(customers), range(months)], names=["id", "month"])
    return index.to_frame(index=False)


def splits(rows, *args, time="month", groups=None, **options):
    splitter = GroupTimeSeriesSplit(*args, time=time, **options)
    groups = rows["id"] if groups is None else groups
    return [(list(train), list(test)) for train, test in splitter.split(rows, groups=groups)]


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    count=st.integers(1, 4),
    size=st.integers(1, 2),
    gap=st.integers(0, 2),
    folds=st.integers(2, 5),
    seed=st.integers(0, 99),
)
def test_windows_roll_forward_and_keep_customers_on_one_side(count, size, gap, folds, seed):
    rows = panel().sample(frac=0.8, random_state=seed)
    found = splits(rows, count, test_size=size, gap=gap, n_group_folds=folds, random_state=seed)
    assert len(found) == count
    for start, (train, test) in zip(range(12 - count * size, 12, size), found, strict=True):
        train, test = rows.iloc[train], rows.iloc[test]
        assert set(train["id"]).isdisjoint(test["id"])
        assert set(test["month"]) == set(range(start, start + size))
        assert set(train["month"]) == set(range(start - gap))


def test_churn_rate_on_each_side_is_that_of_its_months():
    rows = generate()
    for positions in splits(rows, 3, n_group_folds=3, groups=rows["customer_id"]):
        train, test = (rows.iloc[side] for side in positions)
        for side in train, test:
            same_months = rows[rows["month"].isin(side["month"])]
            assert side["churned"].mean() == pytest.approx(same_months["churned"].mean(), abs=0.02)

        # The obvious alternative keeps the past of those who are gone by the test window.
        still_there = rows.loc[rows["month"].isin(test["month"]), "customer_id"]
        naive = rows[rows["month"].isin(train["month"]) & ~rows["customer_id"].isin(still_there)]
        assert naive["churned"].mean() > 1.5 * train["churned"].mean()


def held_out_ids(rows, **options):
    [(_, test)] = splits(rows, 1, **options)
    return set(rows["id"].iloc[test])


def test_a_customer_keeps_its_fold_when_rows_are_added():
    before = held_out_ids(panel(customers=30))
    assert before == {id for id in held_out_ids(panel(customers=90, months=20)) if id < 30}
    assert before != held_out_ids(panel(customers=30), random_state=1)


def test_folds_are_the_same_on_every_machine():
    assert held_out_ids(panel(customers=20)) == {10, 19, 4, 6}


@pytest.mark.parametrize("kind", [float, str, "category", "Int64"])
def test_the_type_of_the_id_does_not_matter(kind):
    rows = panel()
    assert splits(rows, groups=rows["id"].astype(kind)) == splits(rows)


def test_folds_can_be_cut_from_what_a_test_split_left():
    rows = panel(customers=200)
    [(development, _)] = splits(rows, 1)
    assert len(splits(rows.iloc[development], 5)) == 5


def test_time_can_be_given_in_any_ordered_form():
    rows = panel()
    expected = splits(rows)
    dates = pd.Series(pd.date_range("2024-01-01", periods=12, freq="MS")[rows["month"]])
    for time in dates, dates.dt.to_period("M"), dates.astype(str), dates.dt.date, list(dates):
        assert splits(rows.to_numpy(), time=time, groups=rows["id"]) == expected
    assert splits(rows.set_index("month")) == expected
    assert splits(pl.from_pandas(rows)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_splits": 0}, "`n_splits` must be an integer of at least 1"),
        ({"test_size": 0.2}, "`test_size` must be an integer"),
        ({"n_splits": 12}, "need at least 13 distinct times, and the rows have 12"),
        ({"time": "day"}, "no column or index level 'day'"),
        ({"time": [1, 2, 3]}, "inconsistent numbers of samples"),
        ({"time": ["1/2/2024", "10/1/2024"] * 360}, "not an ISO 8601 date"),
        ({"time": [np.nan, *range(719)]}, "`time` is missing in 1 of the rows"),
        ({"groups": [None, *range(719)]}, "`groups` is missing in 1 of the rows"),
        ({"groups": ["only one"] * 720}, "Split 1 has no"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        splits(panel(), **options)


def test_groups_are_required():
    with pytest.raises(ValueError, match="needs `groups`"):
        next(GroupTimeSeriesSplit(time="month").split(panel()))


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_accepts_it(routing):
    if routing:
        pytest.importorskip("sklearn", minversion="1.4")
    rows = panel()
    y = np.arange(len(rows)) % 2
    cv = GroupTimeSeriesSplit(3, time="month")
    groups = {"groups": rows["id"]}
    with sklearn.config_context(enable_metadata_routing=routing):
        passed = {"params": groups} if routing else groups
        scored = cross_validate(LogisticRegression(), rows, y, cv=cv, return_indices=True, **passed)
        search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=cv).fit(rows, y, **groups)
    assert [list(test) for test in scored["indices"]["test"]] == [t for _, t in splits(rows, 3)]
    assert search.n_splits_ == 3
    assert "n_splits=3" in repr(cv)
