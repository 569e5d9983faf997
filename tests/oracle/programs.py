"""Small runnable programs: one step, placed around one kind of split, and wrapped in some way."""

import re
from textwrap import indent
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from sklearn.model_selection import KFold, train_test_split

from tests.oracle.running import ROWS, table

IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "RandomOverSampler": "from imblearn.over_sampling import RandomOverSampler",
    "sampled_pipeline": "from imblearn.pipeline import make_pipeline as sampled_pipeline",
    **{
        name: f"from sklearn.{module} import {name}"
        for module, names in {
            "decomposition": "PCA",
            "feature_selection": "SelectKBest",
            "impute": "SimpleImputer",
            "linear_model": "LogisticRegression",
            "metrics": "f1_score",
            "model_selection": "GridSearchCV KFold cross_val_score train_test_split",
            "pipeline": "make_pipeline",
            "preprocessing": "MinMaxScaler Normalizer PolynomialFeatures StandardScaler",
        }.items()
        for name in names.split()
    },
}

OBJECTS = {
    "scaler": "StandardScaler()",
    "range": "MinMaxScaler()",
    "projection": "PCA(n_components=2)",
    "imputer": "SimpleImputer()",
    "selector": "SelectKBest(k=2)",
    "normalizer": "Normalizer()",
    "products": "PolynomialFeatures(2)",
}
# What is computed from `rows` with the statistics of `known`.
FORMULAS = {
    "z-score": "({rows} - {known}.mean()) / {known}.std()",
    "fill": "{rows}.fillna({known}.median())",
    "logarithm": "np.log1p({rows})",
    "row share": "{rows}.div({rows}.sum(axis=1), axis=0)",
}
SAMPLER = "RandomOverSampler(random_state=0)"
CODES = {"selector": "LG103", "z-score": "LG102", "fill": "LG102", "sampler": "LG203"}

HOLDOUTS = ["train_test_split", "slices", "mask", "loop"]
FOLDS = ["cross_val_score", "search"]


