"""The laws of symbolic rows, checked against sets of concrete rows.

A concrete source has a row for every combination of values on the axes below. So cuts on different
axes are independent, and there are rows at, between and beyond all bounds.
"""

import operator
from functools import cache
from itertools import product
from typing import NamedTuple

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from leakguard.interpreter.domain.rows import NOWHERE, By, Cut, RowSet, Source, side, union

AXES = {
    "first draw": (True, False),
    "second draw": (True, False),
    "fold": (True, False),
    "unknown mask": (True, False),
    "position": (0, 150, 250),
    "size": (5, 10, 12, 15, 17, 20, 25),
}
OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
SOURCES = [Source("boats.csv"), Source("cars.csv")]
RANDOM_CUTS = [side(By.CHANCE, "first draw"), side(By.CHANCE, "second draw"), side(By.FOLD, "fold")]
# No two ranges here only touch: the algebra takes such ranges to be apart.
CUTS = [
    *RANDOM_CUTS,
    side(By.OPAQUE, "unknown mask"),
    Cut(By.POSITION, "position", "<", 100),
    Cut(By.POSITION, "position", "<", 200),
    Cut(By.VALUE, "size", "<", 10),
    Cut(By.VALUE, "size", "<=", 15),
    Cut(By.VALUE, "size", "<", 20),
    Cut(By.VALUE, "size", "==", 10),
    Cut(By.VALUE, "size", "==", 15),
]
POINTS = [dict(zip(AXES, values, strict=True)) for values in product(*AXES.values())]
EVERYTHING = frozenset(product(SOURCES, range(len(POINTS))))

law = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@cache
def passing(cut):
    holds = OPERATORS[cut.operator]
    return frozenset(row for row in EVERYTHING if holds(POINTS[row[1]][cut.axis], cut.bound))


@cache
def concrete(source, cuts):
    whole = frozenset(row for row in EVERYTHING if row[0] is source)
    return whole.intersection(*map(passing, cuts))


def meaning(rows):
    return frozenset().union(*(concrete(source, cuts) for source, cuts in rows.paths))


class Sample(NamedTuple):
    """Symbolic rows, and the concrete rows that the same operations give."""

    rows: RowSet
    truth: frozenset

    def __repr__(self):
        return " | ".join(
            f"{source.name}{sorted(f'{cut.axis} {cut.operator} {cut.bound}' for cut in cuts)}"
            for source, cuts in self.rows.paths
        )


def narrowed(sample, *cuts):
    return Sample(sample.rows.cut(*cuts), sample.truth.intersection(*map(passing, cuts)))


def united(*parts):
    truth = frozenset().union(*(part.truth for part in parts))
    return Sample(union(part.rows for part in parts), truth)


def has_no_empty_path(sample):
    """The algebra takes it that a program selects some rows."""
    return all(concrete(source, cuts) for source, cuts in sample.rows.paths)


def either_side(cuts):
    return st.sampled_from([half for cut in cuts for half in (cut, cut.opposite())])


cuts = either_side(CUTS)
wholes = st.sampled_from([Sample(RowSet.of(it), concrete(it, frozenset())) for it in SOURCES])
paths = st.builds(lambda whole, some: narrowed(whole, *some), wholes, st.lists(cuts, max_size=3))
samples = st.lists(paths.filter(has_no_empty_path), min_size=1, max_size=3).map(
    lambda parts: united(*parts)
)


@st.composite
def relatives(draw, sample):
    """Rows made from `sample`, since unrelated ones are seldom within each other."""
    smaller = cuts.map(lambda cut: narrowed(sample, cut)).filter(has_no_empty_path)
    return draw(smaller | samples.map(lambda other: united(sample, other)) | samples)


pairs = samples.flatmap(lambda one: st.tuples(st.just(one), relatives(one)))


@pytest.mark.parametrize("cut", CUTS, ids=lambda cut: f"{cut.axis}{cut.operator}{cut.bound}")
def test_the_opposite_of_a_cut_is_its_complement(cut):
    assert passing(cut.opposite()) == EVERYTHING - passing(cut)
    assert cut.opposite().opposite() == cut


@law
@given(samples, cuts)
def test_union_and_narrowing_hold_the_rows_that_sets_would(sample, cut):
    assert meaning(sample.rows) == sample.truth
    assert meaning(sample.rows.cut(cut)) == sample.truth & passing(cut)


@law
@given(pairs)
def test_overlap_is_symmetric(pair):
    one, other = pair
    assert one.rows.overlaps(other.rows) is other.rows.overlaps(one.rows)


@law
@given(samples)
def test_rows_overlap_and_lie_within_themselves(sample):
    for same in (sample.rows, RowSet(reversed(sample.rows.paths))):
        assert sample.rows.within(same) is True
        assert sample.rows.overlaps(same) is True


