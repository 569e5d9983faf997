"""Which rows of a new table are rows of a known one. Index labels are never taken as identity.

Each answer is an array that gives, for every new row, its position in the known table or UNKNOWN.
"""

from __future__ import annotations

import numpy as np

from leakguard.runtime.fingerprints.hashing import Array, row_keys, spread
from leakguard.runtime.fingerprints.rows import UNKNOWN, RowBitset, locate
from leakguard.runtime.fingerprints.tables import TrackedTable, equal_columns, is_irregular

SUBSAMPLE_ABOVE = 100_000  # larger tables are first compared on a subsample
_PROBES = 16
_MIN_SHARED = 0.05  # a smaller share of equal rows is stray duplicates in the data
_NEARLY_ALL = 0.9
_KEY_COLUMNS = 3
_MIN_SHARED_ROWS = 8
_MIN_PROBE_HITS = 0.8  # the share of probed values that a matching column must contain
_STANDARD_ERRORS = 4  # how far above chance a count must be
_UNCORRELATED = 0.5


def in_same_order(new: TrackedTable, known: TrackedTable) -> Array | None:
    """Match rows one for one, if the tables share an irregular column."""
    if new.size != known.size:
        return None
    theirs = set(known.digests)
    shared = [column for column, digest in enumerate(new.digests) if digest in theirs]
    if shared and not set(enumerate(new.digests)) & set(enumerate(known.digests)):
        # Sliding windows share columns at shifted positions, without sharing rows.
        shared = [] if new.lagged and known.lagged and new.has_layout_of(known) else shared
    if not any(is_irregular(new.fingerprints.bits[column]) for column in shared[:64]):
        return None
    found = np.arange(new.size)
    return None if _contradicted(new, known, found) else found


def by_whole_rows(new: TrackedTable, known: TrackedTable) -> Array | None:
    """Match equal rows, if there are more of them than chance explains."""
    if not new.has_layout_of(known):
        return None
    here, there = new.places_in_common(known)
    if not len(here):
        return None
    return _beyond_chance(keys_of(new, here), keys_of(known, there), known, _MIN_SHARED)


def by_value(new: TrackedTable, known: TrackedTable) -> Array | None:
    """Match by whole rows, or by a few key columns if one table nearly contains the other."""
    if (found := by_whole_rows(new, known)) is not None:
        return found
    here, there = _key_columns(new, known)
    if not len(here):
        return None
    found = _beyond_chance(keys_of(new, here), keys_of(known, there), known, _NEARLY_ALL)
    if found is None or _contradicted(new, known, found):
        return None
    # Rows that are alike in these columns may differ in others that the two tables share.
    keys = keys_of(known, there)
    values, counts = np.unique(keys, return_counts=True)
    certain = np.flatnonzero((found != UNKNOWN) & np.isin(keys[found], values[counts == 1]))
    if len(certain) == np.count_nonzero(found != UNKNOWN):
        return found
    shared = equal_columns(new.fingerprints.bits, certain, known.fingerprints.bits, found[certain])
    if len(shared) <= len(here):
        return found
    here, there = np.array(list(shared.items())).T
    return _beyond_chance(keys_of(new, here), keys_of(known, there), known, _NEARLY_ALL)


def pair_up(keys: Array, known_keys: Array, penalty: Array | None = None) -> Array:
    """Pair equal keys one to one: in order, or lowest `penalty` first."""
    by_key = (known_keys,) if penalty is None else (penalty, known_keys)
    known_order = np.lexsort(by_key)
    ordered = known_keys[known_order]
    order = np.argsort(keys, kind="stable")
    wanted = keys[order]
    repeat = np.arange(len(keys)) - np.searchsorted(wanted, wanted)
    at = np.searchsorted(ordered, wanted) + repeat
    hit = (at < len(ordered)) & (ordered.take(at, mode="clip") == wanted)
    found = np.full(len(keys), UNKNOWN)
    found[order[hit]] = known_order[at[hit]]
    return found


def subsample(keys: Array) -> Array:
    """One in 64 rows of a large table, picked by value so that equal rows go together."""
    picked: Array = keys[keys < 1 << 58]
    return picked


def keys_of(table: TrackedTable, columns: Array) -> Array:
    everything = np.array_equal(columns, np.arange(len(table.columns)))
    return table.keys if everything else row_keys(table.fingerprints.bits[columns])


def _beyond_chance(
    keys: Array, known_keys: Array, known: TrackedTable, share: float
) -> Array | None:
    smaller = min(len(keys), len(known_keys))
    needed = max(share * smaller, min(_MIN_SHARED_ROWS, smaller))
    if (
        smaller > SUBSAMPLE_ABOVE
        and np.isin(subsample(keys), subsample(known_keys)).sum() < needed / 128
    ):
        return None
    mine, theirs = np.sort(keys), np.sort(known_keys)
    equal = np.count_nonzero(theirs.take(np.searchsorted(theirs, mine), mode="clip") == mine)
    if equal < needed:
        return None
    held = equal >= _NEARLY_ALL * len(mine)  # as the originals are in a table of copies
    if not (
        _exceeds_chance(mine, theirs, needed) or (held and _exceeds_chance(theirs, mine, needed))
    ):
        return None
    found = pair_up(keys, known_keys)
    paired = np.count_nonzero(found != UNKNOWN)
    repeated = theirs[1:][theirs[1:] == theirs[:-1]]
    # Where many rows repeat, a share of equal ones may be copies rather than the same rows.
    if paired < (needed if len(repeated) < 0.1 * len(theirs) else _NEARLY_ALL * smaller):
        return None
    if len(repeated):
        certain = found[(found != UNKNOWN) & ~np.isin(keys, repeated)]
        found = pair_up(keys, known_keys, _tie_penalty(known, RowBitset(known.ids[certain])))
        known.recent_subsets = [
            *known.recent_subsets[-2:],
            RowBitset(known.ids[found[found != UNKNOWN]]),
        ]
    return found


