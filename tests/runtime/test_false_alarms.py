"""The numeric detectors are silent on data that nothing was done to.

benchmarks/false_alarms.py does the same on public tables, over more seeds.
"""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_score

import leakguard

pytestmark = pytest.mark.filterwarnings("error::leakguard.runtime.LeakageWarning")

TABLES = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "diabetes": datasets.load_diabetes,
    "raw diabetes": lambda **options: datasets.load_diabetes(scaled=False, **options),
}


@pytest.mark.parametrize("name", TABLES)
def test_bundled_tables(name):
    X, y = TABLES[name](return_X_y=True, as_frame=True)
    for seed, count in enumerate((10, 3)):
        folds = KFold(count, shuffle=True, random_state=seed)
        assert np.isfinite(cross_val_score(leakguard.guard(DummyRegressor()), X, y, cv=folds)).all()
    with leakguard.audit() as report:
        cross_val_score(DummyRegressor(), X, y, cv=folds)
    assert (report.findings, report.scorings) == ([], 3)