@law
@given(st.data())
def test_within_is_transitive(data):
    middle = data.draw(samples)
    related = [middle, *(data.draw(relatives(middle)) for _ in range(3))]
    for inner, between, outer in product([sample.rows for sample in related], repeat=3):
        if inner.within(between) and between.within(outer):
            assert inner.within(outer) is True


@law
@given(samples, cuts)
def test_opposite_sides_are_disjoint(sample, cut):
    assert sample.rows.cut(cut).overlaps(sample.rows.cut(cut.opposite())) is False


@law
@given(samples, cuts)
def test_opposite_sides_unite_to_the_same_rows(sample, cut):
    both = union([sample.rows.cut(cut), sample.rows.cut(cut.opposite())])
    assert meaning(both) == sample.truth
    assert both.within(sample.rows) is True
    assert sample.rows.within(both) is not False


@law
@given(paths, cuts)
def test_opposite_sides_of_one_path_give_it_back(path, cut):
    assume(not {cut, cut.opposite()} & path.rows.cuts)
    assert union([path.rows.cut(cut), path.rows.cut(cut.opposite())]) == path.rows


@law
@given(samples, samples, samples)
def test_union_is_commutative_associative_and_idempotent(first, second, third):
    a, b, c = first.rows, second.rows, third.rows
    assert meaning(union([a, b])) == meaning(union([b, a]))
    assert meaning(union([union([a, b]), c])) == meaning(union([a, union([b, c])]))
    assert meaning(union([a, a])) == meaning(union([a, NOWHERE])) == meaning(a)


@law
@given(samples, samples)
def test_each_part_lies_within_a_union(one, other):
    both = union([one.rows, other.rows])
    assert one.rows.within(both) is True
    assert other.rows.within(both) is True


@law
@given(pairs, cuts)
def test_narrowing_stays_within(pair, cut):
    sample, positions = pair
    assert sample.rows.cut(cut).within(sample.rows) is True
    assert sample.rows.at(positions.rows).within(sample.rows) is True


@law
@given(samples, st.sampled_from(By))
def test_forgetting_cuts_only_widens(sample, by):
    assert sample.rows.within(sample.rows.without(by)) is True


@law
@given(pairs)
def test_a_definite_overlap_is_never_contradicted(pair):
    one, other = pair
    assert one.rows.overlaps(other.rows) in (None, bool(one.truth & other.truth))


@law
@given(pairs)
def test_rows_said_to_be_within_others_are(pair):
    for one, other in (pair, pair[::-1]):
        if one.rows.within(other.rows):
            assert one.truth <= other.truth


@law
@given(pairs)
def test_rows_said_not_to_be_within_others_are_not(pair):
    for one, other in (pair, pair[::-1]):
        if one.rows.within(other.rows) is False:
            assert not one.truth <= other.truth


def test_a_cut_that_removes_nothing_leaves_the_rows_within():
    last = RowSet.of(SOURCES[0]).cut(Cut(By.POSITION, "position", ">=", 200))
    assert last.within(last.cut(Cut(By.POSITION, "position", ">=", 100))) is not False


def test_ranges_that_share_their_bound_are_not_known_to_be_disjoint():
    low, high = (RowSet.of(SOURCES[0]).cut(Cut(By.VALUE, "size", op, 15)) for op in ("<=", ">="))
    assert meaning(low) & meaning(high)
    assert low.overlaps(high) is not False


def test_a_union_of_many_sources_disowns_none():
    parts = [RowSet.of(Source(f"day_{day}.csv")) for day in range(40)]
    whole = union(parts)
    assert all(part.overlaps(whole) is not False for part in parts)
    assert all(part.within(whole) is not False for part in parts)


@law
@given(wholes, st.lists(either_side(RANDOM_CUTS)), st.lists(either_side(RANDOM_CUTS)))
def test_overlap_of_random_splits_is_always_known(whole, some, others):
    one, other = narrowed(whole, *some[:2]), narrowed(whole, *others[:2])
    assume(one.truth and other.truth)
    assert one.rows.overlaps(other.rows) is bool(one.truth & other.truth)


def test_what_depends_on_the_data_is_unknown():
    whole = RowSet.of(SOURCES[0])
    small = whole.cut(Cut(By.VALUE, "size", "<", 10))
    for other in (
        whole.cut(Cut(By.VALUE, "age", "<", 10)),
        whole.cut(side(By.OPAQUE, "unknown mask")),
        RowSet.of(Source("argument", opaque=True)),
        NOWHERE,
    ):
        assert small.overlaps(other) is None
        assert small.within(other) is None
