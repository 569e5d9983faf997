"""Given some files, the findings that they show or cause are reported, and no others."""

import gc
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from leakguard.interpreter.domain.rows import RowSet
from leakguard.project.execution import runner

PREPARE = """\
import pandas as pd
df = pd.read_csv("raw.csv")
df["area"] = df["area"].fillna(df["area"].mean())
df.to_csv({})
"""
TRAIN = """\
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
df = pd.read_csv("clean.csv")
a, b, c, d = train_test_split(df.drop(columns="price"), df["price"])
print(LinearRegression().fit(a, c).score(b, d))
"""


def test_a_finding_that_does_not_touch_the_given_file_stays_out(folder):
    folder.write("old.py", "from log import say\nsay(1)\n" + folder.leak)
    folder.write("log.py", "LEVEL = 'info'\ndef say(text):\n    print(LEVEL, text)")
    folder.write("new.py", "import sklearn, log")
    assert folder.found() == ["old.py:9 LG101"]
    assert folder.found("new.py") == folder.found("log.py") == []


def test_a_caller_with_no_ml_in_it_shows_the_leak_that_it_causes(folder):
    folder.write("helper.py", folder.helper)
    folder.write(
        "evaluation.py",
        """\
        from sklearn.model_selection import cross_val_score
        from sklearn.linear_model import Ridge
        def evaluate(X, y):
            return cross_val_score(Ridge(), X, y)
        """,
    )
    assert folder.found() == []
    folder.write(
        "main.py",
        """\
        import pandas as pd, helper, evaluation
        df = pd.read_csv("houses.csv")
        print(evaluation.evaluate(helper.scaled(df[["area"]]), df["price"]))
        """,
    )
    for name in ("main.py", "helper.py", "evaluation.py"):
        assert folder.found(name) == ["helper.py:4 LG101"]


@pytest.mark.parametrize(
    ("constants", "test"),
    [
        ("EARLY = True", "constants.EARLY"),
        ("MODE = 'early'", "constants.MODE == 'early'"),
        ("STEPS = {'scale': True}", "constants.STEPS['scale']"),
        ("class Options:\n    early = True", "constants.Options.early"),
    ],
)
def test_a_switch_that_turns_a_leak_on_is_blamed_for_it(folder, constants, test):
    folder.write("constants.py", constants)
    folder.write("a.py", "import constants\n" + folder.leak.replace("X = S", f"if {test}: X = S"))
    assert folder.found("constants.py") == ["a.py:8 LG101"]


@pytest.mark.parametrize("path", ["'clean.csv'", "'cle' + 'an.csv'"])
def test_stages_are_linked_by_their_files_from_either_end(folder, path):
    folder.write("z_prepare.py", PREPARE.format(path))
    folder.write("a_train.py", TRAIN)
    folder.write("report.py", "import pandas as pd\nprint(pd.read_csv('clean.csv'))")
    for names in ([], ["z_prepare.py"], ["a_train.py"]):
        assert folder.found(*names) == ["z_prepare.py:3 LG102"]
    assert folder.found("report.py") == []


def test_a_file_that_many_scripts_write_links_none_of_them(folder):
    folder.write("train.py", TRAIN)
    for n in range(9):
        folder.write(f"attempt_{n}.py", PREPARE.format("'clean.csv'"))
    assert folder.found() == folder.found("attempt_0.py") == []


def test_a_function_is_judged_by_its_callers_when_it_has_any(folder):
    body = "".join(f"    {line}\n" for line in folder.leak.splitlines())
    folder.write("a_lib.py", "def run(early):\n" + body.replace("X = S", "if early: X = S"))
    assert folder.found() == ["a_lib.py:8 LG101"]
    folder.write("main.py", "from a_lib import run\nrun(False)")
    assert folder.found() == folder.found("a_lib.py") == []


def test_text_in_memory_stands_for_a_file_that_need_not_exist(folder):
    folder.write("train.py", folder.caller)
    overrides = {str(folder.root / "helper.py"): folder.helper}
    assert folder.found("helper.py", overrides=overrides, cache=True) == ["helper.py:4 LG101"]
    assert folder.found(cache=True) == []


def test_skipping_workers_and_the_cache_change_no_result(folder, monkeypatch):
    monkeypatch.setattr(
        "leakguard.project.execution.processes.can_fork", lambda: True
    )  # under xdist too
    for n in range(3):
        folder.write(f"{n}/pyproject.toml", "")
        folder.write(f"{n}/helper.py", folder.helper)
        folder.write(f"{n}/first.py", folder.caller)
        folder.notebook(f"{n}/second.ipynb", "print 1", folder.caller)
        folder.write(f"{n}/prepare.py", PREPARE.format("'clean.csv'"))
        folder.write(f"{n}/train.py", TRAIN)
        folder.write(f"{n}/other.py", "import os\ndef join(a): return os.path.join(a, a)")
    for names in ([], ["0/helper.py", "1/prepare.py", "2/other.py"]):
        plain = folder.analyse(*names, skip=False, workers=1)
        assert len(plain.findings) == (2 if names else 9)
        assert folder.analyse(*names, workers=1) == plain
        assert folder.analyse(*names, workers=3) == plain
        assert folder.analyse(*names, workers=2, cache=True) == plain
        assert folder.analyse(*names, cache=True) == plain
        assert folder.runs == 0


