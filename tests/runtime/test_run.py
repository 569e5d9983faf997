import json
import subprocess
import sys

import pytest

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
        command = [sys.executable, "-m", "leakguard", "run", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_findings_go_to_a_file_and_the_script_keeps_its_output(run, tmp_path):
    options = "--output-format", "json", "--output-file", "out.json"
    done = run(*options, "train.py", "--quiet", "-m", "a b", train=LEAKY)
    assert (done.returncode, done.stdout) == (1, "['--quiet', '-m', 'a b']\n")
    assert done.stderr == "Checked 6 fits and 5 scorings: 1 error.\n"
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


def test_a_script_that_checks_nothing_says_so(run):
    done = run("job.py", job="import sibling", sibling="")
    assert (done.returncode, done.stdout) == (0, "Checked 0 fits and 0 scorings: no findings.\n")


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