def _exceeds_chance(keys: Array, reference: Array, needed: float) -> bool:
    """Whether the sorted keys match more of the reference's unique rows than chance allows.

    By the Good-Turing estimate, an independent row matches one with probability 2 * pairs / size.
    """
    starts = np.flatnonzero(np.append(True, reference[1:] != reference[:-1]))
    counts = np.diff(starts, append=len(reference))
    singles = reference[starts[counts == 1]]
    if not len(singles):
        return False
    met = np.count_nonzero(keys.take(np.searchsorted(keys, singles), mode="clip") == singles)
    pairs = np.count_nonzero(counts == 2)
    repeats = len(reference) - len(singles)
    chance = min((2 * (pairs + 2 * pairs**0.5) + min(repeats, 4)) / len(reference), 1)
    expected = len(keys) * chance
    beyond = met - expected - _STANDARD_ERRORS * (expected * (1 - chance)) ** 0.5
    return bool(beyond > 0 and met - expected >= min(needed, 0.1 * len(keys)) / 2)


def _tie_penalty(known: TrackedTable, certain: RowBitset) -> Array:
    """Among duplicate rows, prefer those that the other side of the split did not take."""
    penalty = np.zeros(known.size, np.int64)
    for age, subset in enumerate(known.recent_subsets):
        taken = locate(known.ids, subset.ids()) != UNKNOWN
        penalty[taken] += -(2**age) if subset.overlaps(certain) else 2**age
    return penalty


def _key_columns(new: TrackedTable, known: TrackedTable) -> tuple[Array, Array]:
    """Columns, here and there, that seem to hold the same values."""
    if new.size > known.size:
        there, here = _key_columns(known, new)
        return here, there
    pairs = _distinctive_pairs(new, known)
    if not pairs and len(named := _named_pairs(new, known)) > 1:
        pairs = named
    here, there = np.array(pairs, int).reshape(-1, 2).T
    return here, there


def _named_pairs(new: TrackedTable, known: TrackedTable) -> list[tuple[int, int]]:
    places = {name: column for column, name in enumerate(known.fingerprints.names or ())}
    names = new.fingerprints.names or ()
    return [(column, places[name]) for column, name in enumerate(names) if name in places]


def _distinctive_pairs(small: TrackedTable, large: TrackedTable) -> list[tuple[int, int]]:
    columns = np.flatnonzero(small.distinctive)
    if not (len(columns) and large.distinctive.any()):
        return []
    probes = small.fingerprints.bits.take(spread(small.size, _PROBES), axis=1)[columns]
    wanted = probes.astype(np.uint64) << np.uint64(32)
    index = large.value_index
    met = index.take(np.searchsorted(index, wanted), mode="clip") ^ wanted  # a column, if equal
    hits = np.count_nonzero(met < 1 << 32, axis=1)
    best = hits.max()
    if best < _MIN_PROBE_HITS * probes.shape[1] or large.lagged:
        return []
    pairs = []
    for row in np.flatnonzero(hits == best)[: 4 * _KEY_COLUMNS]:
        # A value may stand in several columns, so each candidate is tried in turn.
        for there in np.unique(met[row][met[row] < 1 << 32]):
            sought = wanted[row] | there
            if np.sum(index.take(np.searchsorted(index, sought), mode="clip") == sought) == best:
                pairs.append((int(columns[row]), int(there)))
                break
    # Each column of a window comes from the same series, and one of them will do.
    return sorted({there: (here, there) for here, there in pairs[::-1]}.values())[:_KEY_COLUMNS]


def _contradicted(new: TrackedTable, known: TrackedTable, found: Array) -> bool:
    """Whether a shared column disagrees, as it does for two different rows of one entity."""
    here = np.flatnonzero(found != UNKNOWN)
    here = here[spread(len(here), 256)]
    there = found[here]
    labelled = new.label is not None and known.label is not None
    if new.label and known.label:
        labels = new.label.bits[0, here]
        if np.array_equal(labels, known.label.bits[0, there]) and is_irregular(labels):
            return False
    pairs = _counterparts(new, known)
    mine, theirs = new.fingerprints.take(here), known.fingerprints.take(there)
    elsewhere = {column.tobytes() for column in theirs.bits}
    for a, b in pairs:
        if mine.bits[a].tobytes() in elsewhere or not (mine.numeric[a] and theirs.numeric[b]):
            continue
        if labelled or (new.distinctive[a] and known.distinctive[b]) or mine.names:
            x, y = mine.numbers(a), theirs.numbers(b)
            known_both = np.isfinite(x) & np.isfinite(y)
            x, y = x[known_both], y[known_both]
            if (
                len(x) > 2
                and np.mean(x == y) < 0.9
                and abs(np.corrcoef(x, y)[0, 1]) < _UNCORRELATED
            ):
                return True
    return False


def _counterparts(new: TrackedTable, known: TrackedTable) -> list[tuple[int, int]]:
    """Corresponding columns: by name, or by position in tables of the same width."""
    if new.fingerprints.names and known.fingerprints.names:
        return _named_pairs(new, known)[:64]
    if new.fingerprints.width != known.fingerprints.width or known.source:
        return []
    return list(zip(*new.places_in_common(known), strict=True))[:64]
