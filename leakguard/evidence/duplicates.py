"""Find rows that are copies of each other, as opposed to rows that are equal by chance.

Where rows repeat by chance, rows that differ only a little are commoner still. So a row counts
as a copy only if it has an exact twin and no such neighbour.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from leakguard.evidence.columns import CodedColumn, Vector
from leakguard.model.events import Basis, Evidence

MIN_SHARE = 0.05
MIN_ROWS = 5
_TRAINING_SHARE = 0.75  # of a random split whose sides are not known
_MAX_NEIGHBOURED = 1 / 3  # of the distinct rows; past it, rows are crowded enough to meet by chance
_MAX_VARIED = 16  # columns in which a neighbour is looked for
_IDENTIFYING = 1 / 3  # the share of distinct values from which a text says which row it is


def find(
    columns: Sequence[CodedColumn], label: CodedColumn, place: str, held_out: Vector | None = None
) -> Evidence | None:
    """`held_out` marks those rows. Without it, the rows are about to be split at random."""
    if not columns:
        return None
    codes = [column.codes().astype(np.uint64) for column in (*columns, label)]
    weights = np.random.default_rng(0).integers(2**63, size=len(codes), dtype=np.uint64) * 2 + 1
    keys = np.zeros(len(label.values), np.uint64)
    for column, weight in zip(codes, weights, strict=True):
        keys += column * weight
    _, first, kind, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if held_out is None:
        judged: Vector = counts * (1 - _TRAINING_SHARE)
        twinned = judged * (1 - (1 - _TRAINING_SHARE) ** (counts - 1))
    else:
        judged = np.bincount(kind[held_out], minlength=len(counts))
        twinned = judged * (judged < counts)
    least = max(MIN_ROWS, MIN_SHARE * judged.sum())
    if twinned.sum() < least:
        return None

    neighboured = np.zeros(len(counts), bool)
    for left_out in _differences(columns, codes):
        others = keys[first] - sum(codes[at][first] * weights[at] for at in left_out)
        _, alike, sizes = np.unique(others, return_inverse=True, return_counts=True)
        neighboured |= sizes[alike] > 1
    copies = np.sort(twinned[~neighboured & (twinned > 0)])[:-1]  # the commonest may be all blanks
    if neighboured.mean() > _MAX_NEIGHBOURED or len(copies) < MIN_ROWS or copies.sum() < least:
        return None
    if held_out is None:
        rows = f"{counts[counts > 1].sum():,} of {len(keys):,} rows in {place} equal another row"
    else:
        rows = f"{twinned.sum():,} of {judged.sum():,} held-out rows equal a training row"
    features = "the feature" if len(columns) == 1 else f"{len(columns):,} columns"
    return Evidence(Basis.DATA, f"{rows} in {features} and the label")


def _differences(columns: Sequence[CodedColumn], codes: list[Vector]) -> list[list[int]]:
    """Where a neighbour may differ: in the label, in a varied column, or in all the coarser half.

    One column is passed over if it says which row this is, as a message does. Without it, all rows
    are alike.
    """
    variety = [int(column.max()) + 1 for column in codes[:-1]]
    ranked = sorted(range(len(columns)), key=lambda at: -variety[at])
    identifies = variety[ranked[0]] >= _IDENTIFYING * len(codes[0]) and (
        not columns[ranked[0]].ordered or len(columns) > 2
    )
    singly = [len(columns), *ranked[int(identifies) : _MAX_VARIED]]
    return [*([at] for at in singly), ranked[len(ranked) // 2 + 1 :]]
