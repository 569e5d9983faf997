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


def lost_track(gaps: Sequence[Caveat], encoding: str) -> list[str]:
    """Where the trails end, and what to do about it."""
    places: dict[str, str] = {}
    for gap in gaps:
        cause = printable(f"`{gap.name}`" if gap.name else gap.reason, encoding)
        places.setdefault(line_of(gap.span, encoding), cause)
    lines = [f"Lost track at {at} ({cause})." for at, cause in places.items()][:_MOST_GAPS_NAMED]
    if more := len(places) - len(lines):
        lines.append(f"Lost track at {counted(more, 'more place')}; `leakguard explain` lists all.")
    return [*lines, printable(f"A leak there could pass unseen. {how_to_close(gaps)}", encoding)]


def how_to_close(gaps: Sequence[Caveat]) -> str:
    """The remedy for the first of them that is a call with a name."""
    return next((gap for gap in gaps if gap.name), gaps[0]).remedy
