"""Reported against honest scores: a panel for each score, and a row for each finding."""

from __future__ import annotations

from collections.abc import Iterable
from math import ceil, floor, log10
from typing import NamedTuple

from leakguard.model.display.effects import figures
from leakguard.model.effects import ScoreChange
from leakguard.model.findings import Finding
from leakguard.model.priority import by_effect

_MOST_TICKS = 6
_NARROWEST = 0.1  # of the score; a closer view would make nothing look like something


class ChartRow(NamedTuple):
    change: ScoreChange
    finding: Finding | None  # None for all of them together

    @property
    def band(self) -> tuple[float, float]:
        """The interval of the difference, around the honest score."""
        low, high = self.change.interval or (self.change.difference,) * 2
        return self.change.reported - high, self.change.reported - low

    @property
    def numbers(self) -> list[str]:
        return figures(self.change, self.change.reported, self.change.honest)


class ChartPanel:
    def __init__(self, model: str, metric: str, rows: list[ChartRow]) -> None:
        self.model, self.metric, self.rows = model, metric, rows
        values = [value for row in rows for value in (row.change.reported, *row.band)]
        low, high = min(values), max(values)
        margin = max(_NARROWEST * (max(map(abs, values)) or 1) - (high - low), 0) / 2
        low, high = low - margin, high + margin
        if max(values) <= 1:
            high = min(high, 1)
        least = (high - low) / (_MOST_TICKS - 1)
        unit = 10.0 ** floor(log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        self.ticks = [at * step for at in range(floor(low / step), ceil(high / step) + 1)]

    def x(self, value: float) -> str:
        return f"{100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.1f}%"


def panels(findings: Iterable[Finding]) -> list[ChartPanel]:
    rows: dict[tuple[str, str, float], list[ChartRow]] = {}
    together: dict[tuple[str, str, float], list[ChartRow]] = {}
    for finding in sorted(findings, key=by_effect):
        if effect := finding.effect:
            key = effect.model, effect.metric, effect.reported
            rows.setdefault(key, []).append(ChartRow(effect.change, finding))
            if effect.all_mended:
                together[key] = [ChartRow(effect.all_mended, None)]
    return [ChartPanel(*key[:2], own + together.get(key, [])) for key, own in rows.items()]
