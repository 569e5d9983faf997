"""A session follows the files from check to check, and leaves its host process alone."""

import gc
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import leakguard
from leakguard.config.settings import Settings
from leakguard.syntax.disk import Disk
from leakguard.syntax.modules import Project

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")


@pytest.fixture
def session():
    with leakguard.Session() as session:
        yield session


@pytest.fixture
def found(folder, session):
    def check(*names, **options):
        checked = session.check([folder.root / name for name in names or ["."]], **options)
        assert checked.failures == []
        return list(map(folder.brief, checked.findings))

    return check


@pytest.fixture
def workers():
    """The processes that this test has started, and that have not been waited for."""

    def children():
        lists = Path("/proc/self/task").glob("*/children")
        return {int(pid) for path in lists for pid in path.read_text().split()}

    before = children()
    return lambda: children() - before


def run_host(folder, program):
    script = folder.root.parent / "host.py"
    script.write_text(program)
    done = subprocess.run(
        [sys.executable, "-W", "error", script], cwd=folder.root, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("cache", [True, False])
def test_changes_to_files_and_to_the_configuration_are_noticed(folder, found, cache):
    folder.write("train.py", folder.caller)
    assert found(cache=cache) == []
    helper = folder.write("helper.py", folder.helper)
    assert found(cache=cache) == ["helper.py:4 LG101"]
    folder.write("helper.py", "\n" + folder.helper)
    assert found(cache=cache) == ["helper.py:5 LG101"]
    folder.write("pyproject.toml", "[tool.leakguard]\nignore = ['LG101']")
    assert found(cache=cache) == []
    folder.write("pyproject.toml", "")
    folder.write("helper.py", "def scaled(:")
    assert found(cache=cache) == ["helper.py:1 LG001"]
    helper.unlink()
    assert found(cache=cache) == []


def test_a_change_to_a_data_file_is_noticed(folder, found):
    folder.write("a.py", folder.leak.replace("X = StandardScaler().fit_transform(X)", ""))
    header = "customer_id,area,price\n"
    folder.write("houses.csv", header + "".join(f"{n},{n},{n * n % 599}\n" for n in range(600)))
    assert found() == []
    folder.write(
        "houses.csv", header + "".join(f"{n // 6},{n},{n * n % 599}\n" for n in range(600))
    )
    assert found() == ["a.py:8 LG202"]


def test_unsaved_text_counts_for_one_check_and_never_reaches_the_disk(folder, found):
    folder.write("train.py", folder.caller)
    helper = folder.write("helper.py", "def scaled(X): return X")
    draft = folder.helper.replace("transform(X)", "transform(X)  # a private remark")
    assert found("train.py", unsaved={helper: draft}) == ["helper.py:4 LG101"]
    assert found() == []
    [cache] = (folder.root / ".leakguard_cache").glob("[!.]*")
    assert b"private remark" not in cache.read_bytes()
    suppressed = draft.replace("a private", "leakguard: ignore[LG101] a")
    assert found(unsaved={helper: suppressed.encode()}) == []


def test_a_file_that_was_never_saved_is_a_part_of_its_project(folder, found, monkeypatch):
    folder.write("helper.py", folder.helper)
    monkeypatch.chdir(folder.root)
    assert found("helper.py", unsaved={"new.py": folder.caller}) == ["helper.py:4 LG101"]
    assert found(unsaved={"new.py": folder.leak}) == ["new.py:7 LG101"]
    assert found("helper.py", unsaved={"new.py": folder.leak}) == []
    with pytest.raises(leakguard.UsageError, match=r"params\.yaml"):
        found(unsaved={"params.yaml": "target: price"})


def test_only_the_programs_that_changed_run_again(folder, found):
    first, _ = (folder.write(name, folder.leak) for name in ("a.py", "b.py"))
    time.sleep(0.03)  # the cache does not trust a file that was written just now

    def runs(**options):
        steps = []
        assert len(found(progress=lambda *step: steps.append(step), **options)) == 2
        return len(steps)

    draft = {first: "\n" + folder.leak}
    assert [runs(), runs(), runs(unsaved=draft), runs(unsaved=draft), runs()] == [2, 0, 1, 0, 0]


def test_a_module_is_parsed_again_only_when_its_text_changes(folder):
    path = str(folder.write("a.py", "x = 1"))
    project = Project(str(folder.root), Settings())
    first = project.module(path)
    project.start_check(Settings(), Disk())
    assert project.module(path) is first
    project.start_check(Settings(), Disk({path: "x = 1\ny = 2"}))
    assert len(project.module(path).body) == 2


@needs_proc
def test_one_worker_serves_every_check_and_ends_with_the_session(folder, session, found, workers):
    folder.write("a.py", folder.leak)
    found(cache=False)
    [worker] = workers()
    assert (found(cache=False), workers()) == (["a.py:7 LG101"], {worker})
    session.close()
    assert workers() == set()
    with pytest.raises(leakguard.UsageError, match="closed"):
        found()


@needs_proc
def test_a_session_that_is_dropped_ends_its_worker(folder, workers):
    assert leakguard.Session().check(folder.write("a.py", folder.leak)).findings
    gc.collect()
    assert workers() == set()


@needs_proc
def test_a_worker_that_dies_between_checks_is_replaced(folder, found, workers):
    folder.write("a.py", folder.leak)
    found(cache=False)
    [worker] = workers()
    os.kill(worker, signal.SIGKILL)
    os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    assert found(cache=False) == ["a.py:7 LG101"]


@needs_proc
def test_a_worker_that_dies_at_work_costs_only_its_file(folder, session, found, workers):
    for name in "abc":
        folder.write(f"{name}.py", folder.leak)

    def kill_after_the_first(done, _):
        if done == 1:
            os.kill(*workers(), signal.SIGKILL)

    checked = session.check(folder.root, progress=kill_after_the_first)
    assert [finding.code for finding in checked.findings] == ["LG101", "LG001", "LG101"]
    assert "died" in checked.findings[1].message
    assert found() == ["a.py:7 LG101", "b.py:7 LG101", "c.py:7 LG101"]


@needs_proc
@pytest.mark.parametrize("how", ["cancel", "close"])
def test_another_thread_stops_a_check_in_the_middle_of_a_file(folder, session, found, workers, how):
    folder.write("a.py", folder.leak)
    folder.write("b.py", folder.leak)
    stopper = threading.Timer(0.1, getattr(session, how))

    def stall_the_worker(*_):
        os.kill(*workers(), signal.SIGSTOP)
        stopper.start()

    with pytest.raises(leakguard.Cancelled):
        found(progress=stall_the_worker)
    stopper.join()
    assert workers() == set()
    if how == "cancel":
        assert found() == ["a.py:7 LG101", "b.py:7 LG101"]


def test_a_cancelled_check_leaves_nothing_behind_for_the_next(folder, session, found):
    for name in "abc":
        folder.write(f"{name}.py", folder.leak)
    with pytest.raises(leakguard.Cancelled):
        found(progress=lambda *_: session.cancel())
    session.cancel()  # with no check running, this does nothing
    assert found("c.py") == ["c.py:7 LG101"]


def test_threads_that_share_a_session_get_their_own_answers(folder, found):
    def check(blank_lines):
        return found(unsaved={folder.root / "a.py": "\n" * blank_lines + folder.leak})

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(check, range(8))) == [[f"a.py:{7 + n} LG101"] for n in range(8)]


