"""What a finding does to a score, as measured by a replay."""

from collections.abc import Callable
from typing import NamedTuple

DEFAULT_BUDGET = 300.0  # seconds


class MeasureOptions(NamedTuple):
    budget: float = DEFAULT_BUDGET
    progress: Callable[[str], object] | None = None  # is told of each replay as it starts


def checked_budget(value: float | str) -> float:
    seconds = float(value)
    if not seconds > 0:
        raise ValueError(f"the time budget must be a positive number of seconds, not {value}")
    return seconds


class ScoreChange(NamedTuple):
    metric: str
    reported: float
    honest: float
    interval: tuple[float, float] | None = None  # 95%, for `reported - honest`

    @property
    def difference(self) -> float:
        return self.reported - self.honest

    @property
    def measurable(self) -> bool:
        """Whether the difference is more than the choice of held-out rows would explain."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


class Effect(NamedTuple):
    metric: str
    reported: float
    honest: float
    interval: tuple[float, float]  # 95%, for `reported - honest`
    model: str
    method: str  # what the replay did, as a clause
    size: float  # the difference, on a scale that metrics share
    baseline: bool = False  # `honest` is the score of always answering the common class
    other_metrics: tuple[ScoreChange, ...] = ()  # of the same model and rows
    all_mended: ScoreChange | None = None  # if other findings bear on the same score

    @property
    def change(self) -> ScoreChange:
        return ScoreChange(self.metric, self.reported, self.honest, self.interval)
