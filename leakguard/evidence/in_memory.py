"""The facts of `facts`, for frames and arrays that a running program holds."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from leakguard.evidence import facts
from leakguard.evidence.sample import Sample


def time_order(frame: pd.DataFrame, place: str, ignore: frozenset[str]) -> facts.Verdict:
    return facts.time_order(_with_index(frame), place, ignore)


def repeated_entities(frame: pd.DataFrame, place: str, ignore: frozenset[str]) -> facts.Verdict:
    return facts.repeated_entities(_with_index(frame), place, ignore)


def imbalance(labels: Any, column: str | None = None) -> facts.Verdict:
    """`labels` is anything that numpy reads as one column."""
    values = np.asarray(labels)
    if values.ndim == 0 or values.size != len(values):
        return None
    return facts.imbalance(Sample(pd.DataFrame(values.reshape(-1)).infer_objects()), "", column)


def _with_index(frame: pd.DataFrame) -> Sample:
    """The frame with its named index levels as columns."""
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    return Sample(frame)
