"""The sentences that say how much of the code was understood."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from leakguard.model.display.text import counted, line_of, printable
from leakguard.model.findings import Caveat, Finding

_MOST_GAPS_NAMED = 3


def scope(followed: int, evaluations: int, files: int) -> str:
    if not evaluations:
        return f"Checked {counted(files, 'file')} and saw no model evaluated"
    return (
        f"Followed {followed:,} of {counted(evaluations, 'evaluation')} in {counted(files, 'file')}"
    )


def totals(findings: Sequence[Finding]) -> str:
    severities = sorted(Counter(finding.severity for finding in findings).items())
    return " and ".join(counted(count, name) for name, count in severities) or "no findings"


def lost_track(gaps: Sequence[Caveat], encoding: str, *, every: bool = False) -> list[str]:
    """Where the trails end, and what to do about it. Only a few are named, unless `every`."""
    places: dict[str, Caveat] = {}
    for gap in gaps:
        places.setdefault(line_of(gap.span, encoding), gap)
    named = dict(list(places.items())[: None if every else _MOST_GAPS_NAMED])
    lines = [
        f"Lost track at {place} ({f'`{gap.name}`' if gap.name else gap.reason})."
        for place, gap in named.items()
    ]
    if more := len(places) - len(named):
        lines.append(f"Lost track at {counted(more, 'more place')}; `leakguard explain` lists all.")
    lines.append(f"A leak there could pass unseen. {how_to_close(list(named.values()))}")
    return [printable(line, encoding) for line in lines]


def how_to_close(gaps: Sequence[Caveat]) -> str:
    """The remedy for the first of them that is a call with a name."""
    return next((gap for gap in gaps if gap.name), gaps[0]).remedy
