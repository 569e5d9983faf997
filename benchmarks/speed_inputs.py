"""Generated projects and scripts of any size, for `speed.py`."""

from pathlib import Path

HELPERS = """\
import pandas as pd
from sklearn.metrics import mean_absolute_error
from sklearn.preprocessing import StandardScaler


def load(name):
    df = pd.read_csv(f"data/{name}.csv").dropna(subset=["price"])
    return df.drop(columns="price"), df["price"]


def scaled(train, test):
    scaler = StandardScaler().fit(train)
    return scaler.transform(train), scaler.transform(test)


def error(model, X, y):
    return mean_absolute_error(y, model.predict(X))
"""
IMPORTS = """\
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

from helpers import error, load, scaled

"""
EXPERIMENT = """\
def experiment_{n}(alpha):
    X, y = load("houses_{n}")
    X["ratio"] = X["rooms"] / X["area"]{fill}
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state={n})
    X_train, X_test = scaled(X_train, X_test)
    model = Ridge(alpha=alpha).fit(X_train, y_train)
    return error(model, X_test, y_test)


print(experiment_{n}(0.5))
"""
LINES_AN_EXPERIMENT = EXPERIMENT.count("\n")


def experiment(n):
    """One in ten has a leak, so that reporting is timed too."""
    return EXPERIMENT.format(n=n, fill="" if n % 10 else '.fillna(X["area"].mean())')


def new_project(folder: Path):
    folder.mkdir()
    (folder / "pyproject.toml").touch()
    return folder


def write_modules(folder: Path, count):
    (new_project(folder) / "helpers.py").write_text(HELPERS)
    for n in range(count):
        (folder / f"experiment_{n}.py").write_text(IMPORTS + experiment(n))
    return folder


def write_script(folder: Path, lines):
    (new_project(folder) / "helpers.py").write_text(HELPERS)
    body = "".join(map(experiment, range(lines // LINES_AN_EXPERIMENT)))
    (folder / "experiments.py").write_text(IMPORTS + body)
    return folder
