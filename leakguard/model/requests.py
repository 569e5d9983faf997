"""What a rule asks to have repaired. Whether that is safe is for `repairs/` to find out."""

from __future__ import annotations

from typing import NamedTuple

from leakguard.model.events import Evidence, Score, Split, Train, Use
from leakguard.model.findings import Span


class LearnFromTraining(NamedTuple):
    """A step learned from rows that each of these splits holds out. None is an unseen split."""

    uses: tuple[Use, ...]
    splits: tuple[Split | None, ...]


class ReuseTrainingFit(NamedTuple):
    """Held-out rows got a fit of their own, in place of that of the training side."""

    use: Use
    training: Train | Split


class EncodeOutOfFold(NamedTuple):
    use: Use


class Resplit(NamedTuple):
    """A random split should respect what the evidence shows."""

    split: Split
    time: Evidence | None
    entities: Evidence | None


class UseScores(NamedTuple):
    score: Score


class SwapArguments(NamedTuple):
    score: Score


RepairRequest = (
    LearnFromTraining | ReuseTrainingFit | EncodeOutOfFold | Resplit | UseScores | SwapArguments
)
Requests = dict[tuple[str, Span], list[RepairRequest]]  # by a finding's code and statement
