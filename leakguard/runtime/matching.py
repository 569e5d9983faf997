"""Which rows of a new table are rows of a known one. Index labels are never taken as identity.

Each answer is an array that gives, for every new row, its position in the known table or UNKNOWN.
"""

from __future__ import annotations

import numpy as np

from leakguard.runtime.cells import Array, row_keys, spread
from leakguard.runtime.rows import UNKNOWN, Rows, locate
from leakguard.runtime.tables import Table, equal_columns, is_irregular

GLANCE = 100_000  # more rows than this are first looked at in part
_PROBES = 16
_MIN_SHARED = 0.05  # a smaller share of equal rows is stray duplicates in the data
_NEARLY_ALL = 0.9
_KEY_COLUMNS = 3


def in_same_order(new: Table, known: Table) -> Array | None:
    """The rows are the same one for one, if some peculiar column is."""
    if new.size != known.size:
        return None
    theirs = set(known.digests)
    shared = [column for column, digest in enumerate(new.digests) if digest in theirs]
    if shared and not set(enumerate(new.digests)) & set(enumerate(known.digests)):
        # In a window that slides, each lag is what the next one was a step ago.
        shared = [] if new.lagged and known.lagged and new.has_layout_of(known) else shared
    if not any(is_irregular(new.cells.bits[column]) for column in shared[:64]):
        return None
    found = np.arange(new.size)
    return None if _contradicted(new, known, found) else found


def by_whole_rows(new: Table, known: Table) -> Array | None:
    """The tables have more equal rows than chance explains."""
    if not new.has_layout_of(known):
        return None
    here, there = new.places_in_common(known)
    if not len(here):
        return None
    return _beyond_chance(keys_of(new, here), keys_of(known, there), known, _MIN_SHARED)


def by_value(new: Table, known: Table) -> Array | None:
    """Whole rows may be shared in part. Some columns only count if one table holds the other."""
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
    shared = equal_columns(new.cells.bits, certain, known.cells.bits, found[certain])
    if len(shared) <= len(here):
        return found
    here, there = np.array(list(shared.items())).T
    return _beyond_chance(keys_of(new, here), keys_of(known, there), known, _NEARLY_ALL)


def pair_up(keys: Array, known_keys: Array, reluctance: Array | None = None) -> Array:
    """Equal keys are paired one to one, in order, or starting with the least reluctant rows."""
    by_key = (known_keys,) if reluctance is None else (reluctance, known_keys)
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


def glance(keys: Array) -> Array:
    """One in 64 rows of a large table, picked by value so that equal rows go together."""
    picked: Array = keys[keys < 1 << 58]
    return picked


def keys_of(table: Table, columns: Array) -> Array:
    everything = np.array_equal(columns, np.arange(len(table.columns)))
    return table.keys if everything else row_keys(table.cells.bits[columns])


def _beyond_chance(keys: Array, known_keys: Array, known: Table, share: float) -> Array | None:
    smaller = min(len(keys), len(known_keys))
    needed = max(share * smaller, min(8, smaller))
    if smaller > GLANCE and np.isin(glance(keys), glance(known_keys)).sum() < needed / 128:
        return None
    mine, theirs = np.sort(keys), np.sort(known_keys)
    equal = np.count_nonzero(theirs.take(np.searchsorted(theirs, mine), mode="clip") == mine)
    if equal < needed:
        return None
    held = equal >= _NEARLY_ALL * len(mine)  # as the originals are in a table of copies
    if not (_too_many(mine, theirs, needed) or (held and _too_many(theirs, mine, needed))):
        return None
    found = pair_up(keys, known_keys)
    paired = np.count_nonzero(found != UNKNOWN)
    repeated = theirs[1:][theirs[1:] == theirs[:-1]]
    # Where many rows repeat, a share of equal ones may be copies rather than the same rows.
    if paired < (needed if len(repeated) < 0.1 * len(theirs) else _NEARLY_ALL * smaller):
        return None
    if len(repeated):
        certain = found[(found != UNKNOWN) & ~np.isin(keys, repeated)]
        found = pair_up(keys, known_keys, _reluctance(known, Rows(known.ids[certain])))
        known.takers = [*known.takers[-2:], Rows(known.ids[found[found != UNKNOWN]])]
    return found


