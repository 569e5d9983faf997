"""How often the 95% interval of a measured effect covers the true effect.

Each program is measured on many independent data sets. The true effect is the mean difference
between its score and that of a version repaired by hand, over other data sets, with no replay.

    python benchmarks/effects_coverage.py [--runs N]
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import leakguard

Generator = np.random.Generator
_TRUTH_RUNS = 5  # for each measured run


def classes(rng: Generator, rows: int, columns: int, share: float = 0.5) -> tuple[Any, Any]:
    y = (rng.random(rows) < share).astype(int)
    X = rng.normal(size=(rows, columns))
    X[:, :3] += 0.8 * y[:, None]
    return X, y


def holdout(step: Any, model: Any, X: Any, y: Any, honest: bool) -> float:
    if not honest:
        X = step.fit_transform(X, y)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    if honest:
        X_train, X_test = step.fit_transform(X_train, y_train), step.transform(X_test)
    return float(model.fit(X_train, y_train).score(X_test, y_test))


def scaling(rng: Generator, honest: bool) -> float:
    return holdout(StandardScaler(), KNeighborsClassifier(), *classes(rng, 1000, 5), honest)


def selection(rng: Generator, honest: bool) -> float:
    return holdout(SelectKBest(k=30), GaussianNB(), *classes(rng, 400, 300), honest)


def oversampling(rng: Generator, honest: bool) -> float:
    X, y = classes(rng, 1000, 5, share=0.2)
    if not honest:
        X, y = SMOTE(random_state=0).fit_resample(X, y)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    if honest:
        X_train, y_train = SMOTE(random_state=0).fit_resample(X_train, y_train)
    return float(KNeighborsClassifier().fit(X_train, y_train).score(X_test, y_test))


def overlap(rng: Generator, honest: bool) -> float:
    X, y = classes(rng, 1000, 5)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    model = DecisionTreeClassifier(random_state=0).fit(*((X_train, y_train) if honest else (X, y)))
    return float(model.score(X_test, y_test))


def entities(rng: Generator, honest: bool) -> float:
    X, y = classes(rng, 200, 5)
    patient = np.repeat(np.arange(200), 5)
    visits = pd.DataFrame(X[patient] + rng.normal(0, 0.2, (1000, 5)), columns=list("abcde"))
    visits["patient_id"] = patient
    folds = GroupKFold(3) if honest else KFold(3, shuffle=True, random_state=0)
    model, features = KNeighborsClassifier(), visits[list("abcde")]
    groups = patient if honest else None
    return float(cross_val_score(model, features, y[patient], cv=folds, groups=groups).mean())


def encoding(rng: Generator, honest: bool) -> float:
    rows = pd.DataFrame({"shop": rng.integers(0, 300, 1000), "x": rng.normal(size=1000)})
    rows["y"] = rows["x"] + rng.normal(0, 0.5, 300)[rows["shop"]] + rng.normal(size=1000)
    rows["level"] = rows.groupby("shop")["y"].transform("mean")
    train, test = train_test_split(rows, test_size=0.3, random_state=0)
    if honest:

        def level(known: Any, asked: Any) -> Any:
            return asked["shop"].map(known.groupby("shop")["y"].mean()).fillna(known["y"].mean())

        folds = [level(train.iloc[a], train.iloc[b]) for a, b in KFold(5).split(train)]
        train, test = train.assign(level=pd.concat(folds)), test.assign(level=level(train, test))
    model = LinearRegression().fit(train[["x", "level"]], train["y"])
    return float(model.score(test[["x", "level"]], test["y"]))


def threshold(rng: Generator, honest: bool) -> float:
    X, y = classes(rng, 800, 5)
    model = GaussianNB().fit(X[:400], y[:400])
    rows = slice(600, 800) if honest else slice(400, 600)
    scores, cuts = model.predict_proba(X[rows])[:, 1], np.linspace(0.25, 0.75, 11)
    best = cuts[np.argmax([accuracy_score(y[rows], scores >= cut) for cut in cuts])]
    return float(accuracy_score(y[400:600], model.predict_proba(X[400:600])[:, 1] >= best))


PROGRAMS: dict[str, Callable[[Generator, bool], float]] = {
    "LG101": scaling,
    "LG103": selection,
    "LG104": encoding,
    "LG202": entities,
    "LG203": oversampling,
    "LG204": overlap,
    "LG205": threshold,
}


def coverage(code: str, runs: int) -> str:
    program, effects = PROGRAMS[code], []
    truth = np.mean(
        [
            program(np.random.default_rng(seed), False) - program(np.random.default_rng(seed), True)
            for seed in range(runs, runs + _TRUTH_RUNS * runs)
        ]
    )
    for seed in range(runs):
        with leakguard.audit(select=[code], measure=True) as report:
            program(np.random.default_rng(seed), False)
        effects += [finding.effect for finding in report.findings if finding.effect]
    covered = sum(effect.interval[0] <= truth <= effect.interval[1] for effect in effects)
    mean = np.mean([effect.change.difference for effect in effects])
    return f"{code}: true {truth:+.3f}, measured {mean:+.3f}, covered {covered} of {len(effects)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    for code in args.rules:
        print(coverage(code, args.runs), flush=True)


if __name__ == "__main__":
    main()