def test_workers_that_are_spawned_as_on_macos_run_none_of_the_user_s_code(folder, tmp_path):
    for name in ("random", "signal", "pickle"):
        folder.write(f"{name}.py", "raise SystemExit('the project was imported')")
    folder.write("a.py", folder.leak)
    command = tmp_path / "leakguard"
    command.write_text(
        "from leakguard.config.lookup import Configuration\n"
        "from leakguard.project.execution import processes\n"
        "from leakguard.project.session import CheckRequest, ProjectSession\n"
        "from leakguard.repairs.planning import with_fixes\n"
        "processes.can_fork = lambda: False\n"
        "with ProjectSession(with_fixes, own_process=True, workers=2) as session:\n"
        "    [found] = session.run(CheckRequest(['.'], Configuration())).findings\n"
        "import sys; print(found.code, 'libcst' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, command], cwd=folder.root, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"LG101", b"False"], b"")


def test_skipping_loses_no_finding_in_the_examples(folder):
    shutil.copytree(Path(__file__).parents[2] / "examples", folder.root / "examples")
    findings = folder.analyse().findings
    assert findings
    assert folder.analyse(skip=False).findings == findings


def test_a_file_that_uses_only_described_names_is_checked(folder):
    folder.write(
        "a.py",
        """\
        import pandas as pd
        import inhouse
        frame = pd.read_csv("houses.csv")
        features = inhouse.standardise(frame.drop(columns="price"))
        train, test, y_train, y_test = inhouse.divide(features, frame["price"])
        """,
    )
    assert (folder.found(cache=True), folder.runs) == ([], 0)
    roles = "transformer = ['inhouse.standardise']\nrandom-splitter = ['inhouse.divide']"
    folder.write("pyproject.toml", f"[tool.leakguard.describe]\n{roles}")
    assert folder.found(cache=True) == ["a.py:4 LG101"]


def test_files_that_cannot_matter_are_not_parsed(folder):
    folder.write("a.py", "import os\nprint(os.getcwd())")
    folder.write("b.py", '"""Use it like `sklearn`:\nmodel.fit(X)\n"""\n# train_test_split')
    assert (folder.found(), folder.runs) == ([], 0)


@pytest.mark.parametrize(
    ("fault", "workers", "cause"),
    [
        (lambda: 1 / 0, 1, "ZeroDivisionError"),
        (lambda: 1 / 0, 2, "ZeroDivisionError"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), 2, "died"),
    ],
)
def test_a_fault_of_ours_stays_within_its_file(folder, monkeypatch, fault, workers, cause):
    run_program = runner.run_program

    def faulty(*arguments):
        entries = arguments[-2]
        return fault() if entries[0].endswith("a.py") else run_program(*arguments)

    for name in "abc":
        folder.write(f"{name}.py", folder.leak)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "run_program", faulty)
        patch.setattr("leakguard.project.execution.processes.can_fork", lambda: True)
        result = folder.analyse(workers=workers, cache=True)
    expected = ["a.py:1 LG001", "b.py:7 LG101", "c.py:7 LG101"]
    assert list(map(folder.brief, result.findings)) == expected
    assert cause in result.findings[0].message
    assert len(result.failures) == 1
    assert folder.found(cache=True)[0] == "a.py:7 LG101"


def test_an_analysis_that_does_not_end_is_stopped(folder, monkeypatch):
    folder.write("a.py", folder.leak)
    monkeypatch.setattr(runner, "MAX_SECONDS", 0)
    monkeypatch.setattr(runner, "run_program", lambda *_: any(False for _ in iter(int, 1)))
    [finding] = folder.analyse().findings
    assert (finding.code, "limit of 0 seconds" in finding.message) == ("LG001", True)


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs /proc and two cores"
)
@pytest.mark.parametrize("interrupt", [True, False], ids=["Ctrl-C", "killed"])
def test_no_worker_outlives_the_command(folder, interrupt):
    for n in range(100):
        folder.write(f"{n}.py", folder.leak + "df = df.copy()\n" * 500)
    command = [sys.executable, "-m", "leakguard", "check", "--no-cache", str(folder.root)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while len(children.read_text().split()) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        if interrupt:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        # The workers hold these pipes too, so the pipes close only when all of them are gone.
        assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == (130 if interrupt else -signal.SIGKILL)


def test_a_process_keeps_no_rows_of_its_earlier_checks(folder):
    def rows_after(rounds):
        for seed in range(rounds):
            folder.write("a.py", folder.leak.replace("(X, y)", f"(X, y, random_state={seed})"))
            folder.analyse(workers=1)
        gc.collect()
        return sum(isinstance(it, RowSet) for it in gc.get_objects())

    few = rows_after(2)
    assert 0 < rows_after(10) <= few
