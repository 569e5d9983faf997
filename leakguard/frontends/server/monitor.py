"""Keeps the results of the open buffers up to date, the one that is being edited first."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Coroutine, Iterator, Sequence
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import PositionCodec

from leakguard.config.settings import UsageError
from leakguard.frontends.server.background import BackgroundSession
from leakguard.frontends.server.buffers import snapshot
from leakguard.frontends.server.diagnostics import Publisher
from leakguard.frontends.server.positions import SpanLocator, overlaps
from leakguard.frontends.server.results import BufferResult, Sighting
from leakguard.model.display.text import printable
from leakguard.project.execution.jobs import file_not_checked, identity

T = TypeVar("T")

_PAUSE_SECONDS = 1.0  # without a key, after which broken code is no longer taken for half-typed
_DISK_SECONDS = 0.1  # for the rest of a checkout or a save to arrive

_log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, server: LanguageServer, session: BackgroundSession) -> None:
        self.session = session
        self.locator = SpanLocator({}, PositionCodec())
        self.results: dict[str, BufferResult] = {}
        self._server = server
        self._publisher = Publisher(server)
        self._typing_in: str | None = None  # the URI of the last edit
        self._round: asyncio.Task[None] | None = None
        self._requests: set[asyncio.Task[Any]] = set()
        self._pending: dict[str, asyncio.Event] = {}  # set once that buffer has been checked
        self._borrowed: dict[str, list[Sighting]] = {}  # see `_show_others`
        self._disk_changed = False
        self._warned: set[str] = set()

    def buffers_changed(self, uri: str | None, *, typed: bool = False) -> None:
        """Drop all work on the older text, and start with the buffer that holds `uri`."""
        self.stop()
        workspace = self._server.workspace
        self.locator = SpanLocator(snapshot(workspace), workspace.position_codec)
        programs = [path for path, buffer in self.locator.buffers.items() if buffer.is_code]
        self.results = {path: self.results.get(path, BufferResult()) for path in programs}
        self._pending = {path: asyncio.Event() for path in programs}
        if typed:
            self._typing_in = uri
        else:  # clear a closed buffer now, as it may be opened again before the checks end
            self._publisher.show_other_files(self._all_sightings(), self.locator)
        self._round = asyncio.create_task(self._refresh(self.path_of(uri)))

    def disk_changed(self) -> None:
        """This cancels nothing: a job that keeps writing files would let no check finish."""
        self._disk_changed = True
        if self._round and self._round.done():
            self._round = asyncio.create_task(self._follow_disk())

    def stop(self) -> None:
        for task in (self._round, *self._requests):
            if task:
                task.cancel()

    def path_of(self, uri: str | None) -> str | None:
        buffers = self.locator.buffers.values()
        return next(
            (it.path for it in buffers for text in it.texts.values() if text.uri == uri), None
        )

    async def unless_edited(self, request: Coroutine[Any, Any, T]) -> T | None:
        """The answer to a request, or None if the text changes before it is ready."""
        task = asyncio.create_task(request)
        self._requests.add(task)
        try:
            await asyncio.wait([task])
            return None if task.cancelled() else task.result()
        finally:
            task.cancel()
            self._requests.discard(task)

    async def sightings_at(
        self, path: str, uri: str, wanted: types.Range
    ) -> list[tuple[Sighting, types.Location]]:
        """Once the buffer's present text has been checked, the findings there, each once."""
        await self._pending[path].wait()
        found: dict[object, tuple[Sighting, types.Location]] = {}
        for it in self._sightings_in(path):
            place = self.locator.locate(it.finding.span, it.seen)
            if place and overlaps(place, uri, wanted):
                found.setdefault((it.finding.code, str(place.range.start)), (it, place))
        return list(found.values())

    async def _refresh(self, first: str | None) -> None:
        self._disk_changed = False
        done = None
        if first and first in self.results:
            # A caller may have been deleted since.
            sample = list(filter(os.path.exists, self.results[first].sample))
            await self._check(first, sample)
            done = None if sample else first
        await self._check_all(done)
        await self._follow_disk()

    async def _follow_disk(self) -> None:
        while self._disk_changed or self._withholding():
            if self._disk_changed:
                await asyncio.sleep(_DISK_SECONDS)
                self._disk_changed = False
                await self._check_all()
            if waiting := self._withholding():
                await asyncio.sleep(_PAUSE_SECONDS)
                for path in waiting:
                    self._show(path, self.results[path].after_pause())

    def _withholding(self) -> list[str]:
        return [path for path, result in self.results.items() if result.withheld]

    async def _check_all(self, done: str | None = None) -> None:
        """A helper of many programs comes last."""
        for path in sorted(self.results, key=lambda it: bool(self.results[it].sample)):
            if path != done:
                await self._check(path)
        self._show_others()

    def _show_others(self) -> None:
        """What a buffer's check finds in other files, even in an open one that misses it.

        That happens to an excluded helper, and to one whose caller is in another project.
        """
        self._publisher.show_other_files(self._all_sightings(), self.locator)
        before, self._borrowed = self._borrowed, {}
        for path, result in self.results.items():
            own = {identity(it.finding) for it in result.sightings}
            there = (it for it in self._all_sightings() if it.finding.span.filename == path)
            self._borrowed[path] = [it for it in there if identity(it.finding) not in own]
            if self._borrowed[path] or before.get(path):
                self._show(path, result)

    def _sightings_in(self, path: str) -> list[Sighting]:
        return [*self.results[path].sightings, *self._borrowed.get(path, ())]

    def _all_sightings(self) -> Iterator[Sighting]:
        return (sighting for result in self.results.values() for sighting in result.sightings)

    async def _check(self, path: str, sample: Sequence[str] = ()) -> None:
        buffers, last = self.locator.buffers, self.results[path]
        try:
            checked = await self.session.check(buffers, path, sample)
        except Exception as error:
            cause = str(error)
            if not isinstance(error, UsageError | OSError):
                _log.exception("the check of %r failed", path)
                cause = f"an internal error in leakguard ({error!r})"
            result = BufferResult([Sighting(file_not_checked(path, cause), buffers)])
        else:
            result = last.after(checked, buffers, self._typing_in, sample)
            for failure in checked.failures:
                _log.error("%s", failure)
            for warning in set(checked.warnings) - self._warned:
                self._warned.add(warning)
                _log.warning("%s", printable(warning))
        self._show(path, result)
        self._pending[path].set()

    def _show(self, path: str, result: BufferResult) -> None:
        self.results[path] = result
        self._publisher.show_buffer(
            self.locator.buffers[path], self._sightings_in(path), self.locator
        )