def test_a_worker_that_cannot_start_is_an_error(folder, found, monkeypatch):
    folder.write("a.py", folder.leak)
    monkeypatch.setattr(sys, "executable", str(folder.root / "absent"))
    with pytest.raises(OSError, match="cannot start its worker"):
        found()


HOST = """
import gc, json, os, signal, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor
import leakguard

print("started")  # there is no guard for `__main__`, so a second run would show
sys.path.append(os.getcwd())
forks = []
os.register_at_fork(before=lambda: forks.append(1))

def state():
    return (
        sys.getrecursionlimit(), threading.stack_size(), gc.isenabled(), gc.get_threshold(),
        gc.get_freeze_count(), dict(os.environ), os.getcwd(), list(sys.path),
        list(warnings.filters), signal.getsignal(signal.SIGINT), len(forks),
    )

before, untouched = state(), True
with ThreadPoolExecutor(2) as threads:
    checks = [threads.submit(leakguard.check, cache=False) for _ in range(4)]
    while not all(check.done() for check in checks):
        untouched &= state() == before
        threading.Event().wait(0.002)
codes = [[finding.code for finding in check.result()] for check in checks]
untouched &= state() == before and threading.active_count() == 1
print(json.dumps([codes, untouched, "libcst" in sys.modules]))
"""


@pytest.mark.skipif(os.name == "nt", reason="watches for forks")
def test_checks_from_two_threads_change_nothing_in_the_host_even_meanwhile(folder):
    folder.write("a.py", folder.leak + "total = " + " + ".join(["1"] * 3_000))
    for name in ("random", "libcst", "pickle"):
        folder.write(f"{name}.py", "raise SystemExit('the project was imported')")
    started, report = run_host(folder, HOST).splitlines()
    assert (started, json.loads(report)) == ("started", [[["LG101"]] * 4, True, False])


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
def test_a_fork_of_the_host_leaves_its_parent_s_worker_alone(folder):
    folder.write("a.py", folder.leak)
    program = (
        "import os, leakguard\n"
        "def show(): print(*[it.code for it in leakguard.check(cache=False)], flush=True)\n"
        "show()\n"
        "if child := os.fork(): os.waitpid(child, 0)\n"
        "show()\n"
    )
    assert run_host(folder, program).split() == ["LG101"] * 3


def test_the_pytest_plugin_parses_nothing_in_pytest_s_process(folder):
    folder.write("a.py", folder.leak)
    program = (
        "import sys, pytest\n"
        "pytest.main(['-q', '--leakguard-check=a.py', '-Wdefault'])\n"
        "print('libcst' in sys.modules)\n"
    )
    output = run_host(folder, program)
    assert "error[LG101]" in output
    assert output.endswith("False\n")
