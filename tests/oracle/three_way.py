"""Runnable programs with training, validation and test rows, and steps that some of them steer."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from tests.oracle.programs import IMPORTS, with_imports

ROWS = 600
_IMPORTS = IMPORTS | {
    "lgb": "import lightgbm as lgb",
    "IsotonicRegression": "from sklearn.isotonic import IsotonicRegression",
    "log_loss": "from sklearn.metrics import log_loss",
    "precision_recall_curve": "from sklearn.metrics import precision_recall_curve",
}
_SPLITS = {
    "test first": """
X_rest, X_test, y_rest, y_test = train_test_split(X, y, random_state=0)
X_train, X_valid, y_train, y_valid = train_test_split(X_rest, y_rest, random_state=0)""",
    "parts of the rest": """
X_train, X_rest, y_train, y_rest = train_test_split(X, y, test_size=0.5, random_state=0)
X_valid, X_test, y_valid, y_test = train_test_split(X_rest, y_rest, random_state=0)""",
    "slices": """
X_train, X_valid, X_test = X[:300], X[300:450], X[450:]
y_train, y_valid, y_test = y[:300], y[300:450], y[450:]""",
}
# In the order in which they run: the rule for each step, and the text that its finding stands on.
STEPS = {
    "tuning": ("LG205", "losses.append"),
    "stopping": ("LG206", "model = lgb.train"),
    "calibration": ("LG204", "calibrator = "),
    "threshold": ("LG205", "precision_recall_curve(y"),
}


def table():
    chance = np.random.default_rng(0)
    frame = pd.DataFrame(chance.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
    signal = 2 * frame["a"] + frame["b"] + chance.normal(size=ROWS)
    return frame.assign(label=(signal > 0).astype(int))


class ThreeWay(NamedTuple):
    split: str
    steering: dict  # each step that is taken, and the rows that steer it: "valid" or "test"
    reports: tuple  # the rows whose scores are printed, in order

    def mended(self, step):
        return self._replace(steering=self.steering | {step: "valid"})

    def write(self, folder):
        """Gives the script's path. It leaves what each step decides in the variable `decided`."""
        (folder / "pyproject.toml").touch()
        (folder / "train.py").write_text(with_imports("\n".join(self._lines()), _IMPORTS))
        return folder / "train.py"

    def _lines(self):
        yield 'table = pd.read_csv("data.csv")\nX, y = table[["a", "b", "c"]], table["label"]'
        yield _SPLITS[self.split]
        yield 'decided = {}\nsettings = {"objective": "binary", "verbose": -1, "num_threads": 1}'
        data = "lgb.Dataset(X_train, y_train)"
        if rows := self.steering.get("tuning"):
            yield "rates, losses = [0.01, 0.3], []\nfor rate in rates:"
            yield f'    trial = lgb.train({{**settings, "learning_rate": rate}}, {data}, 8)'
            yield f"    losses.append(log_loss(y_{rows}, trial.predict(X_{rows})))"
            yield 'settings["learning_rate"] = decided["tuning"] = rates[np.argmin(losses)]'
        if rows := self.steering.get("stopping"):
            yield f"watch, stop = [lgb.Dataset(X_{rows}, y_{rows})], [lgb.early_stopping(2)]"
            yield f"model = lgb.train(settings, {data}, 12, valid_sets=watch, callbacks=stop)"
            yield 'decided["stopping"] = model.best_iteration'
        else:
            yield f"model = lgb.train(settings, {data}, 12)"
        risk = "model.predict(X_{0})"
        if rows := self.steering.get("calibration"):
            given = f"{risk.format(rows)}, y_{rows}"
            yield f'calibrator = IsotonicRegression(out_of_bounds="clip").fit({given})'
            yield 'decided["calibration"] = list(calibrator.y_thresholds_)'
            risk = f"calibrator.predict({risk})"
        yield "cut = 0.5"
        if rows := self.steering.get("threshold"):
            yield f"p, r, cuts = precision_recall_curve(y_{rows}, {risk.format(rows)})"
            yield 'cut = decided["threshold"] = cuts[np.nanargmax((p * r / (p + r))[:-1])]'
        for rows in self.reports:
            yield f"print(f1_score(y_{rows}, {risk.format(rows)} >= cut))"


def three_way_programs():
    sides = st.sampled_from(["valid", "test"])
    return st.builds(
        ThreeWay,
        st.sampled_from(list(_SPLITS)),
        st.fixed_dictionaries({}, optional=dict.fromkeys(STEPS, sides)),
        st.sampled_from([("test",), ("test", "valid"), ("valid", "test")]),
    )
