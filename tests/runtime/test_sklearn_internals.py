"""If scikit-learn renames a private name that we use, no entry point passes a leak as clean."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

from leakguard.runtime import sklearn_internals

PROGRAM = """\
import warnings
import leakguard
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

X, y = make_classification(random_state=0)
X = (X - X.mean(axis=0)) / X.std(axis=0)

def validate(model):
    return cross_val_score(model, X, y, scoring="roc_auc", error_score="raise")
"""
ENTRY_POINTS = """
assert validate(LogisticRegression()).mean() > 0.5  # the renamed scikit-learn works
with leakguard.audit() as report:
    validate(LogisticRegression())
print("audit:", *(f.message for f in report.findings if f.code == "LG001"))
try:
    validate(leakguard.guard(LogisticRegression()))
except leakguard.LeakageError as error:
    print("raise:", *(f.message for f in error.findings))
with warnings.catch_warnings(record=True) as caught:
    validate(leakguard.guard(LogisticRegression(), on_leak="warn"))
print("warn:", *str(caught[0].message).split())
"""
SCORER, VALIDATION = "metrics/_scorer.py", "model_selection/_validation.py"
SEARCHES = "model_selection/_search.py", "model_selection/_search_successive_halving.py"
# The name, the files that have it, and what the message must mention.
RENAMES = [
    ("_score", [SCORER, VALIDATION, "feature_selection/_rfe.py"], "_validation._score"),
    ("y_true", [SCORER], "_Scorer._score"),
    ("y_test", [VALIDATION], "_validation._score"),
    ("_scorers", [SCORER], "_MultimetricScorer._scorers"),
    ("_score_func", [SCORER], "_Scorer._score_func"),
    ("BaseSearchCV", SEARCHES, "BaseSearchCV"),
    ("_PassthroughScorer", [SCORER], "_PassthroughScorer"),
    ("_response_method|_PredictScorer", [SCORER], "_Scorer._response_method"),
]


def release_renaming(folder, renames):
    """Put a scikit-learn in the folder that links to the installed one, but for edited files."""
    installed = Path(sklearn.__file__).parent
    shutil.copytree(installed, folder / "sklearn", copy_function=os.symlink, ignore=_unneeded)
    for libraries in installed.parent.glob("scikit_learn.libs"):
        (folder / libraries.name).symlink_to(libraries)
    for name, files, _ in renames:
        for path in (folder / "sklearn" / file for file in files):
            source = path.read_text("utf-8")
            path.unlink()  # never write through the link
            path.write_text(re.sub(rf"\b({name})\b", r"\1_renamed", source), "utf-8")
    return folder


def _unneeded(_folder, names):
    return {"tests", "__pycache__"}.intersection(names)


def python(folder, source, *words):
    (folder / "train.py").write_text(source)
    paths = [str(folder / "site-packages"), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, *words, "train.py"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_installed_release_passes_the_self_check():
    assert sklearn_internals.changes() is None


@pytest.mark.parametrize("renames", [RENAMES[:1], RENAMES[1:]], ids=["_score", "the others"])
def test_audit_and_guard_name_what_was_renamed(tmp_path, renames):
    release_renaming(tmp_path / "site-packages", renames)
    done = python(tmp_path, PROGRAM + ENTRY_POINTS)
    assert done.returncode == 0, done.stderr
    said = dict(line.split(":", 1) for line in done.stdout.splitlines())
    assert said.keys() == {"audit", "raise", "warn"}
    for message in said.values():
        assert f"scikit-learn {sklearn.__version__} has changed" in message
        assert all(f"`{mentioned}`" in message for _, _, mentioned in renames)


def test_run_fails_even_on_a_program_with_no_leak(tmp_path):
    release_renaming(tmp_path / "site-packages", RENAMES[:1])
    source = PROGRAM.replace("X = (X", "_ = (X") + "validate(LogisticRegression())"
    done = python(tmp_path, source, "-m", "leakguard", "run", "--output-format", "concise")
    assert done.returncode == 1
    assert set(re.findall(r"LG\d+", done.stdout)) == {"LG001"}
    assert "`_Scorer._score`" in done.stdout
