"""Measured effects, against programs that repair themselves when `HONEST` is true."""

import json
import pickle
import random
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import leakguard
from tests.runtime.helpers import run_module

PRELUDE = """\
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import *
from sklearn.linear_model import *
from sklearn.metrics import *
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.model_selection import TimeSeriesSplit, cross_val_score, cross_validate
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import *
from sklearn.tree import DecisionTreeClassifier
rng = np.random.default_rng(5)
np.random.seed(0)
"""
DATA = """\
y = (rng.random(600) < 0.2).astype(int)
X = rng.normal(size=(600, 4)) + y[:, None] / 2
"""
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)\n"
TWO_LEAKS = f"""{DATA}
X = StandardScaler().fit_transform(X)
X, y = SMOTE().fit_resample(X, y)
{SPLIT}
model = RandomForestClassifier(10).fit(X_train, y_train)
predicted = model.predict(X_test)
recall = recall_score(y_test, predicted)
precision = precision_score(y_test, predicted)
"""
SCALED = f"{DATA}X = StandardScaler().fit_transform(X)\n{SPLIT}"
REPAIRABLE = re.findall(
    r"(?ms)^## (.*?): (LG\d+) within (\S+)\n(.*?)(?=^## |\Z)",
    Path(__file__).with_name("repairable.txt").read_text(encoding="utf-8"),
)


@pytest.fixture
def execute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(source, **names):
        path = tmp_path / "program.py"
        path.write_text(PRELUDE + source, encoding="utf-8")
        return runpy.run_path(str(path), names, "__main__")

    return run


@pytest.fixture
def measure(execute):
    def run(source, **options):
        with leakguard.audit(measure=True, **options) as report:
            execute(source, HONEST=False)
        return report

    return run


@pytest.mark.parametrize(
    ("code", "tolerance", "source"), [pytest.param(*it[1:], id=it[0]) for it in REPAIRABLE]
)
def test_the_honest_score_is_the_repaired_programs(
    measure, execute, capsys, code, tolerance, source
):
    (finding,) = measure(source, select=[code]).findings
    execute(source, HONEST=True)
    reported, honest = map(float, capsys.readouterr().out.split())
    assert finding.effect, finding.unmeasured
    assert finding.effect.reported == pytest.approx(reported)
    assert finding.effect.honest == pytest.approx(honest, abs=float(tolerance))


def test_findings_are_ordered_by_effect_and_mended_together(measure):
    steps = []
    report = measure(TWO_LEAKS, progress=steps.append)
    sampler, scaler = report.findings
    assert (sampler.code, scaler.code) == ("LG203", "LG101")
    assert sampler.effect.interval[0] > 0.1
    assert scaler.effect.interval[0] <= 0 <= scaler.effect.interval[1]
    assert sampler.effect.all_mended == scaler.effect.all_mended
    assert sampler.effect.all_mended.honest == pytest.approx(sampler.effect.honest, abs=0.15)
    assert [change.metric for change in sampler.effect.other_metrics] == ["precision"]
    assert len(steps) == 3
    assert "effect: none that can be measured" in repr(report)
    assert "with all its findings mended" in repr(report)


def test_accuracy_is_set_beside_the_common_class(measure):
    source = "y = (rng.random(2000) < 0.04).astype(int)\nX = rng.normal(size=(2000, 3))\n"
    source += f"{SPLIT}DecisionTreeClassifier().fit(X_train, y_train).score(X_test, y_test)"
    report = measure(source)
    (finding,) = report.findings
    assert finding.effect.reported < finding.effect.honest == pytest.approx(0.96, abs=0.02)
    assert "always answering the common class" in report.render("concise")


def test_the_program_is_left_as_it_was(execute, tmp_path):
    def state():
        kept = {name: names[name] for name in ("X", "y", "X_train", "y_test", "model", "rng")}
        generators = np.random.get_state()[1].tobytes(), np.random.get_state()[2], random.getstate()
        return pickle.dumps(kept), generators, sorted(tmp_path.rglob("*"))

    source = TWO_LEAKS.replace("(10)", "(10, random_state=np.random.RandomState(1))")
    plain = execute(source)
    drawn = np.random.get_state()[1].tobytes(), np.random.get_state()[2]
    with leakguard.audit(measure=True) as report:
        names = execute(source)
        before = state()
    assert all(finding.effect for finding in report.findings)
    assert state() == before
    assert before[1][:2] == drawn
    assert names["recall"] == plain["recall"]


def test_data_that_is_overwritten_after_its_score(measure):
    source = f"{SCALED}score = Ridge().fit(X_train, y_train).score(X_test, y_test)\n"
    (finding,) = measure(source + "X[:] = X_train[:] = X_test[:] = y_train[:] = 0").findings
    assert finding.effect.honest == pytest.approx(finding.effect.reported, abs=1e-3)


