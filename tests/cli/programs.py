"""Small programs that the tests of the command share."""

import json
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

IMPORTS = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
"""
LOAD = """\
df = pd.read_csv("houses.csv")
X, y = df[["area", "rooms"]], df["price"]
"""
SCALE = "X = StandardScaler().fit_transform(X)"
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y)\n"
SCORE = """\
model = Ridge().fit(X_train, y_train)
print(model.score(X_test, y_test))
"""


def script(step):
    """`step` starts on row 8, before the split."""
    return f"{IMPORTS}{LOAD}{step}\n{SPLIT}{SCORE}"


LEAKY = script(SCALE)
CLEAN = script("X = X / 100")
TWO_FAULTS = (
    LEAKY + "roc_auc_score(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test))\n"
)
WARNING_ONLY = f"""{IMPORTS}{LOAD}{SPLIT}\
scaler = StandardScaler().fit(X_train)
X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
print(cross_val_score(Ridge(), X_train, y_train))
{SCORE}"""

HELPER = """\
from sklearn.preprocessing import StandardScaler


def prepare(X):
    return StandardScaler().fit_transform(X)
"""
CALLER = "from features import prepare\n" + script("X = prepare(X)")


def notebook(*sources):
    """As Jupyter saves it. A source that starts with `## ` is Markdown."""
    cells = [
        {
            "cell_type": "markdown" if source.startswith("## ") else "code",
            "metadata": {},
            "source": source.splitlines(keepends=True),
        }
        for source in sources
    ]
    return json.dumps(
        {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1
    )


NOTEBOOK = notebook("## Prices", IMPORTS, LOAD + SCALE, SPLIT + SCORE)
