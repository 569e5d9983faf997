"""Which findings share a cause, and which of them matters most."""

from __future__ import annotations

from collections.abc import Hashable, Iterable

from leakguard.model.findings import Finding

_BEFORE_THE_SPLIT = ("LG101", "LG102")  # moving the split up cures both
_THE_SPLIT_ITSELF = ("LG201", "LG202", "LG507")
# A label among the features voids a score, and a bad split outweighs any one step.
_FAMILIES = ("LG3", "LG2", "LG1", "LG4", "LG0", "LG5")


def by_effect(finding: Finding) -> tuple[int, float]:
    """The largest effect first. What was not measured may be large, so it precedes no effect."""
    if not (effect := finding.effect) or effect.baseline:
        return 1, 0
    return 0 if effect.change.measurable else 2, -effect.size


def urgency(finding: Finding) -> tuple[object, ...]:
    """Sorts the finding to start with first."""
    family = _FAMILIES.index(finding.code[:3])
    return by_effect(finding), finding.impact == "low", finding.severity == "warning", family


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that one change would cure, together. The gravest go first; order is kept."""
    groups: dict[Hashable, list[Finding]] = {}
    for index, finding in enumerate(findings):
        groups.setdefault(_cause(finding) or index, []).append(finding)
    return sorted(
        groups.values(),
        key=lambda group: (min(map(by_effect, group)), all(it.impact == "low" for it in group)),
    )


def _cause(finding: Finding) -> Hashable | None:
    if finding.effect or finding.unmeasured:
        return None  # each has a number of its own
    if finding.code in _THE_SPLIT_ITSELF:
        return _THE_SPLIT_ITSELF, finding.span[:6]
    split = next((label.span[:6] for label in finding.trace if label.role == "split"), None)
    if split and finding.code.startswith("LG1"):
        return _BEFORE_THE_SPLIT if finding.code in _BEFORE_THE_SPLIT else finding.code, split
    return None