def test_a_model_that_saves_itself_is_not_let_to(measure, tmp_path, capsys):
    model = """
class Saving(Ridge):
    def fit(self, X, y):
        print("fitting")
        with open("log.txt", "a") as log:
            log.write("fit")
        return super().fit(X, y)
Saving().fit(X_train, y_train).score(X_test, y_test)
"""
    (finding,) = measure(SCALED + model).findings
    assert finding.effect is None
    assert "may not write log.txt" in finding.unmeasured
    assert (tmp_path / "log.txt").read_text() == "fit"
    assert capsys.readouterr().out == "fitting\n"


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        (
            "model = Ridge().fit(X_train, y_train)\nmodel.intercept_ += 1\n"
            "model.score(X_test, y_test)",
            "a replay with the fault left in gives",
        ),
        (
            "r2_score(y_test, Ridge().fit(X_train, y_train).predict(X_test) * 3 + 1)",
            "changes the predictions",
        ),
        ("cross_val_score(Ridge(), X, y, scoring=lambda m, X, y: 1.0)", "metric cannot be seen"),
    ],
)
def test_no_number_for_a_run_that_is_not_understood(measure, ending, reason):
    report = measure(SCALED + ending, select=["LG101"])
    (record,) = json.loads(report.render("json"))
    assert record["effect"] is None
    assert reason in record["effect_text"]


def test_the_budget_stops_the_replays(measure):
    findings = measure(TWO_LEAKS, budget=1e-9).findings
    assert [finding.effect for finding in findings] == [None, None]
    assert "time budget" in findings[0].unmeasured
    with pytest.raises(ValueError, match="positive number"):
        measure(TWO_LEAKS, budget=0)


def test_a_report_that_is_read_twice_is_measured_once(execute):
    steps = []
    with leakguard.audit(measure=True, progress=steps.append) as report:
        execute(TWO_LEAKS)
        during = report.findings
    assert report.findings == during
    assert len(steps) == 3


def test_nothing_is_loaded_without_the_option(tmp_path):
    check = "import sys\nassert 'leakguard.runtime.effects' not in sys.modules\n"
    (tmp_path / "train.py").write_text(PRELUDE + TWO_LEAKS + check)
    done = run_module(tmp_path, "leakguard", "run", "--output-format", "json", "train.py")
    assert "Traceback" not in done.stderr
    assert ["effect" in record for record in json.loads(done.stdout)] == [False, False]


def test_a_notebook_is_run_and_its_page_written(tmp_path):
    sources = [f"%matplotlib inline\n!exit 1\n{PRELUDE}", f"%%time\n{TWO_LEAKS}display('done')"]
    cells = [{"cell_type": "markdown", "source": "# Title"}]
    cells += [{"cell_type": "code", "source": source} for source in sources]
    (tmp_path / "n.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    options = "--measure", "--output-format", "html", "-o", "page.html"
    done = run_module(tmp_path, "leakguard", "run", *options, "n.ipynb")
    assert done.returncode == 1
    assert done.stdout.startswith("done\nerror[LG203]")
    assert "n.ipynb:cell 3:6:8" in done.stdout
    assert "were not run, in these cells: 2." in done.stdout
    assert "Measuring LG203 (2 of 2)" in done.stderr
    page = (tmp_path / "page.html").read_text()
    assert page.count('<circle class="honest"') == 3
    assert "learns from 600 training and held-out rows" in page


def test_a_failing_cell_is_named(tmp_path):
    cells = [{"cell_type": "code", "source": source} for source in ("x = 0", "1 / x", "print(2)")]
    (tmp_path / "n.ipynb").write_text(json.dumps({"nbformat": 4, "cells": cells}))
    done = run_module(tmp_path, "leakguard", "run", "-q", "n.ipynb")
    assert (done.returncode, done.stdout) == (1, "")
    assert "ZeroDivisionError" in done.stderr
    assert "Cell 2 failed" in done.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--measure-budget", "soon"), "positive number of seconds"),
        (("--output-format", "html"), "--output-file"),
    ],
)
def test_bad_options_run_nothing(tmp_path, words, message):
    (tmp_path / "job.py").write_text("print('ran')")
    done = run_module(tmp_path, "leakguard", "run", *words, "job.py")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_under_pytest_with_a_leak_at_import(tmp_path):
    test = "def test_it():\n    Ridge().fit(X_train, y_train).score(X_test, y_test)\n"
    (tmp_path / "test_it.py").write_text(PRELUDE + SCALED + test)
    done = run_module(tmp_path, "pytest", "--leakguard-measure")
    assert done.returncode == 1
    assert "effect: none that can be measured: R2" in done.stdout
