"""A worker process. It holds one task at a time, so its death is charged to the right file."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import TYPE_CHECKING, Any

from leakguard.project.execution.jobs import JobResult, Task, failed
from leakguard.project.execution.stack import without_collector

if TYPE_CHECKING:
    from subprocess import Popen

    from leakguard.project.execution.runner import Runner

# The worker must load this very copy of leakguard, but nothing else that lies beside it.
_BOOTSTRAP = f"""\
import sys
handle, home, *libraries = sys.argv[1:]
sys.path.insert(0, home)
import leakguard
sys.path[:] = dict.fromkeys(sys.path[1:] + libraries)
from {__name__} import serve_handle
serve_handle(int(handle))
"""


def can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


class Worker:
    def __init__(self, others: Sequence[Worker], *, fork: bool, runner: Runner | None) -> None:
        """A fork goes on with the modules that `runner` has parsed. Raises `OSError`."""
        self.task: Task | None = None
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = (
                _ForkedProcess(theirs, [worker.connection for worker in (self, *others)], runner)
                if fork
                else _spawn(theirs)
            )
        # This also runs when a session is dropped without being closed, and at exit.
        self.stop = weakref.finalize(self, _stop, self._process, self.connection)

    @property
    def alive(self) -> bool:
        """False in a fork of the process that started it, which must not share its pipe."""
        return self._process.poll() is None

    def send(self, task: Task) -> None:
        self.task = task
        with suppress(OSError):  # it has died, which `receive` reports
            self.connection.send(task)

    def receive(self) -> JobResult:
        assert self.task
        try:
            result: JobResult = self.connection.recv()
        except (EOFError, OSError):
            self.stop()
            cause = f"the process that checked it died (exit status {self._process.poll()})"
            return failed(self.task.job, cause, cause)
        return result


def finished(workers: list[Worker], timeout: float) -> list[Worker]:
    ready = wait([worker.connection for worker in workers], timeout)
    return [worker for worker in workers if worker.connection in ready]


def _stop(process: _ForkedProcess | Popen[bytes], connection: Connection) -> None:
    process.kill()
    process.wait()
    connection.close()


class _ForkedProcess:
    """A fork, which starts sooner than a new interpreter, with the methods of a `Popen`."""

    def __init__(
        self, connection: Connection, inherited: list[Connection], runner: Runner | None
    ) -> None:
        context = multiprocessing.get_context("fork")
        arguments = connection, inherited, runner
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        # The child inherits the mask, and so prints no traceback for a Ctrl-C while it starts.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.kill, self.wait = self._process.kill, self._process.join

    def poll(self) -> int | None:
        return self._process.exitcode


def _spawn(connection: Connection) -> Popen[bytes]:
    """A new interpreter. The one that `multiprocessing` spawns would run the main script again."""
    import subprocess

    if not sys.executable or getattr(sys, "frozen", False):
        raise OSError("this program has no Python interpreter to start")
    handle = connection.fileno()
    # In a process group of its own, it gets no Ctrl-C from the terminal.
    options: dict[str, Any] = {"pass_fds": [handle], "start_new_session": True}
    if sys.platform == "win32":
        os.set_handle_inheritable(handle, True)
        options = {
            "startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]}),
            "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW,
        }
    flags = {
        "-P": True,  # or it would import a user's `random.py`
        "-E": sys.flags.ignore_environment,
        "-s": sys.flags.no_user_site,
        "-B": sys.dont_write_bytecode,
    }
    home = os.path.abspath(__file__)
    for _ in __name__.split("."):
        home = os.path.dirname(home)
    python = [sys.executable, *(flag for flag, wanted in flags.items() if wanted)]
    return subprocess.Popen(
        [*python, "-c", _BOOTSTRAP, str(handle), home, *_library_folders()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        cwd=os.sep,  # it may outlast the working directory
        **options,
    )


def _library_folders() -> list[str]:
    """Where this process finds installed packages. The rest of its path may be users' code."""
    folders = (os.path.abspath(folder) for folder in sys.path if folder)
    return [
        folder
        for folder in folders
        if folder.endswith("-packages") or os.path.isdir(os.path.join(folder, "libcst"))
    ]


def serve_handle(handle: int) -> None:
    """The main function of a spawned worker."""
    if sys.platform == "win32":
        from multiprocessing.connection import PipeConnection

        _serve(PipeConnection(handle), [])
    else:
        _serve(Connection(handle), [])


def _serve(
    connection: Connection, inherited: list[Connection], runner: Runner | None = None
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    for other in inherited:  # while we hold the parent's ends open, no worker notices its death
        other.close()
    with without_collector():
        from leakguard.project.execution.runner import Runner, import_ahead

        import_ahead()
        gc.freeze()
    runner = runner or Runner()
    with suppress(EOFError, OSError):
        while True:
            connection.send(runner.run(connection.recv()))
