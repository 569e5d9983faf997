"""Each rule's two examples run with the real libraries, on the data of the prelude."""

import warnings

import numpy as np
import pandas as pd
import pytest

from leakguard import rules
from leakguard.model.codes import NAMES

ROWS = 240
NEED_PYTORCH = ("LG405", "LG406")  # tests/stacks runs LG405's; LG406's needs torchvision too
PRELUDE = """
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.datasets import load_diabetes, make_classification
from sklearn.ensemble import *
from sklearn.feature_selection import *
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import *
from sklearn.metrics import *
from sklearn.model_selection import (
    GridSearchCV, GroupKFold, KFold, RepeatedKFold, TimeSeriesSplit, cross_val_score,
    train_test_split,
)
from sklearn.neighbors import *
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import *
from sklearn.svm import SVC, SVR
from xgboost import XGBRegressor

from leakguard.model_selection import GroupTimeSeriesSplit

X, y = make_classification(240, weights=[0.7], random_state=0)
"""


def tables():
    chance = np.random.default_rng(0)

    def counts(*names):
        return {name: chance.integers(1, 200, ROWS) for name in names}

    homes = pd.DataFrame(counts("area", "rooms") | {"town": chance.integers(0, 6, ROWS)})
    days = pd.date_range("2024-01-01", periods=ROWS)
    people = chance.integers(0, 60, ROWS)
    left = chance.random(ROWS) < 0.3
    return {
        "homes.csv": homes.assign(price=1000 * homes["area"] + chance.integers(0, 9000, ROWS)),
        "sales.csv": pd.DataFrame({"date": days} | counts("visits", "sold")),
        "visits.csv": pd.DataFrame({"patient_id": people} | counts("dose", "age", "pressure")),
        "usage.csv": pd.DataFrame({"user_id": people, "date": days} | counts("minutes", "spend")),
        "orders.csv": pd.DataFrame(
            {"customer_id": people, "ordered_at": days + pd.Timedelta(days=90)} | counts("amount")
        ),
        "members.csv": pd.DataFrame(
            counts("age", "visits") | {"exit_fee": 25 * left, "left": left}
        ),
        "listings.csv": pd.concat(
            [pd.DataFrame(chance.random((ROWS, 3)), columns=["area", "age", "price"])] * 2
        ),
    }


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in tables().items():
        table.to_csv(name, index=False)

    def run(example):
        variables = {}
        np.random.seed(0)
        exec(PRELUDE, variables)
        with warnings.catch_warnings():
            # scikit-learn only warns if a fold fails, or if it takes a price for a class.
            warnings.simplefilter("error", UserWarning)
            warnings.simplefilter("error", RuntimeWarning)
            exec(example, variables)

    return run


@pytest.mark.parametrize("kind", ["bad", "good"])
@pytest.mark.parametrize("code", [code for code in NAMES if code not in NEED_PYTORCH])
def test_the_example_runs(run, capsys, code, kind):
    example = getattr(rules.load(code), kind)
    if (code, kind) == ("LG001", "bad"):
        with pytest.raises(SyntaxError):
            run(example)
    else:
        run(example)
        assert "nan" not in capsys.readouterr().out
