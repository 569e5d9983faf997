"""Hands tasks to worker processes. The command runs them itself while there is little to do."""

from __future__ import annotations

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from leakguard.project.execution.jobs import JobResult, Task

if TYPE_CHECKING:
    from leakguard.project.execution.processes import Worker
    from leakguard.project.execution.runner import Runner

_CODE_PER_WORKER = 100_000  # characters: about what can be checked while a worker starts
_CODE_PER_FORK = 20_000  # where its start adds little to what the check waits for anyway
_SECONDS_PER_FORK = 0.2  # of work so far, since a short program may go deep into a library
_MOST_WORKERS = 8  # each may load pandas
_POLL_SECONDS = 0.05  # how soon a waiting check notices that it was cancelled
_GRACE_SECONDS = 0.2  # for a cancelled task to end by itself, which spares starting a new worker

Receiver = Callable[[JobResult], None]
ProgressCallback = Callable[[int, int], None]  # programs that have run, and those known so far


class Cancelled(Exception):
    """The check was cancelled, and has no result."""


class Pool:
    def __init__(self, workers: int | None, own_process: bool) -> None:
        """`workers` fixes their number. Only our `own_process` may be forked, or run a task."""
        self.check_number = 0
        self._fixed = workers
        self._own_process = own_process
        self._progress: ProgressCallback | None = None
        self._is_cancelled: Callable[[], bool] = lambda: False
        self._submitted = self._done = 0
        self._started: float | None = None  # when the check's first task did
        self._queues: dict[str, deque[tuple[Task, Receiver]]] = {}  # by project
        self._queued_size = 0
        self._idle: list[Worker] = []
        self._busy: dict[Worker, Receiver] = {}
        self._runner: Runner | None = None

    @contextmanager
    def checking(
        self, progress: ProgressCallback | None, is_cancelled: Callable[[], bool]
    ) -> Iterator[None]:
        """One check. However it ends, no task is left over, and at most one worker."""
        self.check_number += 1
        self._progress, self._is_cancelled = progress, is_cancelled
        self._submitted = self._done = 0
        self._started = None
        self._keep_idle([worker for worker in self._idle if worker.alive])
        try:
            yield
        except Cancelled:
            self._progress = None
            self._busy = dict.fromkeys(self._busy, lambda _: None)
            self._collect(_GRACE_SECONDS)
            raise
        finally:
            self._progress, self._is_cancelled = None, lambda: False
            self._queues, self._queued_size = {}, 0
            while self._busy:
                self._busy.popitem()[0].stop()
            self._keep_idle(self._idle[-1:])

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled():
            raise Cancelled("the check was cancelled")

    def submit(self, task: Task, receiver: Receiver) -> None:
        self._queues.setdefault(task.root, deque()).append((task, receiver))
        self._queued_size += task.size
        self._submitted += 1

    def warm_up(self) -> None:
        """Let a worker import the interpreter while this process is busy with something else."""
        if self._fixed is None and _cores() > 1:
            self._grow(1)

    def poll(self) -> None:
        """Keep the workers busy, without waiting for them."""
        self.raise_if_cancelled()
        self._hand_out()
        self._collect(timeout=0)

    def drain(self) -> None:
        """Run all tasks, and those that their receivers submit."""
        while self._queues or self._busy:
            self.raise_if_cancelled()
            self._hand_out()
            if self._busy:
                self._collect(_POLL_SECONDS)
            else:
                self._run_here()

    def close(self) -> None:
        self._keep_idle([])
        self._runner = None

    def _keep_idle(self, kept: list[Worker]) -> None:
        for worker in self._idle:
            if worker not in kept:
                worker.stop()
        self._idle = kept

    def _wanted(self) -> int:
        if self._fixed is not None:
            return self._fixed
        waiting = sum(map(len, islice(self._queues.values(), _MOST_WORKERS)))
        return min(_cores(), _MOST_WORKERS, waiting + len(self._busy), self._worthwhile())

    def _worthwhile(self) -> int:
        """The number of workers that would make up for their start."""
        if not (self._own_process and sys.platform == "linux"):
            return self._queued_size // _CODE_PER_WORKER
        # A fork inherits the interpreter, or imports it in the time that this process would.
        is_cheap = self._runner or not (self._idle or self._busy)
        by_size = self._queued_size // (_CODE_PER_FORK if is_cheap else _CODE_PER_WORKER)
        seconds = time.monotonic() - self._started if self._started else 0
        return max(by_size, int(seconds / _SECONDS_PER_FORK))

    def _grow(self, wanted: int) -> None:
        from leakguard.project.execution.processes import Worker, can_fork

        while len(others := [*self._idle, *self._busy]) < wanted:
            try:
                fork = self._own_process and can_fork()
                self._idle.insert(0, Worker(others, fork=fork, runner=self._runner))
            except OSError as error:
                if not (self._own_process or others):
                    raise OSError(f"leakguard cannot start its worker process: {error}") from error
                self._fixed = 1  # the system allows no more processes
                return

    def _hand_out(self) -> None:
        if self._queues and ((wanted := self._wanted()) > 1 or not self._own_process):
            self._grow(max(wanted, 1))
        while self._idle and self._queues:
            worker = self._idle[-1]
            task, self._busy[worker] = self._take(worker.task.root if worker.task else None)
            self._idle.pop().send(task)

    def _take(self, last_root: str | None) -> tuple[Task, Receiver]:
        """Stay with a project, whose modules are parsed, or start one that nobody is on."""
        if last_root not in self._queues:
            taken = {worker.task.root for worker in self._busy if worker.task}
            last_root = next((r for r in self._queues if r not in taken), next(iter(self._queues)))
        task, receiver = self._queues[last_root].popleft()
        if not self._queues[last_root]:
            del self._queues[last_root]
        self._queued_size -= task.size
        self._started = self._started or time.monotonic()
        return task, receiver

    def _collect(self, timeout: float) -> None:
        if not self._busy:
            return
        from leakguard.project.execution.processes import finished

        for worker in finished(list(self._busy), timeout):
            result = worker.receive()
            receiver = self._busy.pop(worker)
            if worker.alive:
                self._idle.append(worker)
            self._deliver(receiver, result)

    def _run_here(self) -> None:
        from leakguard.project.execution.runner import Runner

        assert self._own_process
        self._runner = self._runner or Runner()
        task, receiver = self._take(self._runner.last_root)
        self._deliver(receiver, self._runner.run(task))

    def _deliver(self, receiver: Receiver, result: JobResult) -> None:
        receiver(result)
        self._done += 1
        if self._progress:
            self._progress(self._done, self._submitted)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
