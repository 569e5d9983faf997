"""Logging that a model is trained, and that it predicts."""

from __future__ import annotations

from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import (
    NO_MARKS,
    Marks,
    choices_in,
    lineage,
    of_kind,
    predictions_in,
)
from leakguard.interpreter.domain.rows import NOWHERE, Cut, RowSet, Source, symbolic
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Certainty, Column, Form, Table
from leakguard.interpreter.domain.values import Machine
from leakguard.interpreter.events import premises
from leakguard.interpreter.events.cutoffs import TimeFacts
from leakguard.interpreter.events.facts import LabelFacts, RowFacts
from leakguard.interpreter.events.inputs import InputFacts
from leakguard.interpreter.events.label_leakage import label_leak
from leakguard.interpreter.events.machinery import is_plotting
from leakguard.interpreter.events.scoring import rescaling
from leakguard.model.events import Caveats, Kind, Prediction, Train

INPUT_COLUMNS = Interned[Train, frozenset[str]]()  # the raw columns behind a model's features
_DRAWS = Interned[Train, frozenset[str]]()  # the random draws behind a model's features
UNKNOWN_PICKS = Interned[Cut, Place]()  # where rows were picked by a key that is not understood


def train(
    m: Machine,
    name: str,
    site: Place,
    features: Table,
    labels: Table | None,
    settings: Marks = NO_MARKS,
    watched: tuple[RowSet, ...] = (),
) -> Train:
    marks = _behind(features, labels) if labels else features.all_marks()
    label = labels.identity() if labels else frozenset[str]()
    if labels:
        features = features.replace(hints=features.hints.plus(labels.hints))
    stacked = [p for p in predictions_in(marks) if not label.isdisjoint(p.train.label or label)]
    event = Train(
        name,
        site,
        features.rows,
        lineage(marks | choices_in(settings)),
        label,
        labels and label_leak(features, labels),
        frozenset(stacked),
        watched,
        RowFacts(m, features),
        labels and LabelFacts(m, labels),
        features.caveats | (labels.caveats if labels else frozenset()),
    )
    if labels and not event.label_leak:
        event.caveats = event.caveats.union(premises.about_label(m, site, features, labels))
    event.wrapped = m.estimator_depth is not None
    event.inputs = labels and InputFacts(m, features, labels)
    event.timing = TimeFacts(m, features, labels)
    if all(source.synthetic for source in features.rows.sources):
        _DRAWS.setdefault(m, event, features.merged().bases)
    if features.name is None:
        INPUT_COLUMNS.setdefault(m, event, features.merged().bases)
    if features.rows is not NOWHERE and not (labels and _is_trend_line(m, features, labels)):
        m.log.trains.append(event)
    elif features.rows is NOWHERE:
        m.gap(f"{name} is trained on rows that could not be followed", site, evaluates=True)
    return event


def _behind(features: Table, labels: Table) -> Marks:
    """The marks of what a model is trained on."""
    marks, label = features.all_marks(), labels.merged()
    if features.has(labels.name or "") and label.bases <= features.merged().bases:
        # The label's own column was prepared with the others; that encodes no other feature.
        names = labels.identity()
        marks -= {use for use in of_kind(marks, Kind.STATISTIC) if use.step.reads & names}
    if features.certainty is Certainty.NONE and labels.name not in label.bases:
        marks -= of_kind(label.marks, Kind.LOOK_AHEAD)  # it was most likely left out
    return marks | rescaling(labels)


def _is_trend_line(m: Machine, features: Table, labels: Table) -> bool:
    """A line through a plot of held-out predictions is no model of the data."""
    label = labels.merged()
    if predictions_in(label.marks) and label.form is Form.PLAIN and is_plotting(m):
        return True
    return (
        features.name is not None
        and label.form is Form.PLAIN
        and any(p.rows.overlaps(p.train.rows) is False for p in predictions_in(label.marks))
    )


def presumed_training(m: Machine, name: str, site: Place, features: Table) -> Train | None:
    """If an unseen model predicts a split's test side, presume that it learned from the other."""
    for split in reversed(m.log.amended().splits):
        if features.rows.within(split.test):
            if any(
                train.rows.overlaps(split.train) for train in m.log.trains if train.site != site
            ):
                break
            event = Train(name, site, split.train, split.lineage, split.label, facts=split.facts)
            event.presumed = True
            event.caveats = frozenset(
                {
                    m.gap("the fit of the model that predicts here cannot be seen", site),
                    m.assume(f"the model was trained on the training side of {split.name}", site),
                }
            )
            m.log.trains.append(event)
            return event
    return None


def predict(
    m: Machine, event: Train, site: Place, features: Table, form: Form, settings: Marks = NO_MARKS
) -> Table:
    draws = _DRAWS.get(m, event)
    if draws and features.rows == event.rows and draws.isdisjoint(features.merged().bases or draws):
        # Draws of one size were taken for columns of one table, but this may be a second sample.
        features = features.replace(rows=RowSet.of(Source(site=site, opaque=True)))
    marks = features.all_marks()
    prediction = Prediction(site, event, features.rows, lineage(marks))
    prediction.guess = symbolic(event.rows).named_apart(features.rows)
    prediction.caveats = features.caveats.union(
        premises.about_rows(m, site, event, features.rows, prediction.lineage)
    )
    if not prediction.guess and features.rows.overlaps(event.rows) is None:
        prediction.caveats |= _unknown_picks(m, features.rows, symbolic(event.rows))
    m.log.predictions.append(prediction)
    name = new_symbol()
    column = Column(choices_in(settings | marks) | {prediction}, frozenset({name}), form)
    return features.only(name, column).replace(array=True, grain=None, marks=NO_MARKS)


def _unknown_picks(m: Machine, one: RowSet, other: RowSet) -> Caveats:
    """The places that make it unknown whether two sets of rows overlap."""
    sites = filter(None, (UNKNOWN_PICKS.get(m, cut) for cut in one.cuts ^ other.cuts))
    return frozenset(m.gap("which rows are picked here cannot be told", site) for site in sites)
