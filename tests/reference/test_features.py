import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from reference_pipeline.features import SMOOTHING, derive, make_features
from reference_pipeline.settings import QUICK, Settings
from reference_pipeline.splits import CustomerFolds, separate
from reference_pipeline.synthetic import generate
from reference_pipeline.transformers import GroupMedianImputer, PermutationSelector


@pytest.fixture(scope="module")
def data():
    return separate(generate(2_400))


def encoder():
    return make_features(Settings(effort=QUICK))[:-1]


@pytest.mark.parametrize(
    "transformer",
    [
        GroupMedianImputer(),
        PermutationSelector(LogisticRegression(), cv=2, n_repeats=1, random_state=0),
    ],
    ids=lambda transformer: type(transformer).__name__,
)
def test_transformers_pass_scikit_learns_checks(transformer):
    results = check_estimator(transformer, on_skip=None, on_fail=None)
    assert results
    assert [result for result in results if result["status"] == "failed"] == []


def test_gaps_get_the_training_median_of_their_group():
    imputer = GroupMedianImputer().fit([[0, 1], [0, 3], [1, 10], [1, 30], [1, 50], [2, np.nan]])
    filled = imputer.transform([[0, np.nan], [1, np.nan], [2, np.nan], [9, np.nan], [0, 700]])
    assert list(filled[:, 1]) == [2, 30, 10, 10, 700]


def test_selection_drops_useless_columns_unless_they_are_named():
    X = pd.DataFrame({"signal": np.tile([-1, 1], 30), "useless": 0, "named": 0, "plan=basic": 0})
    selector = PermutationSelector(LogisticRegression(), keep=("named", "plan"), random_state=0)
    selector.fit(X, X["signal"] > 0)
    assert list(selector.get_feature_names_out()) == ["signal", "named", "plan=basic"]


def test_a_ratio_over_zero_is_a_gap():
    derived = derive(pd.DataFrame({"active_days": [5, 5], "days_since_signup": [20, 0]}))
    np.testing.assert_array_equal(derived["active_share"], [0.25, np.nan])


def test_inner_folds_hold_out_each_row_once_with_its_customer(data):
    X, _ = data
    folds = list(CustomerFolds(5).split(X))
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(len(X)))
    assert all(set(X.index[train]).isdisjoint(X.index[held_out]) for train, held_out in folds)


def test_no_label_of_a_customer_reaches_its_own_features(data):
    X, y = data
    own = X.index == X.index.value_counts().idxmax()
    before, after = encoder().fit_transform(X, y), encoder().fit_transform(X, y.mask(own, 1 - y))
    pd.testing.assert_frame_equal(before[own], after[own])
    assert not before[~own].equals(after[~own])


def test_new_rows_use_the_smoothed_training_table_and_keep_their_gaps_marked(data):
    X, y = data
    city = X["city"].mode()[0]
    new = X.head(2).assign(
        city=[city, "elsewhere"], days_since_login=[np.nan, 3], plan="unheard of"
    )
    encoded = encoder().fit(X, y).transform(new)
    labels = y[X["city"] == city]
    smoothed = (labels.sum() + SMOOTHING * y.mean()) / (len(labels) + SMOOTHING)
    assert list(encoded["city"]) == pytest.approx([smoothed, y.mean()])
    assert list(encoded["missingindicator_days_since_login"]) == [True, False]
    assert list(encoded["days_since_login"]) == [X["days_since_login"].median(), 3]
