"""Programs with the twists that break careless repairs. Each is run before and after `--fix`."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.oracle.running import alike, changed, run, table
from tests.repairs.programs import codes, fix, source

INDEXES = {
    "plain": "",
    "shuffled": "df = df.sample(frac=1, random_state=1)",
    "filtered": 'df = df[df["row"] % 7 != 0]',
    "renumbered": "df = df.sample(frac=1, random_state=1).reset_index(drop=True)",
    "repeated": 'df = df.set_index("town")',
}
LABELS = ['y = df["label"]', 'y = df["label"].reset_index(drop=True)', 'y = df["label"].values']
STEPS = {
    "scaler": "X = StandardScaler().fit_transform(X.fillna(0))",
    "two calls": "X = X.fillna(0)\nscaler = MinMaxScaler()\nscaler.fit(X)\nX = scaler.transform(X)",
    "rebuilt": "X = pd.DataFrame(SimpleImputer().fit_transform(X), columns=X.columns)",
    "columns": 'X = X.fillna(0)\nX[["b", "c"]] = StandardScaler().fit_transform(X[["b", "c"]])',
    "fill": 'X["a"] = X["a"].fillna(X["a"].mean())',
    "z-score": "X = ((X - X.mean()) / X.std()).fillna(0)",
    "by group": 'X = X.fillna(0)\nX["c"] = X.groupby("kind")["b"].transform("mean")',
}
# What happens to the rows between the step and the split.
ON_THE_WAY = {
    "nothing": "",
    "a display": "print(X[:3])",
    "a copy": "X = X.copy()",
    "a reversal": "X, y, ids, weights = X[::-1], y[::-1], ids[::-1], weights[::-1]",
    "a head": "X, y, ids, weights = X[:90], y[:90], ids[:90], weights[:90]",
    "a shuffle": "X, y, ids, weights = shuffle(X, y, ids, weights, random_state=2)",
    "a filter": "kept = ids % 5 != 1\n"
    "X, y, ids, weights = X[kept], y[kept], ids[kept], weights[kept]",
}
OPTIONS = ["random_state=0", "random_state=3, stratify=y", "test_size=0.4, shuffle=False"]
SPLITS = {
    "together": "X_train, X_test, y_train, y_test, ids_train, ids_test, w_train, w_test = "
    "train_test_split(X, y, ids, weights, {0})",
    "twins": "X_train, X_test, y_train, y_test = train_test_split(X, y, {0})\n"
    "ids_train, ids_test, w_train, w_test = train_test_split(ids, weights, {0})",
}
LATER = ["", "everything = model.predict(X)", "shown = pd.DataFrame(X_test).assign(truth=y_test)"]


class Twisted(NamedTuple):
    index: str
    label: str
    step: str
    on_the_way: str
    split: str
    options: str
    later: str
    notebook: bool

    def cells(self):
        text = source(
            "\n".join(
                [
                    "from sklearn.utils import shuffle\nREAD",
                    INDEXES[self.index],
                    f'X = df[["a", "b", "c", "kind"]].copy()\n{self.label}',
                    'ids, weights = df["row"].values, df["row"].values % 3 + 1',
                    STEPS[self.step],
                    ON_THE_WAY[self.on_the_way],
                    SPLITS[self.split].format(self.options),
                    "model = LogisticRegression().fit(X_train, y_train, sample_weight=w_train)",
                    "print(f1_score(y_test, model.predict(X_test)))",
                    self.later,
                ]
            )
        )
        return [line for line in text.splitlines() if line]


def after_fix(folder, program):
    """The repaired program as a script."""
    cells = program.cells()
    path = folder / ("train.ipynb" if program.notebook else "train.py")
    notebook = {"nbformat": 4, "cells": [{"cell_type": "code", "source": it} for it in cells]}
    path.write_text(json.dumps(notebook) if program.notebook else "\n".join(cells))
    assert codes(path)
    fix(path)
    if not program.notebook:
        return path.read_text(), codes(path)
    return "\n".join(it["source"] for it in json.loads(path.read_text())["cells"]), codes(path)


def assert_same_rows(before, after, text):
    for name in ("ids_train", "ids_test", "y_train", "y_test", "w_train", "X_train", "X_test"):
        old, new = before[name], after[name]
        assert (type(old), np.shape(old)) == (type(new), np.shape(new)), text
        assert name.startswith("X") or np.array_equal(old, new), text
        assert not isinstance(old, pd.DataFrame | pd.Series) or old.index.equals(new.index), text


twisted = st.builds(
    Twisted,
    *(
        st.sampled_from(list(choices))
        for choices in (INDEXES, LABELS, STEPS, ON_THE_WAY, SPLITS, OPTIONS, LATER)
    ),
    st.booleans(),
).filter(lambda it: not (it.index == "repeated" and it.later == LATER[-1]))


def test_a_repair_keeps_each_row_with_its_label_and_ends_the_leak():
    frame = table().assign(row=lambda it: it.index, kind=lambda it: it.index % 4)
    outcomes = []

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(twisted)
    def check(program):
        with tempfile.TemporaryDirectory() as name:
            folder, original = Path(name), "\n".join(program.cells())
            (folder / "pyproject.toml").touch()
            text, left = after_fix(folder, program)
            outcomes.append(text != original)
            if text == original:
                return
            assert left == [], text
            (script := folder / "run.py").write_text(original)
            before = run(script, frame)
            script.write_text(text)
            after = run(script, frame)
            assert_same_rows(before.variables, after.variables, text)
            # The values are those of the same rows: preparing them keeps the order within `b`.
            old, new = (it.trained[0][:, 1].argsort() for it in (before, after))
            assert np.array_equal(old, new), text
            other = changed(frame, after.variables["ids_test"])
            assert alike(run(script, other).trained[0], after.trained[0]), text

    check()
    assert sum(outcomes) > len(outcomes) / 2


# What is done to a frame whose `a` is filled, or beside which a step's result is put.
FRAME_STEPS = {
    "fill": 'df["a"] = df["a"].fillna(df["a"].median())',
    "commonest": 'df["a"] = df["a"].fillna(df["c"].round().value_counts().idxmax())',
    "fill by group": 'df["a"] = df.groupby("kind")["a"].transform(lambda v: v.fillna(v.mean()))',
    "z-score": 'df["a"] = ((df["a"] - df["a"].mean()) / df["a"].std()).fillna(0)',
    "min-max": 'df["a"] = (df["c"] - df["c"].min()) / (df["c"].max() - df["c"].min())',
    "clipping": 'df["a"] = df["c"].clip(upper=df["c"].quantile(0.8))',
    "beside": 'made = pd.DataFrame(SimpleImputer().fit_transform(df[["a"]]), columns=["a"])\n'
    'df = pd.concat([df.drop(columns="a"), made], axis=1)',
    "joined": 'made = pd.DataFrame(SimpleImputer().fit_transform(df[["a"]]), columns=["a"])\n'
    'df = df.drop(columns="a").join(made)',
}
FILTERS = [
    "",
    'df = df[df["kind"] != 2]',
    'df = df.loc[(df["b"] > 2) & ~df["kind"].isin([1])]',
    "wanted = df.d.between(2, 8)\ndf = df[wanted]",
    'df = df[df["a"] < df["a"].max()]',
    'df["kind"] = df["row"] % 3\ndf = df[df["kind"] != 2]',
    'df = df.sort_values("b")\ndf = df[df["kind"] != 2]',
]
PAIR = "train, test = train_test_split(df, {})"
# Each is trained on and scored in turn.
CUTS = [
    [PAIR.format("random_state=0")],
    [PAIR.format("random_state=1, stratify=df[target]")],
    ['train, test = df[df["row"] < 80], df[df["row"] >= 80]'],
    [PAIR.format("random_state=0"), PAIR.format("test_size=0.2, random_state=4")],
    [PAIR.format("random_state=0"), 'df = df.sort_values("d")\n' + PAIR.format("random_state=0")],
]
JUDGE = """
model = LogisticRegression().fit(train[["a", "b"]], train[target])
print(f1_score(test[target], model.predict(test[["a", "b"]])))
sides.append((list(train["row"]), list(train[target]), list(test["row"])))
"""


def test_filters_and_further_splits_keep_their_rows_and_get_no_leak():
    frame = table().assign(row=lambda it: it.index, kind=lambda it: it.index % 4)
    outcomes = []
    choices = (INDEXES.values(), FRAME_STEPS.values(), FILTERS, CUTS)

    @settings(max_examples=80, derandomize=True, deadline=None, database=None)
    @given(*(st.sampled_from(list(it)) for it in choices))
    def check(index, step, row_filter, cuts):
        lines = ['target, sides = "label", []\nREAD', index, step, row_filter]
        original = source("\n".join([*lines, *(cut + JUDGE for cut in cuts)]))
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "pyproject.toml").touch()
            (script := Path(name) / "train.py").write_text(original)
            fix(script, "--select", "LG101,LG102")
            text = script.read_text()
            outcomes.append(text != original)
            if text == original:
                return
            after = run(script, frame)
            sides = after.variables["sides"]
            held_out = sorted({row for _, _, test in sides for row in test})
            other = frame.copy()
            other.loc[held_out, ["a", "c"]] += 30
            other = run(script, other)
            for place, (rows, _, _) in enumerate(sides):
                kept = ~np.isin(rows, held_out)
                assert alike(other.trained[place][kept], after.trained[place][kept]), text
            script.write_text(original)
            assert run(script, frame).variables["sides"] == sides, text

    check()
    assert sum(outcomes) > len(outcomes) / 5
