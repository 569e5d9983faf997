"""Measured effects in words."""

from __future__ import annotations

from collections.abc import Iterable
from math import floor, log10

from leakguard.model.effects import ScoreChange
from leakguard.model.findings import Finding


def effect_text(finding: Finding) -> str:
    """Empty if no measurement was asked for."""
    if not (effect := finding.effect):
        return finding.unmeasured and f"not measured: {finding.unmeasured}"
    if effect.baseline:
        reported, honest = figures(effect.change, effect.reported, effect.honest)
        return (
            f"{effect.metric} is reported as {reported}, and always answering the common class "
            f"gets {honest} ({_difference(effect.change)})"
        )
    if effect.change.measurable:
        return _comparison(effect.change, "without the fault")
    return f"none that can be measured: {_comparison(effect.change, 'without the fault')}"


def totals(findings: Iterable[Finding]) -> list[str]:
    """A sentence for each score that several findings bear on."""
    effects = (finding.effect for finding in findings if finding.effect)
    mended = dict.fromkeys((it.model, it.all_mended) for it in effects if it.all_mended)
    return [
        f"{model}'s {_comparison(change, 'with all its findings mended')}."
        for model, change in mended
    ]


def figures(change: ScoreChange, *values: float) -> list[str]:
    """Three decimals for a score up to 1, and four digits for a larger one."""
    largest = max(abs(change.reported), abs(change.honest)) or 1
    magnitude = floor(log10(largest))
    decimals = max(0, 3 - magnitude) if magnitude >= 0 else max(3, 1 - magnitude)
    return [f"{round(value, decimals) + 0:,.{decimals}f}" for value in values]


def _comparison(change: ScoreChange, condition: str) -> str:
    reported, honest = figures(change, change.reported, change.honest)
    return (
        f"{change.metric} is reported as {reported}, and is {honest} {condition} "
        f"({_difference(change)})"
    )


def _difference(change: ScoreChange) -> str:
    assert change.interval
    if not change.measurable:
        return f"the same within {figures(change, max(map(abs, change.interval)))[0]}"
    size, low, high = figures(change, abs(change.difference), *sorted(map(abs, change.interval)))
    return f"{size} {'lower' if change.difference > 0 else 'higher'}; {low} to {high}"
