"""Runs checks beside the event loop. Cancelling the task that awaits one stops the check."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from leakguard.config.lookup import Configuration
from leakguard.frontends.server.buffers import Snapshot, unsaved
from leakguard.model.findings import Finding
from leakguard.project.session import Checked, CheckRequest, ProjectSession
from leakguard.repairs.planning import with_fixes
from leakguard.repairs.verify import repair

T = TypeVar("T")


class BackgroundSession:
    def __init__(self) -> None:
        self._abandoned = Event()  # that of the work in progress
        # One worker leaves the other cores to the user, and none has to start after an edit.
        self._session = ProjectSession(
            with_fixes, workers=1, is_abandoned=lambda: self._abandoned.is_set()
        )
        self._thread = ThreadPoolExecutor(1)

    async def check(
        self, buffers: Snapshot, path: str, callers: Sequence[str] = (), audit: bool = False
    ) -> Checked:
        """Check a buffer, or some of its `callers` in its place. Raises `UsageError`."""
        return await self._run(
            lambda: self._session.run(
                _request(buffers, path)._replace(paths=callers or [path], audit=audit)
            )
        )

    async def repaired(self, buffers: Snapshot, finding: Finding) -> str | None:
        """The content of the finding's buffer after its repair, if a new check bears that out."""
        path = finding.span.filename

        def prove() -> str | None:
            request = _request(buffers, path)
            files = repair(self._session, request, self._session.run(request), only=finding).files
            return files[path].new.decode() if path in files else None

        return await self._run(prove)

    def close(self) -> None:
        self._session.close()
        self._thread.shutdown(cancel_futures=True)

    async def _run(self, work: Callable[[], T]) -> T:
        abandoned = Event()

        def start() -> T:
            self._abandoned = abandoned
            return work()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, start)
        finally:
            abandoned.set()


def _request(buffers: Snapshot, path: str) -> CheckRequest:
    """The configuration is read anew. Editors open excluded files and libraries too."""
    overrides = unsaved(buffers, path)
    return CheckRequest([path], Configuration(), force_exclude=True, overrides=overrides)
