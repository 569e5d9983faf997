"""What is known about one buffer, and how a new check changes that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from leakguard.frontends.server.buffers import Snapshot
from leakguard.model.codes import NAMES
from leakguard.model.findings import Caveat, Finding
from leakguard.project.session import Checked

_MANY_CALLERS = 12  # running more than these after each key would be felt
_SAMPLED_CALLERS = 4


class Sighting(NamedTuple):
    """A finding, with the text that its spans refer to."""

    finding: Finding
    seen: Snapshot
    is_hint: bool = False


class BufferResult(NamedTuple):
    sightings: Sequence[Sighting] = ()
    withheld: Sequence[Sighting] = ()  # syntax errors, which wait for a pause in the typing
    callers: Sequence[str] = ()
    evaluates: bool = False

    @property
    def sample(self) -> list[str]:
        """For a helper of many programs, a few of them. Those that showed its leaks come first."""
        if len(self.callers) <= _MANY_CALLERS:
            return []
        callers = set(self.callers)
        leaky = (it.finding for it in self.sightings if it.finding.span.filename not in callers)
        traced = [path for finding in leaky for path in _files(finding) if path in callers]
        return list(dict.fromkeys([*traced, *self.callers]))[:_SAMPLED_CALLERS]

    def after(
        self, checked: Checked, seen: Snapshot, typing_in: str | None, sample: Sequence[str] = ()
    ) -> BufferResult:
        """`typing_in` is the URI of the last edit. With a `sample`, only those callers were run."""
        found = [Sighting(finding, seen) for finding in checked.findings]
        if broken := [it for it in found if _is_unreadable(it, typing_in)]:
            kept = [it for it in self.sightings if not _is_unreadable(it, typing_in)]
            if len(kept) < len(self.sightings):  # it is on show already, and should not blink
                return self._replace(sightings=[*kept, *broken], withheld=())
            return self._replace(withheld=broken)
        reported = {it.statement[:4] for it in checked.findings if it.code == "LG003"}
        found += [
            Sighting(_of_gap(gap), seen, is_hint=True)
            for gap in checked.gaps
            if gap.span.filename in seen and gap.span[:4] not in reported
        ]
        if not sample:
            return BufferResult(found, (), checked.callers, bool(checked.evaluations))
        undecided = [
            it
            for it in self.sightings
            if it.finding.code != "LG001" and set(sample).isdisjoint(_files(it.finding))
        ]
        return self._replace(sightings=[*found, *undecided], withheld=())

    def after_pause(self) -> BufferResult:
        return self._replace(sightings=[*self.sightings, *self.withheld], withheld=())


def _files(finding: Finding) -> list[str]:
    return [finding.span.filename, *(label.span.filename for label in finding.trace)]


def _is_unreadable(sighting: Sighting, uri: str | None) -> bool:
    """Whether it says that the script or cell at `uri` could not be checked."""
    span = sighting.finding.span
    buffer = sighting.seen.get(span.filename)
    text = buffer.texts.get(span.cell) if buffer else None
    return sighting.finding.code == "LG001" and text is not None and text.uri == uri


def _of_gap(gap: Caveat) -> Finding:
    """The command lists gaps even while LG003 is off, so that they do not pass as clean."""
    message = f"an evaluation was not followed past here: {gap.reason}"
    return Finding(
        "LG003", NAMES["LG003"], "warning", message, gap.span, gap.span, remedy=gap.remedy
    )
