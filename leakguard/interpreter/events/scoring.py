"""Logging scores."""

from __future__ import annotations

from dataclasses import replace

from leakguard.evidence.names import suggests_a_check, suggests_metric
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import (
    NO_MARKS,
    Mark,
    Marks,
    choices_in,
    lineage,
    of_kind,
    predictions_in,
)
from leakguard.interpreter.domain.rows import NOWHERE, RowSet, Source, counts_from_end, symbolic
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.events.facts import LabelFacts
from leakguard.interpreter.events.machinery import may_be_inner_score, may_be_plain_arithmetic
from leakguard.model.events import Caveats, Kind, Metric, Prediction, Score, Train, Use
from leakguard.model.symmetry import order_matters


def rescaling(labels: Table) -> frozenset[Use]:
    """The transformers that were fitted on a label column and applied to it."""
    uses = lineage(of_kind(labels.all_marks(), Kind.TRANSFORMER))
    return frozenset(use for use in uses if use.step.reads & labels.identity())


def score(
    m: Machine,
    name: str,
    site: Place,
    metric: Metric,
    predicted: Column,
    truth: Table | None,
    *,
    internal: bool = False,
    swapped: bool = False,
    doubtful: bool = False,
    caveats: Caveats = frozenset(),
) -> Marks:
    """Log a score, and give the marks of its value."""
    predictions = predictions_in(predicted.marks)
    if truth and (rescaled := rescaling(truth)):
        for prediction in predictions:
            prediction.lineage |= rescaled
    internal = internal or m.score_context.internal
    if not internal and (doubtful or may_be_inner_score(m, predictions)):
        reason = "whether this score is the program's result or a library's own cannot be told"
        m.gap(reason, site, evaluates=True)
        internal, m.log.complete = True, False
    labels = next((p.train.labels for p in predictions if p.train.labels), None)
    event = Score(
        m.score_context.name or name,
        site,
        metric,
        predictions,
        labels or (truth and LabelFacts(m, truth)),
        from_classes=predicted.form in (Form.CLASSES, Form.THRESHOLDED),
        thresholded=predicted.form is Form.THRESHOLDED,
        lineage=lineage(choices_in(predicted.marks)),
        swapped=swapped,
        program=m.entry,
        rows=truth.rows if truth else None,
        internal=internal,
        repeated=bool(m.loop_starts),
        caveats=caveats | truth.caveats if truth else caveats,
    )
    m.log.scores.append(event)
    return frozenset({event})


def compare(call: Call, metric: Metric, first: Table | None, second: Table | None) -> Marks:
    """A function of the truth and the predictions, which people give in either order."""
    predicts = [bool(table and predictions_in(table.merged().marks)) for table in (first, second)]
    if (
        first
        and first.name
        and all(predicts)
        and first.merged().bases.isdisjoint(
            name for p in predictions_in(first.merged().marks) for name in p.train.label
        )
    ):
        return frozenset()  # two models are compared with each other
    swapped = False
    if predicts == [True, False]:
        first, second = second, first
        swapped = bool(first and second and _is_truth_for(first, second)) and order_matters(
            call.name, lambda option: call.constant(None, option)
        )
    predicted = second.merged() if second else Column()
    if first and len(blended := predictions_in(predicted.marks)) > 1:
        # A model of some other column only went into the result; this is not its score.
        inner = {
            p for p in blended if p.rows.overlaps(p.train.rows) and not is_label_of(p.train, first)
        }
        predicted = predicted._replace(marks=predicted.marks - inner)
    if first and first.grain != () and first.rows is not NOWHERE:
        predicted = predicted._replace(
            marks=frozenset(_for_rows(mark, first.rows) for mark in predicted.marks)
        )
    return score(
        call.m,
        call.name,
        call.site,
        metric,
        predicted,
        first,
        swapped=swapped and not call.has_unknown_arguments,
        caveats=second.caveats if second else frozenset(),
    )


def _is_truth_for(truth: Table, predicted: Table) -> bool:
    """False if `truth` may be another model's output, or `predicted` the labels after all."""
    column = predicted.merged()
    label = frozenset().union(*(p.train.label for p in predictions_in(column.marks)))
    if not label.isdisjoint(column.bases) or predicted.name is None:
        return False
    return not label.isdisjoint(truth.identity()) or truth.caveats <= predicted.caveats


# A forecast is given no rows. It is for those that it is then compared with, or joined to.
ANY_DATES = RowSet.of(Source(opaque=True))
LATER_DATES = RowSet.of(Source(opaque=True))  # after those of its training rows
_DATES = (*ANY_DATES.sources, *LATER_DATES.sources)


def of_unnamed_rows(site: Place, train: Train, *, ahead: bool) -> Marks:
    return frozenset({Prediction(site, train, LATER_DATES if ahead else ANY_DATES)})


