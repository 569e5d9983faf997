"""Some rows of a table, and how they stand to the rest."""

from __future__ import annotations

import random
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class UnreadableData(Exception):
    """Why a file was not read, as a clause that quotes none of its content."""


class Extent(Enum):
    WHOLE = auto()
    SPREAD = auto()  # stretches from start to end, which show proportions
    START = auto()  # the first rows, which can show that something occurs but not how often


class Sample(NamedTuple):
    frame: pd.DataFrame
    extent: Extent = Extent.WHOLE
    stretches: int = 1

    def describe(self, place: str) -> str:
        if self.extent is Extent.WHOLE:
            return place
        which = "the first" if self.extent is Extent.START else "a sample of"
        return f"{which} {len(self.frame):,} rows of {place}"


def stretch_starts(total: int, length: int, count: int) -> list[int]:
    """Where a stretch begins in each of `count` equal parts: at random, yet the same every run.

    Equal gaps could fall in step with a period in the data.
    """
    chance = random.Random(0)
    slack = max(total // count - length, 0)
    return [part * total // count + chance.randint(0, slack) for part in range(count)]