class Program(NamedTuple):
    step: str
    place: str  # "before", "after" or "inside" the split; "printed"; or "each" side on its own
    split: str
    wrapping: str  # of the step: "none", "function", "class" or "module"
    in_main: bool
    two_calls: bool  # `fit` and then `transform`
    renames: bool  # the step's result gets a new variable

    @property
    def code(self):
        """The rule for this kind of step, should it leak."""
        return CODES.get(self.step, "LG101")

    def held_out(self, resampled):
        """The rows of the table that the first model is judged on."""
        count = 2 * int((table()["label"] == 0).sum()) if resampled else ROWS
        rows = np.arange(count)
        if self.split == "train_test_split":
            test = train_test_split(rows, random_state=0)[1]
        elif self.split == "slices":
            test = rows[60:]
        elif self.split == "mask":
            test = rows[np.random.default_rng(0).random(count) >= 0.7]
        else:
            test = next(KFold(3).split(rows))[1]
        return test[test < ROWS]

    def write(self, folder):
        """Gives the script's path."""
        definitions, body = self._definitions(), "\n".join(self._body())
        if self.in_main:
            body = (
                f'def main():\n{indent(body, "    ")}\n\n\nif __name__ == "__main__":\n    main()'
            )
        if self.wrapping == "module":
            (folder / "steps.py").write_text(with_imports(definitions))
            definitions = "from steps import apply, learn"
        (folder / "pyproject.toml").touch()
        (folder / "train.py").write_text(with_imports(f"{definitions}\n\n\n{body}".lstrip()))
        return folder / "train.py"

    def _definitions(self):
        if self.wrapping == "none":
            return ""
        if self.step == "sampler":
            learning, applying = SAMPLER, "learned.fit_resample(rows, labels)"
        elif self.step in OBJECTS:
            learning, applying = (
                f"{OBJECTS[self.step]}.fit(rows, labels)",
                "learned.transform(rows)",
            )
        else:
            learning, applying = "rows", FORMULAS[self.step].format(rows="rows", known="learned")
        if self.wrapping == "class":
            return (
                "class Step:\n    def learn(self, rows, labels):\n"
                f"        self.learned = {learning}\n"
                "        return self\n\n    def apply(self, rows, labels=None):\n"
                f"        return {applying.replace('learned', 'self.learned')}"
            )
        return (
            f"def learn(rows, labels):\n    return {learning}\n\n\n"
            f"def apply(learned, rows, labels=None):\n    return {applying}"
        )

    def _step(self, known, labels, *results):
        """Learn from `known`, and assign each result: a target and the rows to apply it to."""
        if self.wrapping != "none":
            call = "step.apply(" if self.wrapping == "class" else "apply(step, "
            yield f"step = {'Step().' if self.wrapping == 'class' else ''}learn({known}, {labels})"
        elif self.step in FORMULAS:
            # The rows that are learned from change last.
            for target, rows in results[::-1]:
                yield f"{target} = {FORMULAS[self.step].format(rows=rows, known=known)}"
            return
        else:
            yield f"step = {SAMPLER if self.step == 'sampler' else OBJECTS[self.step]}"
            call = "step.fit_resample(" if self.step == "sampler" else "step.transform("
        if self.step == "sampler":
            yield f"{results[0][0]}, {labels} = {call}{known}, {labels})"
            return
        given = f"{known}, {labels}" if self.step == "selector" else known
        if self.wrapping == "none" and self.two_calls:
            yield f"step.fit({given})"
        elif self.wrapping == "none":
            yield f"{results[0][0]} = step.fit_transform({given})"
            results = results[1:]
        for target, rows in results:
            yield f"{target} = {call}{rows})"

    def _body(self):
        yield 'table = pd.read_csv("data.csv")'
        fills = self.step in ("imputer", "fill") and self.place != "printed"
        yield 'X = table[["a", "b", "c", "d"]]' + ("" if fills else ".fillna(0)")
        yield 'y = table["label"]'
        X, frame = "X", True
        if self.place == "before":
            X, frame = "prepared" if self.renames else "X", self.step not in OBJECTS
            yield from self._step("X", "y", (X, "X"))
        elif self.place == "printed":
            yield from self._step("X", "y", ("shown", "X"))
            yield "print(shown)"
        model = "LogisticRegression()"
        if self.place == "inside" and self.step == "sampler":
            model = f"sampled_pipeline({SAMPLER}, {model})"
        elif self.place == "inside":
            model = f"make_pipeline({OBJECTS[self.step]}, {model})"
        if self.split == "cross_val_score":
            yield f'print(cross_val_score({model}, {X}, y, cv=KFold(3), scoring="f1"))'
        elif self.split == "search":
            grid = f'{{"{"logisticregression__" if self.place == "inside" else ""}C": [1, 2]}}'
            yield f'search = GridSearchCV({model}, {grid}, cv=KFold(3), scoring="f1")'
            yield f"search.fit({X}, y)"
            yield "print(search.best_score_)"
        else:
            yield from self._holdout(X, ".iloc" if frame else "", model)

    def _holdout(self, X, iloc, model):
        if self.split == "train_test_split":
            lines = [f"Xa, Xb, ya, yb = train_test_split({X}, y, random_state=0)"]
        elif self.split == "slices":
            lines = [f"Xa, Xb = {X}[:60], {X}[60:]", "ya, yb = y[:60], y[60:]"]
        elif self.split == "mask":
            yield "kept = np.random.default_rng(0).random(len(y)) < 0.7"
            lines = [f"Xa, Xb = {X}[kept], {X}[~kept]", "ya, yb = y[kept], y[~kept]"]
        else:
            yield f"for first, second in KFold(3).split({X}):"
            lines = [f"Xa, Xb = {X}{iloc}[first], {X}{iloc}[second]"]
            lines.append("ya, yb = y.iloc[first], y.iloc[second]")
        if self.place == "after":
            lines += self._step("Xa", "ya", ("Xa", "Xa"), ("Xb", "Xb"))
        elif self.place == "each":
            lines += [*self._step("Xa", "ya", ("Xa", "Xa")), *self._step("Xb", "yb", ("Xb", "Xb"))]
        lines += [f"model = {model}.fit(Xa, ya)", "print(f1_score(yb, model.predict(Xb)))"]
        yield indent("\n".join(lines), "    " if self.split == "loop" else "")


def with_imports(code, imports=IMPORTS):
    lines = [line for name, line in imports.items() if re.search(rf"(?<![.\w]){name}\b", code)]
    return "\n".join([*lines, "", code.strip("\n"), ""]).lstrip()


def choices(step):
    """Where a step can stand, with each split that goes with that."""
    places = {"before": HOLDOUTS + FOLDS, "after": HOLDOUTS}
    if step not in FORMULAS:
        places["inside"] = HOLDOUTS + FOLDS
    if step != "sampler":
        places["printed"] = HOLDOUTS + FOLDS
    if step not in ("sampler", "selector"):
        places["each"] = HOLDOUTS
    return [(place, split) for place, splits in places.items() for split in splits]


STEPS = [*OBJECTS, *FORMULAS, "sampler"]
WRAPPINGS = ["none", "function", "class", "module"]


@st.composite
def programs(draw, places=None, wrappings=WRAPPINGS, steps=STEPS):
    step = draw(st.sampled_from(steps))
    possible = [choice for choice in choices(step) if places is None or choice[0] in places]
    place, split = draw(st.sampled_from(possible))
    wrapping = "none" if place == "inside" else draw(st.sampled_from(wrappings))
    return Program(step, place, split, wrapping, *(draw(st.booleans()) for _ in range(3)))
