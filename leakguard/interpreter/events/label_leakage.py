"""Whether the features give the label away: both are computed from the same row's columns."""

from __future__ import annotations

from leakguard.interpreter.domain.marks import lineage, of_kind
from leakguard.interpreter.domain.rows import By
from leakguard.interpreter.domain.symbols import is_known, moves_of, place_of
from leakguard.interpreter.domain.table import DUMMIES, IS_MISSING, Certainty, Column, Table
from leakguard.model.events import Kind


def label_leak(features: Table, labels: Table) -> str | None:
    """How they do, as a clause; None unless it is certain."""
    name = labels.name
    if name is None or not _comparable(features, labels, name):
        return None
    bases = labels.columns[name].bases
    same_source = not set(features.rows.sources).isdisjoint(labels.rows.sources)
    called = f"the label `{name}`" if is_known(name) else "the label"
    deciding = frozenset(base.removesuffix(IS_MISSING) for base in bases)
    for own, column in features.columns.items():
        encoded = lineage(of_kind(column.marks, Kind.TARGET_ENCODING))  # the more specific fault
        if deciding != bases and column.bases >= deciding and same_source and len(bases) == 1:
            return f"{called} and {_feature(own)} both come from {_column(min(deciding))}"
        if column.bases >= bases and (same_source or own == name) and not encoded:
            if own == name:
                return f"{called} is among the features"
            feature = _feature(own)
            if column.bases == bases and own in bases:
                return f"{called} is computed from the feature {feature}"
            return f"{feature} is computed from the same row's label"
    named = {raw: own for own, c in features.columns.items() if (raw := _raw_column(c))}
    if not (
        same_source and all(base in named or _among_the_rest(base, features) for base in bases)
    ):
        return None
    if bases == {name}:
        return f"{called} is among the features"
    shown = [f"`{own}`" for own in sorted(named.get(base, base) for base in bases) if is_known(own)]
    return f"{called} is computed from the features {', '.join(shown)}".rstrip()


def _raw_column(column: Column) -> str | None:
    """The one column that it is computed from, in its own row and perhaps in others."""
    raw = min(column.bases, key=len, default="")
    return raw if all(base in (raw, raw + moves_of(base)) for base in column.bases) else None


def _comparable(features: Table, labels: Table, name: str) -> bool:
    label = labels.columns[name]
    if Certainty.NONE in (features.certainty, labels.certainty) or not label.bases:
        return False
    if DUMMIES in features.dropped and any(
        own.startswith(f"{base}_") for own in features.dropped for base in (name, *label.bases)
    ):
        return False  # the label was made into dummies, and dropped under their names
    ahead = of_kind(label.marks, Kind.LOOK_AHEAD)
    if name not in label.bases and not ahead.isdisjoint(features.all_marks()):
        return False  # the feature that looks ahead is the more specific fault
    if features.rows.shifted_against(labels.rows):
        return False
    if any(cut.by is By.CALL for cut in labels.rows.cuts - features.rows.cuts):
        return False  # an unknown call may have made the label
    sources = labels.rows.sources
    if not is_known(name) and all(source.synthetic for source in sources):
        return False  # a simulation of a known function
    return set(sources).isdisjoint(features.rows.sources) or bool(
        features.rows.overlaps(labels.rows)
    )


def _among_the_rest(base: str, features: Table) -> bool:
    """Whether a raw column is one of those that the features have kept without naming them."""
    if features.rest is None or features.certainty is not Certainty.ALL or base in features.columns:
        return False
    if features.rest.bases and all(map(moves_of, features.rest.bases)):
        return False
    if any(cut.by is By.CALL for cut in features.rows.cuts):
        return False  # an unknown call may have left it out
    if place_of(base) is not None:
        return not features.dropped and not features.columns
    if any(place_of(own) is not None for own in features.dropped):
        return False  # it may be the one that stood there
    if not any(base in source.mentioned for source in features.rows.sources):
        return False
    # A label that was tidied or made into dummies is dropped under a name much like its own.
    spelling = base.strip().casefold()
    gone = [own.strip().casefold() for own in features.dropped]
    return spelling not in gone and not (
        DUMMIES in features.dropped and any(own.startswith(spelling) for own in gone)
    )


def _feature(name: str) -> str:
    return f"`{name}`" if is_known(name) else "a feature"


def _column(name: str) -> str:
    return f"`{name}`" if is_known(name) else "one column"
