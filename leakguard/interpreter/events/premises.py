"""The guesses that keep a rule silent. They are logged, so that no audit calls that a pass."""

from __future__ import annotations

from collections.abc import Iterator

from leakguard.interpreter.domain.rows import END, By, Cut, RowSet, symbolic
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, place_of
from leakguard.interpreter.domain.table import Certainty, Table
from leakguard.interpreter.domain.times import is_later
from leakguard.interpreter.domain.values import Machine
from leakguard.model.events import Assumption, Kind, Premise, Train, Use

_LEARN_NOTHING = (Kind.FILL, Kind.GAP_INDICATOR, Kind.AUGMENTATION)


def about_rows(
    m: Machine, site: Place, train: Train, rows: RowSet, lineage: frozenset[Use]
) -> Iterator[Assumption]:
    """Why the predicted `rows` are taken to be apart from those that the model has seen."""
    steps = (use.step for use in train.lineage | lineage if use.step.kind not in _LEARN_NOTHING)
    learned = {step.rows for step in steps}.union(train.watched)
    reasons: dict[str, Premise] = {}
    for premise, each in ((Premise.ROWS_APART, {train.rows}), (Premise.STEPS_APART, learned)):
        for reason in filter(None, (_apart_by_guess(symbolic(own), rows) for own in each)):
            reasons[reason] = reasons.get(reason, Premise.NONE) | premise
    for reason in sorted(reasons):
        yield m.assume(reason, site).granting(reasons[reason])


def _apart_by_guess(one: RowSet, other: RowSet) -> str | None:
    if one.overlaps(other) is not False:
        return None
    for source, cuts in one.paths:
        for other_source, other_cuts in other.paths:
            if source is other_source and not any(cut.opposite() in other_cuts for cut in cuts):
                guesses = {
                    _guess(cut, theirs)
                    for cut in cuts - other_cuts
                    for theirs in other_cuts - cuts
                    if RowSet.of(source).cut(cut).overlaps(RowSet.of(source).cut(theirs)) is False
                }
                if guesses and None not in guesses:
                    return min(filter(None, guesses))
    return one.named_apart(other)


def _guess(one: Cut, other: Cut) -> str | None:
    """What it takes for two cuts that are held to be apart to be so; None if they plainly are."""
    a, b = one.bound, other.bound
    if a == b:
        return None
    if one.operator == "in":
        listed = isinstance(a, frozenset) and isinstance(b, frozenset)
        return None if listed else "the two lists that pick the rows share no value"
    if isinstance(a, int | float) and isinstance(b, int | float):
        from_both_ends = one.by is not By.VALUE and (a > END / 2) != (b > END / 2)
        return "the table is long enough to keep two slices apart" if from_both_ends else None
    spelled = isinstance(a, str) and isinstance(b, str) and is_known(a + b)
    if spelled or is_later(a, b, slack=0) is not None:
        return None
    return "two bounds that cannot be compared leave no row on both sides"


def about_label(m: Machine, site: Place, features: Table, labels: Table) -> Iterator[Assumption]:
    if _may_hold_label(features, labels):
        reason = "the features, whose columns cannot all be told, leave the label out"
        yield m.assume(reason, site).granting(Premise.LABEL_LEFT_OUT)


def _may_hold_label(features: Table, labels: Table) -> bool:
    if set(features.rows.sources).isdisjoint(labels.rows.sources):
        return False
    names = {*labels.columns, *labels.merged().bases}
    if not names.isdisjoint(features.dropped):
        return False
    if features.rest is not None:
        return True
    # A column that is picked by an unknown name, or by its place, is its own base.
    picked = [name for name in features.unnamed if name in features.columns[name].bases]
    if Certainty.NONE in (features.certainty, labels.certainty):
        return (
            bool(picked)
            or not all(map(is_known, labels.columns))
            or not names.isdisjoint(features.columns)
        )
    return any(place_of(name) is not None for name in picked) and any(map(is_known, names))
