"""Guarded models that release 0.1.0 pickled still open, and still guard."""

import pickle
from pathlib import Path

import pytest
from sklearn.model_selection import KFold, cross_val_score

from leakguard.runtime import LeakageWarning
from tests.runtime.helpers import raised_codes
from tests.runtime.stored.model import Threshold, labels, rows

pytestmark = pytest.mark.filterwarnings("error::leakguard.runtime.LeakageWarning")

X, y = rows(), labels()
SCALED = X.assign(a=(X["a"] - X["a"].mean()) / X["a"].std())


def load(name):
    return pickle.loads((Path(__file__).with_name("stored") / f"{name}.pickle").read_bytes())


def holdout(model, X):
    return model.fit(X[:200], y[:200]).score(X[200:], y[200:])


def test_a_fitted_model_keeps_its_parameters_and_predictions():
    model, plain = load("fitted"), Threshold(margin=0.25).fit(X, y)
    assert isinstance(model, Threshold)
    assert vars(model) == pytest.approx(vars(plain))
    assert model.predict(X).tolist() == plain.predict(X).tolist()
    with pytest.warns(LeakageWarning, match="not checked"):
        assert model.score(X, y) == plain.score(X, y)


@pytest.mark.parametrize("name", ["unfitted", "fitted"])
def test_it_catches_a_leak_and_can_be_pickled_again(name):
    for model in load(name), pickle.loads(pickle.dumps(load(name))):
        assert holdout(model, X) > 0.5
        assert raised_codes(lambda model=model: holdout(model, SCALED)) == {"LG102"}


def test_groups_and_time_are_kept():
    folds = KFold(shuffle=True, random_state=0)
    found = raised_codes(lambda: cross_val_score(load("groups"), X, y, cv=folds))
    assert found == {"LG201", "LG202"}


def test_on_leak_and_the_rule_selection_are_kept():
    with pytest.warns(LeakageWarning, match="LG102"):
        holdout(load("warning"), SCALED)
    assert load("warning").fit(X, y).score(X[:100], y[:100]) > 0.5  # LG204 is ignored
