"""An audit that lasts as long as a kernel: it can take a cell back, and lets go of its data."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from leakguard.config.lookup import Configuration
from leakguard.model.effects import MeasureOptions
from leakguard.model.events import Split
from leakguard.model.findings import Finding
from leakguard.runtime.auditing import Audit
from leakguard.runtime.instrument.calls import Action, WatchedCall, Watching
from leakguard.runtime.sites import Caller, CallSite

_Item = TypeVar("_Item")
_MAX_COPIED_CELLS = 10_000_000  # about 80 MB
_IDLE_CELLS = 10  # after so many without a split, fit or scoring, the copies are dropped
_FRAME_CELLS = 3  # a frame that the program has dropped is held for at most so many cells


class InteractiveAudit(Audit):
    def __init__(
        self,
        configuration: Configuration,
        folder: str,
        locate: Callable[[Caller], CallSite | None],
        progress: Callable[[str], object],
    ) -> None:
        super().__init__(configuration, folder, MeasureOptions(progress=progress))
        self._locate = locate
        self._cell = 0
        self._cell_of: dict[object, int] = {}  # that made each event, table and sweep
        self._narrowed: WeakValueDictionary[object, object] = WeakValueDictionary()
        self._retracted: set[int] = set()
        self._active_at = self._released_at = 0
        self._copies_dropped = False
        self._wants_copies = False

    def watch(self, call: WatchedCall) -> Watching:
        if call.action is Action.NARROW:
            return _ignored() if self._is_repeated(call) else super().watch(call)
        with suppress(Exception):  # the call is still checked, under IPython's own file name
            call.caller = call.caller._replace(fallback_site=self._locate(call.caller))
        self._active_at = self._cell
        return super().watch(call)

    def begin_cell(self, index: int) -> None:
        self._cell = index
        self._narrowed.clear()

    def end_cell(self) -> bool:
        """Whether the cell scored a model, or made the checker fail."""
        recording, log = self.recording, self.recording.log
        scorings = [*log.scores, *log.gaps, *recording.gaps]
        scored = any(it not in self._cell_of for it in scorings)
        made = [*scorings, *log.splits, *log.trains, *log.predictions, *recording.tables]
        made += [it.step for it in recording.sweeps.values()]
        made += [it.step for it in recording.selections]
        made += [it.table for it in recording.outputs]
        made += [it.use.step for it in recording.resamplings]
        self._cell_of = {it: self._cell_of.get(it, self._cell) for it in made}
        self._release_data()
        return scored

    def retract(self, cells: Collection[int], filenames: Collection[str]) -> None:
        """Forget what these cells did. A model that they left behind still knows its lineage."""
        recording, log = self.recording, self.recording.log
        self._retracted.update(cells)  # what was kept of earlier ones may be of no more use

        def stands(item: object) -> bool:
            return self._cell_of.get(item) not in self._retracted

        log.scores = list(filter(stands, log.scores))
        scored = {prediction for score in log.scores for prediction in score.predictions}
        log.predictions = [it for it in log.predictions if stands(it) or it in scored]
        log.trains = list(filter(stands, log.trains))
        log.gaps = list(filter(stands, log.gaps))
        log.splits = [it for it in log.splits if stands(it) or self._still_divides(it)]
        recording.gaps = {site: it for site, it in recording.gaps.items() if stands(site)}
        recording.sweeps = {key: it for key, it in recording.sweeps.items() if stands(it.step)}
        recording.settled = {
            key: finding
            for key, finding in recording.settled.items()
            if all(it.span.filename not in filenames for it in finding.trace)
        }
        # A mended step may give the same numbers, which must not inherit the old one's lineage.
        recording.tables[:] = [it for it in recording.tables if stands(it) or not it.lineage]
        _keep(recording.outputs, lambda it: stands(it.table))
        _keep(recording.selections, lambda it: stands(it.step))
        _keep(recording.resamplings, lambda it: stands(it.use.step))

    def with_effects(self, findings: Sequence[Finding]) -> list[Finding]:
        """From now on, large copies are kept too."""
        self._wants_copies = True
        self._active_at = self._cell
        measured = self.measured(findings, [self.recording])
        if not self._copies_dropped:
            return measured
        hint = ". Earlier copies of the data were dropped; run the cells again, and then measure"
        return [it._replace(unmeasured=it.unmeasured and it.unmeasured + hint) for it in measured]

    def _is_repeated(self, call: WatchedCall) -> bool:
        """A loop may take columns from one frame thousands of times. Once in a cell is enough."""
        if call.name == "pop" or call.kwargs.get("inplace"):
            return False
        with suppress(Exception):  # a frame of another kind is watched each time
            frame = call.args[0]
            key = id(frame), frame.shape
            if key in self._narrowed:
                return True
            self._narrowed[key] = frame
        return False

    def _still_divides(self, split: Split) -> bool:
        """Whether it is the latest split behind a model that is still in the log."""
        log = self.recording.log
        for train in {*log.trains, *(prediction.train for prediction in log.predictions)}:
            earlier = (it for it in reversed(log.splits) if it.serial < train.serial)
            latest = next((it for it in earlier if train.rows.within(it.train)), None)
            same_cell = latest and self._cell_of.get(latest) == self._cell_of.get(split)
            if same_cell and split.serial < train.serial and train.rows.within(split.train):
                return True
        return False

    def _release_data(self) -> None:
        if not (self._memory and self._measurer):
            return
        if self._cell >= self._released_at + _FRAME_CELLS:
            self._released_at = self._cell
            self._memory.contexts.release()
        held = self._measurer.cells_held
        idle = self._cell >= self._active_at + _IDLE_CELLS
        if held and (idle or (held > _MAX_COPIED_CELLS and not self._wants_copies)):
            self._measurer.release()
            self._copies_dropped |= bool(self.recording.fits)
            self._active_at = self._cell


def _ignored() -> Watching:
    yield


def _keep(items: deque[_Item], wanted: Callable[[_Item], bool]) -> None:
    kept = list(filter(wanted, items))
    items.clear()
    items.extend(kept)
