import json

import pytest

from tests.runtime.helpers import run_module

LEAKY = """\
import os, sys
assert "numpy" not in sys.modules
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
X, y = make_classification(random_state=0)
cross_val_score(LogisticRegression(), scale(X), y)
os.chdir("..")
print(sys.argv[1:])
"""


@pytest.fixture
def run(tmp_path):
    def run(*words, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text)
        return run_module(tmp_path, "leakguard", "run", *words)

    return run


def test_findings_go_to_a_file_and_the_script_keeps_its_output(run, tmp_path):
    options = "--output-format", "json", "--output-file", "out.json"
    done = run(*options, "train.py", "--quiet", "-m", "a b", train=LEAKY)
    assert (done.returncode, done.stdout) == (1, "['--quiet', '-m', 'a b']\n")
    assert (
        done.stderr
        == "Followed 1 of 1 evaluation in 1 file: 1 error.\nChecked 6 fits and 5 scorings.\n"
    )
    (finding,) = json.loads((tmp_path / "out.json").read_text())
    assert (finding["code"], finding["location"]["row"]) == ("LG101", 8)


def test_a_failure_passes_through_with_the_findings_so_far(run):
    done = run("train.py", train=LEAKY + "LogisticRegression().fit(X, y[:3])")
    assert done.returncode == 1
    assert "error[LG101]" in done.stdout
    assert "The program failed" in done.stdout
    assert 'train.py", line 11' in done.stderr.splitlines()[1]
    assert "leakguard" not in done.stderr
    assert done.stderr.splitlines()[-1].startswith("ValueError")


def test_a_module_with_its_arguments_and_status(run):
    source = "import sys, sibling\nprint(__name__, sys.argv[1:])\nsys.exit(7)"
    done = run("-q", "-m", "job", "--select", "x", job=source, sibling="")
    assert (done.returncode, done.stdout) == (7, "__main__ ['--select', 'x']\n")


def test_a_run_that_checks_no_scoring_does_not_pass(run, tmp_path):
    done = run("--output-format", "concise", "job.py", job="import sibling", sibling="")
    assert done.returncode == 1
    assert done.stdout.startswith("job.py:1:1: LG003 Lost track: no scoring of this run")
    assert run("--ignore", "LG003", "job.py").returncode == 0
    assert run("job.py", job="import sibling  # leakguard: ignore[LG003]").returncode == 0
    assert run("-m", "sibling").returncode == 1
    (tmp_path / "leakguard.toml").write_text('ignore = ["lost-track"]')
    assert run("-m", "sibling").returncode == 0


def test_every_score_that_was_not_traced_is_named(run):
    source = "from sklearn.metrics import f1_score\n" + "f1_score([0, 1], [1, 0])\n" * 5
    done = run("--output-format", "json", "job.py", job=source)
    assert [finding["code"] for finding in json.loads(done.stdout)] == ["LG003"]
    assert "Followed 0 of 5 evaluations" in done.stderr
    assert all(f"Lost track at job.py:{row} " in done.stderr for row in range(2, 7))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "name a script"),
        (("gone.py",), "gone.py does not exist"),
        (("-m", "gone"), "no module named gone"),
        (("--select", "LG9", "job.py"), "unknown rule"),
    ],
)
def test_bad_usage_runs_nothing(run, words, message):
    done = run(*words, job="print('ran')")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
