"""Record every fit and scoring of a program, for `audit`, `leakguard run` and pytest."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from leakguard.config.lookup import Configuration
from leakguard.model.display.text import counted
from leakguard.model.effects import MeasureOptions
from leakguard.model.findings import Finding
from leakguard.project.suppressions import unsuppressed
from leakguard.runtime.events.recording import Recording, judge
from leakguard.runtime.instrument import hooks
from leakguard.runtime.instrument.calls import WatchedCall, Watching
from leakguard.runtime.sites import find_caller
from leakguard.runtime.tracing import Traced, traced

if TYPE_CHECKING:
    from leakguard.runtime.effects.measuring import Measurer
    from leakguard.runtime.events.state import RuntimeState


class AuditResult(NamedTuple):
    findings: Sequence[Finding] = ()
    fits: int = 0
    scorings: int = 0
    notes: Sequence[str] = ()
    traced: Traced = Traced()

    @property
    def scope(self) -> str:
        return f"{counted(self.fits, 'fit')} and {counted(self.scorings, 'scoring')}"


class Audit:
    """Listens to the hooks. It imports numpy only after the program has."""

    def __init__(
        self, configuration: Configuration, folder: str, measure: MeasureOptions | None = None
    ) -> None:
        self.configuration = configuration
        self.settings = configuration.settings_for(folder)
        self.recording = Recording()
        self.inherited: list[Recording] = []
        self._memory: RuntimeState | None = None
        self._measure = measure
        self._measurer: Measurer | None = None

    def switch(self, recording: Recording, inherited: list[Recording]) -> None:
        """Write to another recording, which can refer to the data of the inherited ones."""
        self.recording, self.inherited = recording, inherited
        if self._memory:
            self._memory.switch(recording, inherited)

    def watch(self, call: WatchedCall) -> Watching:
        from leakguard.runtime.events.recorder import record

        if self._memory is None:
            from leakguard.runtime.events.state import RuntimeState

            self._memory = RuntimeState(self.settings)
            self._memory.switch(self.recording, self.inherited)
            if self._measure:
                from leakguard.runtime.effects.measuring import Measurer

                self._measurer = Measurer(self._memory, self._measure)
        recorder = record(self._memory, call)
        return self._measurer.watch(call, recorder) if self._measurer else recorder

    def measured(self, findings: Sequence[Finding], recordings: list[Recording]) -> list[Finding]:
        """The findings with their effects, if those were asked for."""
        if self._measurer and findings:
            return self._measurer.measure(findings, recordings)
        return list(findings)

    def forget(self, estimator: object) -> None:
        if self._memory:
            self._memory.forget(estimator)

    @contextmanager
    def watching(self) -> Iterator[None]:
        hooks.attach(self)
        try:
            yield
        finally:
            hooks.detach(self)
            self._memory = None
            self.recording.release()

    def outcome(self, *, finished: bool = True) -> AuditResult:
        recordings = [*self.inherited, self.recording]
        result = result_of(recordings, self.settings.codes, self.configuration, finished=finished)
        if finished or not self._measure:
            return result._replace(findings=self.measured(result.findings, recordings))
        reason = "the program did not finish"
        return result._replace(findings=[it._replace(unmeasured=reason) for it in result.findings])


def result_of(
    recordings: Sequence[Recording],
    codes: frozenset[str],
    configuration: Configuration,
    *,
    finished: bool = True,
    with_trails: bool = True,
) -> AuditResult:
    with hooks.unwatched():
        findings = unsuppressed(judge(recordings, codes, finished=finished), configuration)
    return AuditResult(
        findings,
        sum(recording.fits for recording in recordings),
        sum(recording.scorings for recording in recordings),
        list({note: None for recording in recordings for note in recording.notes}),
        traced(recordings, configuration) if with_trails else Traced(),
    )


def callers_folder() -> str:
    """Where to look for the configuration. A notebook cell's file is a temporary one, or none."""
    caller = find_caller()
    filename = caller.site.filename if caller else ""
    return os.path.dirname(filename) if os.path.isfile(filename) else os.getcwd()
