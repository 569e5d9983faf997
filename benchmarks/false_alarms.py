"""Count the alarms of the runtime checker's numeric detectors on data that nothing was done to.

    python benchmarks/false_alarms.py [--seeds 40] [--tables tables.jsonl --clones DIR]

Each trial draws some rows of a table, splits them at random and scores a model, once under
`guard` and once under `audit`. Every alarm is listed with its message. A public table may hold
real copies or a column that its publisher filled, so read the list before calling one false.
"""

from __future__ import annotations

import argparse
import io
import json
import subprocess
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.model_selection import train_test_split

import leakguard

RULES = ["LG1", "LG203", "LG204", "LG208", "LG301", "LG302", "LG304", "LG403"]
SIZES = (100, 400, 1500, 5000)
HELD_OUT = (0.1, 0.2, 0.33)
Table = tuple[str, Any, Any, bool]  # name, features, label, whether the label is a class


def bundled() -> Iterator[Table]:
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True), True
    for scaled in (True, False):
        X, y = datasets.load_diabetes(return_X_y=True, as_frame=True, scaled=scaled)
        yield f"diabetes, scaled={scaled}", X, y, False
    X, y = datasets.load_linnerud(return_X_y=True, as_frame=True)
    yield "linnerud", X, y["Pulse"], False


def public(listing: Path, clones: Path) -> Iterator[Table]:
    """The listed tables, without their giveaway columns."""
    for entry in map(json.loads, listing.read_text("utf-8").splitlines()):
        places = clones / entry["repo"].replace("/", "+") / "repo", clones / entry["repo"]
        clone = next(place for place in places if place.is_dir())
        show = ["git", "-C", str(clone), "show", f"{entry['commit']}:{entry['path']}"]
        rows = pd.read_csv(io.BytesIO(subprocess.check_output(show)), low_memory=False)
        rows = rows.dropna(subset=[entry["label"]])
        X = rows.drop(columns=[entry["label"], *entry["drop"], *entry["giveaways"]])
        yield entry["path"], X, rows[entry["label"]], entry["task"] == "classification"


def alarms(table: Table, seed: int) -> list[leakguard.Finding]:
    _, X, y, classes = table
    rows = np.sort(np.random.default_rng(seed).permutation(len(X))[: SIZES[seed % len(SIZES)]])
    model = DummyClassifier() if classes else DummyRegressor()

    def evaluate(model: Any) -> None:
        X_train, X_test, y_train, y_test = train_test_split(
            X.iloc[rows], y.iloc[rows], test_size=HELD_OUT[seed % len(HELD_OUT)], random_state=seed
        )
        model.fit(X_train, y_train).score(X_test, y_test)

    with leakguard.audit(select=["LG001", *RULES]) as report:
        evaluate(model)
    try:
        evaluate(leakguard.guard(model, select=["LG001", *RULES]))
    except leakguard.LeakageError as error:
        return [*report.findings, *error.findings]
    return report.findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--tables", type=Path, help="a list of public tables")
    parser.add_argument("--clones", type=Path, help="holds their repositories")
    args = parser.parse_args()
    if bool(args.tables) != bool(args.clones):
        parser.error("--tables and --clones go together")
    warnings.simplefilter("ignore")
    trials, totals = 0, Counter[str]()
    for table in [*bundled(), *(public(args.tables, args.clones) if args.tables else ())]:
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        found = [{it.code: it for it in alarms(table, seed)} for seed in seeds]
        trials += len(found)
        for code, count in Counter(code for trial in found for code in trial).items():
            totals[code] += count
            seed, first = next((s, t[code]) for s, t in zip(seeds, found, strict=True) if code in t)
            text = " ".join([first.message, *first.evidence])
            print(
                f"{table[0]}: {code} in {count} trials, first with seed {seed}: {text}", flush=True
            )
    print(f"{trials:,} trials; alarms: {dict(sorted(totals.items())) or 'none'}")


if __name__ == "__main__":
    main()
