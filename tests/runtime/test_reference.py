"""The reference pipeline under each of the four entry points, and its mutants."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import leakguard
from leakguard.model_selection import GroupTimeSeriesSplit
from reference_pipeline import features, settings, splits
from reference_pipeline.mutants import MUTANTS, import_copy, write_copy
from reference_pipeline.synthetic import generate
from tests.runtime.helpers import run_module

RUN = """
from reference_pipeline import experiment, settings
from reference_pipeline.synthetic import generate

def test_it(tmp_path):
    chosen = settings.Settings(effort=settings.Effort(2, 1, 0.1, 1, 2))
    experiment.run(generate(2000), chosen, experiment.ExperimentLog(tmp_path / "log", "x", chosen))
"""
BOTH = {"LG201", "LG202"}  # a split at random ignores time and customers alike
ONLY_IN_THE_CODE = {"LG207", "LG209", "LG302", "LG305"}


def audit_copy(folder, edits, spoil=None, size=2000):
    experiment = import_copy(write_copy(folder, edits), "experiment")
    chosen = settings.Settings(effort=settings.Effort(2, 1, 0.1, 1, 2))  # the least that runs
    rows = generate(size)
    with leakguard.audit() as report:
        log = experiment.ExperimentLog(folder / "log.jsonl", "mutant", chosen)
        experiment.run(spoil(rows) if spoil else rows, chosen, log)
    return report


def test_silent_under_audit(tmp_path):
    report = audit_copy(tmp_path, ())
    assert not report.findings
    assert min(report.fits, report.scorings) > 20


def test_silent_under_run(tmp_path):
    write_copy(tmp_path)
    done = run_module(tmp_path, "leakguard", "run", "-m", "reference_pipeline", "--quick")
    assert done.returncode == 0, done.stdout + done.stderr
    assert ": no findings." in done.stdout
    assert "Checked 0" not in done.stdout


def test_silent_under_pytest(tmp_path):
    write_copy(tmp_path)
    (tmp_path / "test_it.py").write_text(RUN)
    done = run_module(tmp_path, "pytest", "--leakguard-strict", "-W", "error::UserWarning")
    assert done.returncode == 0, done.stdout
    assert "scorings: no test leaks" in done.stdout
    assert "bagging.py" in done.stdout  # it scores single trees
    assert "checked 0" not in done.stdout


@pytest.mark.filterwarnings("error::leakguard.runtime.LeakageWarning")
def test_silent_under_guard():
    rows = generate(3000).set_index([settings.CUSTOMER], drop=False)
    X, y = splits.separate(rows.reset_index(drop=True))
    X = X.set_index(rows[settings.TIME].to_numpy(), append=True)
    X = X.rename_axis([settings.CUSTOMER, settings.TIME])
    steps = features.make_features(settings.Settings(effort=settings.QUICK))
    model = make_pipeline(steps, LogisticRegression(solver="liblinear"))
    model = leakguard.guard(model, groups=settings.CUSTOMER, time=settings.TIME)
    folds = GroupTimeSeriesSplit(2, time=settings.TIME, n_group_folds=3)
    options = {"scoring": "average_precision", "error_score": "raise"}
    assert cross_val_score(model, X, y, cv=folds, groups=rows.index, **options).min() > y.mean()
    with pytest.raises(leakguard.LeakageError, match="LG202"):
        cross_val_score(model, X, y, cv=2, **options)


@pytest.mark.parametrize("code", sorted(MUTANTS.keys() - ONLY_IN_THE_CODE))
def test_each_mutant_is_caught(tmp_path, code):
    # A tuned threshold is recognised only among scores that seldom tie. On the fewer rows a small
    # forest wins, whose scores do.
    size = 2600 if code == "LG205" else 2000
    report = audit_copy(tmp_path, MUTANTS[code].edits, MUTANTS[code].spoil, size)
    assert {finding.code for finding in report.findings} == (BOTH if code in BOTH else {code})
