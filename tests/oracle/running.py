"""Finds the truth about a program by running it: do the held-out rows shape the training matrix?"""

import contextlib
import io
import runpy
import sys
import warnings
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

ROWS = 120
FEATURES = ["a", "b", "c", "d"]


def table():
    """`a` has gaps, and `d` says least about the label, of which a third is positive."""
    chance = np.random.default_rng(0)
    label = chance.permutation(np.arange(ROWS) % 3 == 0).astype(int)
    frame = pd.DataFrame(chance.uniform(1, 9, (ROWS, 4)), columns=FEATURES)
    frame["d"] -= frame["d"].groupby(label).transform("mean") - 5
    frame[["a", "b", "c"]] += np.outer(label, [0.9, 0.6, 0.3])
    frame.loc[chance.choice(ROWS, 20, replace=False), "a"] = np.nan
    return frame.assign(town=chance.choice(list("pqrstu"), ROWS), label=label)


def changed(frame, rows, labels=False):
    """Other values in these rows, so telling that any step that sees them learns something else."""
    frame = frame.copy()
    if labels:
        frame.loc[rows, "label"] = 1 - frame.loc[rows, "label"]
    frame.loc[rows, ["a", "b", "c"]] += 3
    frame.loc[rows, "d"] = 30.0 * frame.loc[rows, "label"]
    return frame


class Run(NamedTuple):
    trained: list  # the matrix of each fit of a LogisticRegression
    judged: list  # and of each prediction
    variables: dict
    output: str


def run(script, frame):
    """Run the script on this table, which it reads as data.csv."""
    folder = script.parent
    frame.to_csv(folder / "data.csv", index=False)
    trained, judged = [], []
    modules = set(sys.modules)
    with (
        _recording("fit", trained),
        _recording("decision_function", judged),
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as output,
        warnings.catch_warnings(action="ignore"),
        mock.patch.object(sys, "path", [str(folder), *sys.path]),
        mock.patch.object(sys, "dont_write_bytecode", True),
    ):
        try:
            variables = runpy.run_path(str(script), run_name="__main__")
        finally:
            for name in set(sys.modules) - modules:
                if (folder / f"{name}.py").exists():
                    del sys.modules[name]
    return Run(trained, judged, variables, output.getvalue())


def _recording(method, matrices):
    original = getattr(LogisticRegression, method)

    def record(self, X, *args, **kwargs):
        matrices.append(X.toarray() if sparse.issparse(X) else np.array(X, dtype=float))
        return original(self, X, *args, **kwargs)

    return mock.patch.object(LogisticRegression, method, record)


def alike(one, other):
    return one.shape == other.shape and np.allclose(one, other)


def leaks(script, held_out, frame=None, labels=False):
    frame = table() if frame is None else frame
    before = run(script, frame)
    after = run(script, changed(frame, held_out, labels))
    return not alike(before.trained[0], after.trained[0])
