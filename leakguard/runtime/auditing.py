"""Watch unchanged code."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection
from leakguard.project.suppressions import unsuppressed
from leakguard.runtime import hooks
from leakguard.runtime.calls import Call, Watching
from leakguard.runtime.journal import Journal, judge
from leakguard.runtime.report import Outcome, Report
from leakguard.runtime.sites import find_caller

if TYPE_CHECKING:
    from leakguard.runtime.memory import Memory


class Audit:
    """One watcher of the hooks. It loads numpy only once the program has."""

    def __init__(self, configuration: Configuration, folder: str) -> None:
        self.configuration = configuration
        self.settings = configuration.settings_for(folder)
        self.journal = Journal()
        self.inherited: list[Journal] = []
        self._memory: Memory | None = None

    def switch(self, journal: Journal, inherited: list[Journal]) -> None:
        """Write to another journal, which may build on what earlier ones hold."""
        self.journal, self.inherited = journal, inherited
        if self._memory:
            self._memory.switch(journal, inherited)

    def watch(self, call: Call) -> Watching:
        from leakguard.runtime.recorder import record

        if self._memory is None:
            from leakguard.runtime.memory import Memory

            self._memory = Memory(self.settings)
            self._memory.switch(self.journal, self.inherited)
        return record(self._memory, call)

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
            self.journal.release()

    def outcome(self, *, finished: bool = True) -> Outcome:
        journals = [*self.inherited, self.journal]
        return outcome_of(journals, self.settings.codes, self.configuration, finished=finished)


def outcome_of(
    journals: Sequence[Journal],
    codes: frozenset[str],
    configuration: Configuration,
    *,
    finished: bool = True,
) -> Outcome:
    with hooks.unwatched():
        findings = unsuppressed(judge(journals, codes, finished=finished), configuration)
    return Outcome(
        findings,
        sum(journal.fits for journal in journals),
        sum(journal.scorings for journal in journals),
        list({note: None for journal in journals for note in journal.notes}),
    )


def callers_folder() -> str:
    """Where to look for the configuration. A notebook cell's file is a temporary one, or none."""
    caller = find_caller()
    filename = caller.site.filename if caller else ""
    return os.path.dirname(filename) if os.path.isfile(filename) else os.getcwd()


@contextmanager
def audit(
    *,
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    config: str | os.PathLike[str] | None = None,
) -> Iterator[Report]:
    """Check every fit and scoring inside the `with` block. Nothing is printed or raised.

    The options are those of `leakguard check`.
    """
    selection = parse_selection(select, extend_select, ignore)
    file = None if config is None else os.fspath(config)
    watcher = Audit(Configuration(selection, file=file), callers_folder())
    report = Report(watcher.outcome)
    finished = False
    try:
        with watcher.watching():
            yield report
        finished = True
    finally:
        report.close(watcher.outcome(finished=finished))
