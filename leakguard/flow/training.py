"""Logging that a model is trained, and that it predicts."""

from __future__ import annotations

from leakguard.events import Kind, Prediction, Train, Use
from leakguard.flow.choosing import choices
from leakguard.flow.facts import LabelFacts, RowFacts
from leakguard.flow.machine import Machine, Place, lineage, of_kind
from leakguard.flow.rows import NOWHERE, By, RowSet
from leakguard.flow.scoring import predictions_in, rescaling
from leakguard.flow.symbols import is_known, new_symbol
from leakguard.flow.table import NO_MARKS, Column, Form, Marks, Sure, Table


def train(
    m: Machine,
    name: str,
    site: Place,
    features: Table,
    labels: Table | None,
    settings: Marks = NO_MARKS,
    watched: tuple[RowSet, ...] = (),
) -> Train:
    leak = labels and label_leak(features, labels)
    marks = features.all_marks()
    label = labels.identity() if labels else frozenset()
    if (
        labels
        and features.has(labels.name or "")
        and labels.merged().bases <= features.merged().bases
    ):
        # The label's own column was prepared with the others; that encodes no other feature.
        marks -= {use for use in lineage(of_kind(marks, Kind.STATISTIC)) if use.step.reads & label}
    if labels and features.sure is Sure.NONE and labels.name not in labels.merged().bases:
        # A label that looks ahead was most likely left out of the features.
        marks -= of_kind(labels.all_marks(), Kind.LOOK_AHEAD)
    if labels:
        marks |= rescaling(labels)
        features = features.but(hints=features.hints.plus(labels.hints))
    stacked = [p for p in predictions_in(marks) if not label.isdisjoint(p.train.label or label)]
    event = Train(
        name,
        site,
        features.rows,
        lineage(marks | choices(settings)),
        label,
        leak,
        frozenset(stacked),
        watched,
        RowFacts(m, features),
        labels and LabelFacts(m, labels),
    )
    # A line through a plot of predictions is no model of the data.
    trend = (
        labels
        and features.name
        and labels.merged().form is Form.PLAIN
        and any(p.rows.overlaps(p.train.rows) is False for p in predictions_in(labels.all_marks()))
    )
    if features.rows is not NOWHERE and not trend:
        m.log.trains.append(event)
    return event


def presumed(m: Machine, name: str, site: Place, features: Table) -> Train | None:
    """A model whose fit is out of sight, given a split's test side, was trained on its other."""
    for split in reversed(m.log.splits):
        if features.rows.within(split.test):
            if any(
                train.rows.overlaps(split.train) for train in m.log.trains if train.site != site
            ):
                break
            event = Train(name, site, split.train, split.lineage, split.label, facts=split.facts)
            m.log.trains.append(event)
            return event
    return None


def predict(
    m: Machine, event: Train, site: Place, features: Table, form: Form, settings: Marks = NO_MARKS
) -> Table:
    marks = features.all_marks()
    prediction = Prediction(site, event, features.rows, lineage(marks))
    if isinstance(event.rows, RowSet):
        prediction.guess = event.rows.named_apart(features.rows)
    m.log.predictions.append(prediction)
    name = new_symbol()
    column = Column(choices(settings | marks) | {prediction}, frozenset({name}), form)
    return features.only(name, column).but(array=True, grain=None, marks=NO_MARKS)


def label_leak(features: Table, labels: Table) -> str | None:
    """How the features give the label away, if they certainly do."""
    name = labels.name
    if name is None or features.sure is Sure.NONE or labels.sure is Sure.NONE:
        return None
    bases = labels.columns[name].bases
    ahead = of_kind(labels.all_marks(), Kind.LOOK_AHEAD)
    if name not in bases and not ahead.isdisjoint(features.all_marks()):
        return None  # the feature that looks ahead is the more specific fault
    if not bases:
        return None
    same_source = not set(features.rows.sources).isdisjoint(labels.rows.sources)
    if same_source and features.rows.overlaps(labels.rows) is not True:
        return None
    if any(cut.by is By.POSITION for cut in features.rows.cuts ^ labels.rows.cuts):
        return None  # slices with different bounds set one row beside another
    if not is_known(name) and all(source.made_up for source in labels.rows.sources):
        return None  # a simulation of a known function
    called = f"the label `{name}`" if is_known(name) else "the label"
    for own, column in features.columns.items():
        if column.bases >= bases and (same_source or own == name) and not _stands_for_all(column):
            if own == name:
                return f"{called} is among the features"
            feature = f"`{own}`" if is_known(own) else "a feature"
            if column.bases == bases and own in bases:
                return f"{called} is computed from the feature {feature}"
            return f"{feature} is computed from the same row's label"
    present = {base for c in features.columns.values() if len(c.bases) == 1 for base in c.bases}
    if features.rest is not None and features.sure is Sure.ALL and same_source:
        gone = features.dropped | features.columns.keys()
        # A label that was renamed or made into dummies is dropped under a name much like its own.
        spellings = [own.casefold() for own in features.dropped - {name}]
        present |= {
            base
            for base in bases
            if any(base in source.mentioned for source in features.rows.sources)
            and base not in gone
            and not any(own.startswith(base.casefold()) for own in spellings)
        }
        present |= {base for base in bases if base.startswith("\0place") and not gone}
    if not (same_source and bases <= present):
        return None
    if bases == {name}:
        return f"{called} is among the features"
    own_names = {min(c.bases): own for own, c in features.columns.items() if len(c.bases) == 1}
    names = sorted(own_names.get(base, base) for base in bases)
    shown = ", ".join(f"`{own}`" for own in names if is_known(own))
    return f"{called} is computed from the features {shown}".rstrip()


def _stands_for_all(column: Column) -> bool:
    """A target encoding is the more specific fault, and has rules of its own."""
    return any(
        isinstance(use, Use) and use.rows is not NOWHERE
        for use in of_kind(column.marks, Kind.TARGET_ENCODING)
    )