def has_only_dates(rows: RowSet) -> bool:
    return bool(rows.paths) and rows.paths[0][0] in _DATES


def aligned(table: Table, other: Table | None) -> Table:
    """If `table` is a forecast, it takes on the rows of the table that it meets."""
    if not (other and has_only_dates(table.rows) and other.rows.paths):
        return table
    if other.grain == () or has_only_dates(other.rows) or not predictions_in(table.all_marks()):
        return table
    placed = table.map(
        lambda column: column._replace(
            marks=frozenset(_for_rows(mark, other.rows) for mark in column.marks)
        )
    )
    return placed.replace(rows=other.rows, grain=other.grain)


def _for_rows(mark: Mark, rows: RowSet) -> Mark:
    if not isinstance(mark, Prediction) or has_only_dates(rows):
        return mark
    own, trained = symbolic(mark.rows), symbolic(mark.train.rows)
    if own.sources == LATER_DATES.sources:
        rows = later_part(rows, trained)
    elif own.sources == ANY_DATES.sources:
        return replace(mark, rows=rows)
    elif not any(map(counts_from_end, own.cuts)):  # it does not walk on from the last known rows
        return mark
    return replace(mark, rows=rows) if rows.overlaps(trained) is False else mark


def later_part(rows: RowSet, trained: RowSet) -> RowSet:
    """Of a series that starts with the training rows, those that follow them."""
    ends = [cut for cut in trained.cuts - rows.cuts if cut.operator in ("<", "<=")]
    return rows.cut(ends[0].opposite()) if len(ends) == 1 and rows.overlaps(trained) else rows


def hand_written_score(m: Machine, table: Table) -> Table | None:
    """The sum or mean of hits or errors is a score."""
    column = table.merged()
    if column.form not in (Form.HITS, Form.ERRORS) or table.grain is not None:
        return None
    metric = Metric.ACCURACY if column.form is Form.HITS else Metric.REGRESSION
    if column.test and len(column.test) > 1:
        metric = Metric.LABELS  # hits within one class
    name = "the share of right answers" if column.form is Form.HITS else "the hand-written error"
    doubtful = column.form is Form.ERRORS and may_be_plain_arithmetic(m)
    marks = score(m, name, m.here, metric, column, None, doubtful=doubtful, caveats=table.caveats)
    return Table(NOWHERE, {}, Column(marks), grain=())


def count_by_hand(m: Machine, test: Table, *, alone: bool) -> None:
    """A loop that tests each predicted class is counting a score by hand."""
    column = test.merged()
    if column.form is Form.HITS or (column.form is Form.CLASSES and not alone):
        metric = Metric.ACCURACY if alone else Metric.LABELS
        score(m, "the count of right answers", m.here, metric, column, None)


def own_metric(call: Call, name: str) -> Value | None:
    """A function that is given a model's predictions and its labels may be a metric.

    That is a guess, so it never counts for training rows. It steers a choice only if it is named
    like a metric.
    """
    tables = [t for value in call.values() if (t := value.row_table())]
    predicted = [table.merged() for table in tables if predictions_in(table.merged().marks)]
    if len(predicted) != 1 or len(tables) < 2 or suggests_a_check(name):
        return None
    predictions = predictions_in(predicted[0].marks)
    label = frozenset().union(*(p.train.label for p in predictions))
    if label and not any(table.identity() & label for table in tables):
        return None
    named = suggests_metric(name.rpartition(".")[2])
    if any(p.rows.overlaps(p.train.rows) for p in predictions):
        return None
    guess = call.m.assume(
        f"`{name}` is taken for a metric: it gets predictions and labels", call.site
    )
    title = name.rpartition(".")[2]
    marks = score(
        call.m, title, call.site, Metric.OTHER, predicted[0], None, caveats=frozenset({guess})
    )
    return Unknown(marks if named else NO_MARKS)


def unknown_use(call: Call, name: str) -> Value | None:
    """An unknown function that is given a model and rows may score it on them."""
    if scored := own_metric(call, name):
        return scored
    given_rows = any(value.row_table() for value in call.values())
    for value in call.values() if given_rows else ():
        if isinstance(value, Estimator) and (train := value.train):
            prediction = Prediction(call.site, train, RowSet.of(Source(opaque=True)))
            reason = f"`{name}` is not known, and gets a trained model and rows"
            prediction.caveats = frozenset({call.m.gap(reason, call.site, name)})
            unseen = Column(frozenset({prediction}))
            score(call.m, call.name, call.site, Metric.OTHER, unseen, None, internal=True)
    return None


def is_label_of(train: Train, table: Table) -> bool:
    """False if the model's label is known, and the table is not computed from it."""
    return not train.label or not train.label.isdisjoint(table.identity() | table.merged().bases)
