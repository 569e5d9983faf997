"""Runs tasks in this process while there is little to do, and in worker processes otherwise."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

from leakguard.project.execution.jobs import JobResult, Task

if TYPE_CHECKING:
    from leakguard.project.execution.processes import Worker
    from leakguard.project.execution.runner import Runner

_CODE_PER_WORKER = 100_000  # characters: about what can be checked while a worker starts
_MOST_WORKERS = 8  # each may load pandas

Receiver = Callable[[JobResult], None]


class Pool:
    def __init__(self, workers: int | None, progress: Callable[[int, int], None] | None) -> None:
        """`workers` fixes their number; with 1, all runs here."""
        self._fixed = workers
        self._progress = progress
        self._submitted = self._done = 0
        self._queues: dict[str, deque[tuple[Task, Receiver]]] = {}  # by project
        self._queued_size = 0
        self._idle: list[Worker] = []
        self._busy: dict[Worker, Receiver] = {}
        self._runner: Runner | None = None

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
        self._hand_out()
        self._collect(timeout=0)

    def drain(self) -> None:
        """Run all tasks, and those that their receivers submit."""
        while self._queues or self._busy:
            self._hand_out()
            if self._busy:
                self._collect(timeout=None)
            else:
                self._run_here()

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.stop()

    def _wanted(self) -> int:
        if self._fixed is not None:
            return self._fixed
        if sum(len(queue) for queue in islice(self._queues.values(), 2)) < 2:
            return 0
        return min(_cores(), _MOST_WORKERS, self._queued_size // _CODE_PER_WORKER)

    def _grow(self, wanted: int) -> None:
        from leakguard.project.execution.processes import Worker, can_start

        while len(self._idle) + len(self._busy) < wanted and can_start():
            try:
                self._idle.insert(0, Worker([*self._idle, *self._busy]))
            except OSError:  # the system allows no more processes
                self._fixed = 1
                return

    def _hand_out(self) -> None:
        if self._queues and (wanted := self._wanted()) > max(1, len(self._idle) + len(self._busy)):
            self._grow(wanted)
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
        return task, receiver

    def _collect(self, timeout: float | None) -> None:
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
