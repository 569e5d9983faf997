import json
import os
import subprocess
import sys

import pytest

import leakguard
from tests.cli.programs import CALLER, CLEAN, HELPER, LEAKY, NOTEBOOK, TWO_FAULTS, WARNING_ONLY


def test_a_clean_project_exits_with_zero(project):
    project.write("train.py", CLEAN)
    assert project.run("check") == (0, "Followed 1 of 1 evaluation in 1 file: no findings.\n", "")


def test_a_finding_exits_with_one_unless_told_not_to(project):
    project.write("train.py", LEAKY)
    done = project.run("check", "--output-format", "concise")
    assert done.status == 1
    assert done.out.startswith("train.py:8:5: LG101 ")
    assert "Followed 1 of 1 evaluation in 1 file: 1 error.\n" in done.out
    assert project.run("check", "--exit-zero").status == 0


def test_fail_on_error_lets_warnings_pass(project):
    project.write("train.py", WARNING_ONLY)
    assert project.run("check").status == 1
    done = project.run("check", "--fail-on", "error")
    assert done.status == 0
    assert "warning[LG107]" in done.out
    project.write("other.py", LEAKY)
    assert project.run("check", "--fail-on", "error").status == 1


def test_an_unchecked_file_fails_whatever_is_selected(project):
    project.write("broken.py", LEAKY + "model.fit(X,\n")
    done = project.run("check", "--select", "LG4", "--fail-on", "error")
    assert done.status == 1
    assert "1 file could not be checked in full" in done.out
    assert project.codes("--select", "LG4", "--ignore", "LG001") == []


def test_an_empty_folder_is_pointed_out(project):
    done = project.run("check")
    assert done.status == 0
    assert "no Python files or notebooks" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "missing.py"], "missing.py"),
        (["check", "--select", ""], "names no rule"),
        (["chekc"], "did you mean `check`?"),
        (["train.py"], "did you mean `leakguard check train.py`?"),
        (["check", "--output-format", "yaml"], "invalid choice"),
        (["check", "--statistics", "--output-format", "sarif"], "--statistics"),
        (["check", "--config", "absent.toml"], "absent.toml"),
        (["check", "--output-file", "train.py"], "in place of train.py"),
        (["check", "--output-file", ".git"], "cannot write .git"),
        (["check", "-", "train.py"], "standard input is checked alone"),
        (["check", "--exclude", "!"], "`!`"),
        ([], "usage: leakguard"),
    ],
)
def test_bad_usage_names_its_cause(project, arguments, cause):
    script = project.write("train.py", LEAKY)
    done = project.run(*arguments)
    assert done.status == 2
    assert cause in done.err
    assert "internal error" not in done.err
    assert script.read_text() == LEAKY


def test_options_may_stand_between_paths(project):
    for name in ("a.py", "b.py", "c.py", "-d.py"):
        project.write(name, LEAKY)
    assert project.codes("a.py", "--no-cache", "b.py") == ["LG101"] * 2
    assert project.codes("--", "-d.py") == ["LG101"]


def test_output_file_takes_the_report_and_leaves_the_summary(project):
    project.write("train.py", LEAKY)
    done = project.run("check", "--output-format", "json", "-o", "reports/leaks.json")
    assert (done.status, done.out) == (1, "")
    assert "1 error" in done.err
    assert json.loads((project.root / "reports/leaks.json").read_text())[0]["code"] == "LG101"


def test_statistics_count_by_rule(project):
    project.write("a.py", LEAKY)
    project.write("b.py", TWO_FAULTS)
    assert project.run("check", "--statistics", "--quiet").out == (
        "2  LG101  fit-before-split\n1  LG402  auc-from-labels\n"
    )
    assert project.findings("--statistics")[1] == {
        "code": "LG402",
        "name": "auc-from-labels",
        "count": 1,
    }


def test_standard_input_stands_in_for_the_file_on_disk(project):
    project.write("features.py", "def prepare(X):\n    return X\n")
    project.write("train.py", CALLER)
    [finding] = project.findings("--stdin-filename", "features.py", stdin=HELPER)
    assert finding["filename"] == str(project.root / "features.py")
    assert project.codes() == []


def test_standard_input_needs_no_file(project):
    assert project.findings("-", stdin=LEAKY)[0]["location"]["row"] == 8
    assert project.findings("-", "--stdin-filename", "new.ipynb", stdin=NOTEBOOK)[0]["cell"] == 3
    assert project.findings("-", stdin="# leakguard: ignore-file[LG101]\n" + LEAKY) == []


def test_no_data_leaves_the_file_unread_and_verbose_says_what_is_missing(project):
    project.write("train.py", CLEAN)
    assert "houses.csv" in project.run("check", "--verbose").err
    rows = "".join(f"{index % 20},{index},3,{index * 7}\n" for index in range(200))
    project.write("houses.csv", "customer_id,area,rooms,price\n" + rows)
    assert project.codes() == ["LG202"]
    assert project.codes("--no-data") == []
    project.configure("read-data = false")
    assert project.codes() == []


def test_clean_removes_the_cache(project):
    project.write("train.py", LEAKY)
    cache = project.root / ".leakguard_cache"
    project.run("check", "--no-cache")
    assert not cache.exists()
    project.run("check")
    assert cache.exists()
    assert project.run("clean").out == "Removed .leakguard_cache\n"
    assert not cache.exists()


def test_the_python_function_agrees_with_the_command(project):
    path = project.write("train.py", TWO_FAULTS)
    findings = leakguard.check(path)
    assert [finding.code for finding in findings] == project.codes() == ["LG101", "LG402"]
    assert isinstance(findings[0], leakguard.Finding)
    assert [found.code for found in leakguard.check(["."], ignore=["LG1"])] == ["LG402"]
    with pytest.raises(leakguard.UsageError, match="absent"):
        leakguard.check("absent")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_importing_the_package_imports_nothing_else():
    assert imported_by("-c", "import leakguard") - imported_by("-c", "pass") == {"leakguard"}


@pytest.mark.parametrize("arguments", [["--help"], ["check", "train.py"], ["check", "plain.py"]])
def test_help_and_cached_or_plain_files_import_nothing_heavy(project, arguments):
    project.write("train.py", LEAKY)
    project.write("plain.py", "print('hello')\n")
    project.run("check", "train.py")
    imported = imported_by("-m", "leakguard", *arguments) - imported_by("-c", "pass")
    assert not imported & {"libcst", "pandas", "numpy", "pathspec", "dataclasses", "tomllib"}


def test_a_users_module_is_not_run_in_place_of_a_library(project):
    project.write("train.py", LEAKY)
    for name in ("argparse", "json", "libcst"):
        project.write(f"{name}.py", "raise SystemExit('it was run')\n")
    command = [sys.executable, "-m", "leakguard", "check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == ""
    assert "error[LG101]" in done.stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGPIPE")
def test_a_closed_pipe_ends_quietly(project):
    project.write("train.py", LEAKY)
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "leakguard", "check"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [(KeyboardInterrupt, 130, ""), (ZeroDivisionError, 2, "internal error")],
)
def test_an_interrupt_or_a_bug_shows_no_traceback(project, monkeypatch, error, status, said):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr("leakguard.project.session.ProjectSession.run", fail)
    done = project.run("check")
    assert (done.status, done.out) == (status, "")
    assert said in done.err
    assert "Traceback" not in done.err
