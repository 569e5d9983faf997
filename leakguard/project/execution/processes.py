"""A worker process. It holds one task at a time, so its death is charged to the right file."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

from leakguard.project.execution.jobs import JobResult, Task, failed
from leakguard.project.execution.stack import without_collector


def _can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


def can_start() -> bool:
    """A spawned process runs the main script again, which only our own is known to bear."""
    if multiprocessing.current_process().daemon:
        return False
    program = os.path.basename(sys.argv[0].removesuffix(f"{os.sep}__main__.py")) if sys.argv else ""
    return _can_fork() or program.removesuffix(".exe") == "leakguard"


class Worker:
    def __init__(self, others: list[Worker]) -> None:
        self.task: Task | None = None
        self.alive = True
        self.connection, theirs = multiprocessing.Pipe()
        if _can_fork():
            # While a child holds our ends open, none would notice that we were killed.
            inherited = [worker.connection for worker in (self, *others)]
            self._process: multiprocessing.process.BaseProcess = multiprocessing.get_context(
                "fork"
            ).Process(target=_serve, args=(theirs, inherited), daemon=True)
        else:
            os.environ["PYTHONSAFEPATH"] = "1"  # or it would import a user's `random.py`
            context = multiprocessing.get_context("spawn")
            self._process = context.Process(target=_serve, args=(theirs, []), daemon=True)
        with _deaf_to_interrupts():
            self._process.start()
        theirs.close()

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
            cause = f"the process that checked it died (exit status {self._process.exitcode})"
            return failed(self.task.job, cause, cause)
        return result

    def stop(self) -> None:
        self.alive = False
        self._process.kill()
        self._process.join()
        self.connection.close()


def finished(workers: list[Worker], timeout: float | None) -> list[Worker]:
    ready = wait([worker.connection for worker in workers], timeout)
    return [worker for worker in workers if worker.connection in ready]


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A child inherits the mask, and so prints no traceback for a Ctrl-C while it starts."""
    if sys.platform == "win32":
        yield
        return
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(connection: Connection, inherited: list[Connection]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    for other in inherited:
        other.close()
    with without_collector():
        from leakguard.project.execution.runner import Runner, import_ahead

        import_ahead()
        gc.freeze()
    runner = Runner()
    with suppress(EOFError, OSError):
        while True:
            connection.send(runner.run(connection.recv()))
