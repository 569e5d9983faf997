"""Giveaway columns and duplicate rows among a model's inputs."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from leakguard.config.settings import Declared
from leakguard.evidence import duplicates, giveaways
from leakguard.evidence.columns import CodedColumn, scattered
from leakguard.model.events import Basis, Evidence, Rows
from leakguard.runtime.fingerprints.hashing import NAN_BITS, Array, Fingerprints, row_keys, spread

_PROBED_ROWS = 512
_PROBED_COLUMNS = 16
_BUCKETS = 16  # bits of a cell's hash, in the quick test for twins


@dataclass(slots=True)
class ObservedInputs:
    """The verdicts alone, so that the log holds on to no table."""

    found: list[Evidence]
    twins: dict[Rows, Evidence] = field(default_factory=dict)  # by the held-out rows

    def giveaways(self) -> list[Evidence]:
        return self.found

    def duplicates(self, held_out: Rows) -> Evidence | None:
        return next((item for rows, item in self.twins.items() if rows.within(held_out)), None)


def find_giveaways(
    features: Fingerprints, columns: list[int], label: Fingerprints, declared: Declared
) -> list[Evidence]:
    names = {features.names[column] for column in columns} if features.names else set()
    if late := sorted(names & declared.after_outcome):
        return [
            Evidence(Basis.DECLARED, f"`{name}` is declared `after-outcome`", name) for name in late
        ]
    rows = scattered(features.bits.shape[1], giveaways.MAX_ROWS)
    coded = [_coded(features, column, rows) for column in columns]
    return giveaways.find(coded, _coded(label, 0, rows), "", declared.before_outcome)


def giveaway_candidates(sample: Fingerprints, label: Fingerprints) -> list[int]:
    return giveaways.candidates(_all_coded(sample), _all_coded(label)[0])


def related_to_label(sample: Fingerprints, label: Fingerprints) -> list[int]:
    return giveaways.related(_all_coded(sample), _all_coded(label)[0])


def find_duplicates(
    features: Fingerprints, columns: list[int], label: Fingerprints, held_out: Array
) -> Evidence | None:
    """`held_out` marks rows; all others are the training side."""
    everything = np.arange(len(held_out))
    coded = [_coded(features, column, everything) for column in columns]
    return duplicates.find(coded, _coded(label, 0, everything), "", held_out)


def may_have_twins(features: Fingerprints, other: Fingerprints, columns: list[int]) -> bool:
    """A quick test of whether enough rows of `other`, which may be the same table, recur."""
    if not columns or len(features.bits) < features.width:
        return False
    probe = other.bits.take(spread(other.bits.shape[1], _PROBED_ROWS), axis=1)[columns]
    variety = np.count_nonzero(np.diff(np.sort(probe[:, :64], axis=1), axis=1), axis=1)
    varied = np.argsort(-variety, kind="stable")[:_PROBED_COLUMNS]
    # Only the rows that share a probed value in the most varied column are hashed whole.
    seen = np.zeros(1 << _BUCKETS, bool)
    seen[_bucket(probe[varied[0]])] = True
    alike = np.flatnonzero(seen[_bucket(features.bits[columns[varied[0]]])])
    keys = np.sort(row_keys(np.array([features.bits[columns[at], alike] for at in varied])))
    wanted = row_keys(probe[varied])
    counts = np.searchsorted(keys, wanted, "right") - np.searchsorted(keys, wanted)
    return bool(np.mean(counts > (other is features)) >= duplicates.MIN_SHARE / 2)


def _bucket(bits: Array) -> Array:
    return np.asarray((bits * np.uint32(0x9E3779B1)) >> (32 - _BUCKETS))


def _all_coded(fingerprints: Fingerprints) -> list[CodedColumn]:
    count, size = fingerprints.bits.shape
    rows = np.arange(size)
    return [_coded(fingerprints, column, rows) for column in range(count)]


def _coded(fingerprints: Fingerprints, column: int, rows: Array) -> CodedColumn:
    bits, numeric = fingerprints.bits[column], bool(fingerprints.numeric[column])
    bits = bits if len(rows) == len(bits) else bits[rows]
    values = bits.view(np.float32) if numeric else np.where(bits == NAN_BITS, np.nan, bits)
    name = fingerprints.names[column] if fingerprints.names else None
    return CodedColumn(name, values, numeric, int(fingerprints.positions[column]))
