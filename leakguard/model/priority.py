"""Which findings share a cause, and which of them matters most."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from leakguard.model.findings import Finding

_BEFORE_THE_SPLIT = ("LG101", "LG102")  # moving the split up cures both
_THE_SPLIT_ITSELF = ("LG201", "LG202", "LG507")
# A label among the features voids a score, and a bad split outweighs any one step.
_FAMILIES = ("LG3", "LG2", "LG1", "LG4", "LG0", "LG5")


def urgency(finding: Finding) -> tuple[bool, bool, int]:
    """Sorts the finding to start with first."""
    return finding.impact == "low", finding.severity == "warning", _FAMILIES.index(finding.code[:3])


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that one change would cure, together. High impact goes first; order is kept."""
    groups: dict[Hashable, list[Finding]] = {}
    for index, finding in enumerate(findings):
        groups.setdefault(_cause(finding) or index, []).append(finding)
    return sorted(groups.values(), key=lambda group: all(it.impact == "low" for it in group))


def _cause(finding: Finding) -> Hashable | None:
    if finding.code in _THE_SPLIT_ITSELF:
        return _THE_SPLIT_ITSELF, finding.span[:6]
    split = next((label.span[:6] for label in finding.trace if label.role == "split"), None)
    if split and finding.code.startswith("LG1"):
        return _BEFORE_THE_SPLIT if finding.code in _BEFORE_THE_SPLIT else finding.code, split
    return None