def _too_many(keys: Array, reference: Array, needed: float) -> bool:
    """Whether sorted keys meet more of the rows that the reference has once than chance allows.

    By Good and Turing, an independent row meets one with probability 2 * pairs / size.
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
    beyond = met - expected - 4 * (expected * (1 - chance)) ** 0.5
    return bool(beyond > 0 and met - expected >= min(needed, 0.1 * len(keys)) / 2)


def _reluctance(known: Table, certain: Rows) -> Array:
    """Of equal rows, take those that the other side of the same split has left."""
    reluctance = np.zeros(known.size, np.int64)
    for age, taker in enumerate(known.takers):
        taken = locate(known.ids, taker.ids()) != UNKNOWN
        reluctance[taken] += -(2**age) if taker.overlaps(certain) else 2**age
    return reluctance


def _key_columns(new: Table, known: Table) -> tuple[Array, Array]:
    """Columns, here and there, that seem to hold the same values."""
    if new.size > known.size:
        there, here = _key_columns(known, new)
        return here, there
    pairs = _rich_pairs(new, known)
    if not pairs and new.cells.names and known.cells.names:
        places = {name: column for column, name in enumerate(known.cells.names)}
        pairs = [(c, places[name]) for c, name in enumerate(new.cells.names) if name in places]
        pairs = pairs if len(pairs) > 1 else []
    here, there = np.array(pairs, int).reshape(-1, 2).T
    return here, there


def _rich_pairs(small: Table, large: Table) -> list[tuple[int, int]]:
    columns = np.flatnonzero(small.rich)
    if not (len(columns) and large.rich.any()):
        return []
    probes = small.cells.bits.take(spread(small.size, _PROBES), axis=1)[columns]
    wanted = probes.astype(np.uint64) << np.uint64(32)
    index = large.value_index
    met = index.take(np.searchsorted(index, wanted), mode="clip") ^ wanted  # a column, if equal
    hits = np.count_nonzero(met < 1 << 32, axis=1)
    best = hits.max()
    if best < 0.8 * probes.shape[1] or large.lagged:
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


def _contradicted(new: Table, known: Table, found: Array) -> bool:
    """Whether the rows agree only as two visits of one patient do: some measure is unrelated."""
    here = np.flatnonzero(found != UNKNOWN)
    here = here[spread(len(here), 256)]
    there = found[here]
    labelled = new.label is not None and known.label is not None
    if new.label and known.label:
        labels = new.label.bits[0, here]
        if np.array_equal(labels, known.label.bits[0, there]) and is_irregular(labels):
            return False
    pairs = _counterparts(new, known)
    mine, theirs = new.cells.take(here), known.cells.take(there)
    elsewhere = {column.tobytes() for column in theirs.bits}
    for a, b in pairs:
        if mine.bits[a].tobytes() in elsewhere or not (mine.numeric[a] and theirs.numeric[b]):
            continue
        if labelled or (new.rich[a] and known.rich[b]) or mine.names:
            x, y = mine.numbers(a), theirs.numbers(b)
            known_both = np.isfinite(x) & np.isfinite(y)
            x, y = x[known_both], y[known_both]
            if len(x) > 2 and np.mean(x == y) < 0.9 and abs(np.corrcoef(x, y)[0, 1]) < 0.5:
                return True
    return False


def _counterparts(new: Table, known: Table) -> list[tuple[int, int]]:
    """Columns that should be the same thing: by name, or by place if most others stayed put."""
    if new.cells.names and known.cells.names:
        places = {name: column for column, name in enumerate(known.cells.names)}
        return [(c, places[name]) for c, name in enumerate(new.cells.names) if name in places][:64]
    if new.cells.width != known.cells.width or known.source:
        return []
    return list(zip(*new.places_in_common(known), strict=True))[:64]
