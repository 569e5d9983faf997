"""The cache notices every input of a verdict, and a fault in it costs only time."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from leakguard.config.lookup import Configuration
from leakguard.config.settings import RuleSelection
from leakguard.project import cache
from leakguard.project.cleanup import clean


def after_warming(folder):
    findings = folder.found(cache=True)
    assert (folder.found(cache=True), folder.runs) == (findings, 0)
    return findings


def cache_file(folder):
    [path] = (folder.root / ".leakguard_cache").glob("[!.]*")
    return path


def test_only_what_an_edit_touches_is_run_again(folder):
    folder.write("a.py", folder.leak)
    folder.write("b.py", folder.leak)
    after_warming(folder)
    folder.write("a.py", "\n" + folder.leak)
    folder.write("b.py", folder.leak)
    assert (folder.found(cache=True), folder.runs) == (["a.py:8 LG101", "b.py:7 LG101"], 1)


def test_new_outputs_in_a_notebook_are_no_edit(folder):
    cell = {"cell_type": "code", "source": folder.leak}
    folder.notebook("a.ipynb", cell)
    after_warming(folder)
    folder.notebook("a.ipynb", cell | {"outputs": ["0.93"]})
    assert (folder.found(cache=True), folder.runs) == (["a.ipynb[1]:7 LG101"], 0)


def test_an_edit_that_keeps_the_size_and_the_time(folder):
    path = folder.write("a.py", folder.leak)
    after_warming(folder)
    before = path.stat()
    folder.write("a.py", folder.leak.replace("X = S", "Z = S"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert folder.found(cache=True) == []


def test_a_helper_that_appears_changes_is_shadowed_and_goes(folder):
    folder.write("run/train.py", folder.caller)
    assert after_warming(folder) == []
    folder.write("helper.py", "def scaled(X): return X")
    assert after_warming(folder) == []
    folder.write("helper.py", folder.helper)
    assert after_warming(folder) == ["helper.py:4 LG101"]
    shadow = folder.write("run/helper.py", "def scaled(X): return X")
    assert after_warming(folder) == []
    shadow.unlink()
    assert after_warming(folder) == ["helper.py:4 LG101"]


def test_a_new_caller(folder):
    folder.write("helper.py", folder.helper)
    assert after_warming(folder) == []
    caller = folder.write("train.py", folder.caller)
    assert folder.found("helper.py", cache=True) == ["helper.py:4 LG101"]
    caller.unlink()
    assert folder.found("helper.py", cache=True) == []


def test_a_settings_file(folder):
    code = folder.leak.replace("X = S", "if yaml.safe_load(open('params.yaml'))['early']: X = S")
    folder.write("a.py", "import yaml\n" + code)
    folder.write("params.yaml", "early: false")
    assert after_warming(folder) == []
    folder.write("params.yaml", "early: true")
    assert folder.found(cache=True) == ["a.py:8 LG101"]


def test_a_data_file_that_appears_and_changes(folder):
    folder.write("a.py", folder.leak.replace("X = S", "Z = S"))
    assert after_warming(folder) == []
    for per_user, expected in ((5, ["a.py:8 LG202"]), (1, [])):
        rows = "".join(f"{n // per_user},{n * 7 % 90},{n * n % 197}.5\n" for n in range(200))
        folder.write("houses.csv", "user_id,area,price\n" + rows)
        assert after_warming(folder) == expected


def test_the_configuration_and_gitignore(folder):
    folder.write("a.py", folder.leak)
    folder.write(".gitignore", "b.py")
    assert after_warming(folder) == ["a.py:7 LG101"]
    ignoring = Configuration(RuleSelection(ignore=("LG101",)))
    assert folder.found(cache=True, configuration=ignoring) == []
    folder.write(".gitignore", "a.py")
    assert folder.found(cache=True) == []


def test_gaps_and_assumptions_are_the_same_from_the_cache_and_from_a_worker(folder):
    unknown = "import inhouse\nX_train = inhouse.enrich(X_train)\n"
    model = "model = LinearRegression().fit(X_train, y_train)\n"
    folder.notebook(
        "a.ipynb", folder.leak, unknown, model + "inhouse.gini(y_test, model.predict(X_test))"
    )
    fresh = folder.analyse(cache=True)
    trail = fresh.evaluations[-1]
    assert [(it.span.cell, it.span.row, it.name) for it in fresh.gaps] == [(2, 2, "inhouse.enrich")]
    assert [(it.span.cell, it.span.row) for it in trail.assumptions] == [(3, 2)]
    assert (folder.analyse(cache=True), folder.runs) == (fresh, 0)
    assert folder.analyse(workers=2) == fresh


def test_our_version(folder, monkeypatch):
    folder.write("a.py", folder.leak)
    after_warming(folder)
    monkeypatch.setattr(cache, "__version__", "99")
    monkeypatch.setattr(cache, "_installation", cache._installation.__wrapped__)
    assert (folder.found(cache=True), folder.runs) == (["a.py:7 LG101"], 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"LG101", b"LG102"),
        lambda content: content.partition(b"\n")[0] + b"\n[]",
        lambda content: b"\x80\x04" + bytes(range(256)),
    ],
)
def test_a_corrupt_cache(folder, damage):
    folder.write("a.py", folder.leak)
    after_warming(folder)
    cache_file(folder).write_bytes(damage(cache_file(folder).read_bytes()))
    assert after_warming(folder) == ["a.py:7 LG101"]


def test_a_cache_that_cannot_be_written(folder, tmp_path):
    folder.write("a.py", folder.leak)
    obstacle = folder.write(".leakguard_cache", "a file")
    assert folder.found(cache=True) == ["a.py:7 LG101"]
    obstacle.unlink()
    (tmp_path / "elsewhere").mkdir()
    obstacle.symlink_to(tmp_path / "elsewhere")
    assert folder.found(cache=True) == ["a.py:7 LG101"]
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_runs_that_write_at_once(folder):
    folder.write("a.py", folder.leak)
    command = [sys.executable, "-m", "leakguard", "check", "--output-format=json", str(folder.root)]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    for run in runs:
        assert [found["code"] for found in json.loads(run.communicate()[0])] == ["LG101"]
    assert json.loads(cache_file(folder).read_bytes().partition(b"\n")[2])["jobs"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_cache_ignores_itself_and_can_be_removed(folder):
    folder.write("a.py", folder.leak)
    folder.write("inner/leakguard.toml", "")
    folder.write("inner/a.py", folder.leak)
    folder.found()
    assert clean(str(folder.root)) == []
    folder.found(cache=True)
    subprocess.run(["git", "init", "-q"], cwd=folder.root, check=True)
    assert b"cache" not in subprocess.check_output(["git", "status", "-suall"], cwd=folder.root)
    removed = map(folder.relative, clean(str(folder.root)))
    assert list(removed) == [".leakguard_cache", "inner/.leakguard_cache"]
    assert list(folder.root.rglob(".leakguard_cache")) == []


@pytest.mark.parametrize("name", ["a.py", "plain.py"])
def test_a_warm_run_imports_nothing_heavy(folder, name):
    folder.write("a.py", folder.leak)
    folder.write("plain.py", "import os")
    folder.write(".gitignore", "data/")
    time.sleep(0.03)
    command = [sys.executable, "-X", "importtime", "-m", "leakguard", "check", name]
    subprocess.run(command, cwd=folder.root, capture_output=True)
    log = subprocess.run(command, cwd=folder.root, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "leakguard.project" in imported
    assert not imported & {"libcst", "pandas", "pathspec", "dataclasses", "multiprocessing"}
