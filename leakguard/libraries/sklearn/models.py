"""Models: training, predicting and scoring."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.rows import By, RowSet, Source, union
from leakguard.interpreter.domain.state import Machine, of_kind
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import NO_MARKS, Column, Form, Marks, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value, constant
from leakguard.interpreter.events import scoring, training
from leakguard.interpreter.registry import estimator_attribute, estimator_method
from leakguard.interpreter.tables import elementwise
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn.bundles import Bundle
from leakguard.libraries.sklearn.protocol import KINDS, SAMPLERS, note_imbalance, takes_data
from leakguard.libraries.sklearn.transformers import (
    fit_step,
    resample,
    role_given,
    step_of,
    transform,
)
from leakguard.model.events import Kind, Metric, Trait
from leakguard.model.roles import MODELS, Role

# Each gives the rows that steer a fit's early stopping, and those that it only reports on.
Watcher = Callable[[Estimator, Call], tuple[list[Bundle], list[Bundle]]]


WATCHERS: list[Watcher] = []


def fit(estimator: Estimator, call: Call, data: Bundle) -> Value:
    role = role_given(estimator, data)
    if role in MODELS or (role is None and data.labels):
        train(estimator, call, data)
    elif role in KINDS and role not in SAMPLERS:
        fit_step(estimator, call, data.features, KINDS[role])
    return estimator


def train(estimator: Estimator, call: Call, data: Bundle) -> None:
    m, features = call.m, data.features
    note_imbalance(estimator, call, call.kwargs)
    steering, logged = [], []
    for watcher in WATCHERS:
        found = watcher(estimator, call)
        steering += found[0]
        logged += found[1]
    data = m.memory.pop("fitted part", data)
    features = data.features
    if estimator.role is Role.NETWORK or call.name == "partial_fit":
        features = features.computed(m.applied(_adapted_layers(estimator), features.rows))
        features = features.but(rows=_ever_trained_on(m, estimator, features.rows))
    bases = _prefitted(estimator)
    if bases and "Threshold" not in estimator.name:  # a threshold is no meta-model
        scores = [base.method(call.onward("predict_proba", Frame(features))) for base in bases]
        features = elementwise.blend_all(m, features, scores)
    watched = tuple(bundle.features.rows for bundle in steering)
    event = training.train(
        m, estimator.name, call.site, features, data.labels, estimator.settings(), watched
    )
    m.put(estimator.store, "fitted train", event)
    m.put(estimator.store, "checkpoints", NO_MARKS)
    if estimator.role is Role.NETWORK or call.name == "partial_fit":
        m.memory[event] = estimator
    for bundle in steering + logged:
        predicted = training.predict(m, event, call.site, bundle.features, Form.PLAIN)
        for metric in estimator.store.get("monitored") or [Metric.LOSS]:
            marks = scoring.score(
                m,
                "the validation score",
                call.site,
                metric,
                predicted.merged(),
                None,
                internal=True,
            )
            m.put(estimator.store, "fitted scores", marks)
    if constant(estimator.parameter(None, "oob_score")) is True or (
        estimator.name.endswith("CV") and not bases
    ):
        unseen = training.predict(m, event, call.site, Table.of(Source(opaque=True)), Form.PLAIN)
        scoring.score(
            m, estimator.name, call.site, Metric.LOSS, unseen.merged(), None, internal=True
        )


def _adapted_layers(network: Estimator) -> Marks:
    """What the preprocessing layers inside a network have learned."""
    parts = [
        part
        for value in network.parameters().values()
        for part in (value.items if isinstance(value, Seq) else [value])
    ]
    marks = [
        part.store.get("fitted marks", NO_MARKS) if isinstance(part, Estimator) else part.marks
        for part in parts
    ]
    return of_kind(NO_MARKS.union(*marks), Kind.TRANSFORMER)


def _prefitted(estimator: Estimator) -> list[Value]:
    """The fitted models that a calibrator or a stack builds on without refitting them."""
    inner = estimator.parameter(0, "estimator", "base_estimator", "estimators") or NONE
    if estimator.name == "FixedThresholdClassifier":  # it learns nothing itself
        return []
    if isinstance(inner, Estimator) and "frozen" in inner.store:
        return [inner]
    if constant(estimator.parameter(None, "cv")) != "prefit":
        return []
    members = inner.items if isinstance(inner, Seq) else [inner]
    return [pair.items[-1] if isinstance(pair, Seq) and pair.items else pair for pair in members]


def _ever_trained_on(m: Machine, network: Estimator, rows: RowSet) -> RowSet:
    """A network keeps what earlier fits taught it, those of the other folds too."""
    stale = [
        cut
        for cut in rows.cuts
        if cut.by is By.FOLD and network.made < m.memory.get(("folds", cut.axis), 0)
    ]
    if stale and m.loop_starts:
        rows = rows.without(By.FOLD)
    earlier = network.train
    return union([earlier.rows, rows]) if earlier and isinstance(earlier.rows, RowSet) else rows


def fit_transform(estimator: Estimator, call: Call, data: Bundle) -> Value:
    if estimator.role in SAMPLERS:
        return resample(estimator, call, data)
    if estimator.role is None:
        return transform(estimator, call, data)
    fit(estimator, call, data)
    if estimator.role is Role.CROSS_FITTED_ENCODER:
        marks = step_of(
            estimator, call, Kind.TARGET_ENCODING, data.features.rows, Trait.CROSS_FITTED
        )
        return transform(estimator, call, data, marks)
    return transform(estimator, call, data)


def predict(estimator: Estimator, call: Call, data: Bundle) -> Value:
    m = call.m
    if estimator.role is Role.CLUSTERER:
        return transform(estimator, call, data)
    if "frozen" in estimator.store and (inner := estimator.parameter(0, "estimator")):
        return inner.method(call)
    if "Threshold" in estimator.name and call.name != "predict":
        for base in _prefitted(estimator):  # a threshold leaves the scores as they are
            return base.method(call)
    classes = call.name == "predict_classes" or (
        call.name == "predict" and estimator.role is Role.CLASSIFIER
    )
    if call.kwargs.keys() & {"prediction_type", "output_margin", "raw_score"}:
        classes = False
    scores = call.name != "predict" or estimator.role in (Role.NETWORK, Role.MODEL)
    form = Form.CLASSES if classes else Form.SCORES if scores else Form.PLAIN
    source = call.arg(0, "X")
    original = source and source.table(m)
    within_row = original.within_row if original else 0
    event = estimator.train or training.presumed(m, estimator.name, call.site, data.features)
    if event is None:
        name = new_symbol()
        column = Column(bases=frozenset({name}), form=form)
        return Frame(data.features.only(name, column).but(array=True, within_row=within_row))
    settings = estimator.marks | estimator.store.get("checkpoints", NO_MARKS)
    predicted = training.predict(m, event, call.site, data.features, form, settings)
    for base in _prefitted(estimator):  # they are judged along with it
        predicted = predicted.computed(base.method(call).all_marks())
    return Frame(predicted.but(within_row=within_row))


def score(estimator: Estimator, call: Call, data: Bundle) -> Value:
    if estimator.role is Role.CLUSTERER or (data.labels is None and call.name == "score"):
        return Unknown()
    predicted = predict(estimator, call.onward("predict", Frame(data.features)), data).known_table()
    default = {Role.CLASSIFIER: Metric.ACCURACY, Role.REGRESSOR: Metric.REGRESSION}
    metrics = estimator.store.get("monitored") if call.name != "score" else None
    marks = NO_MARKS
    for metric in metrics or [default.get(estimator.role or Role.MODEL, Metric.OTHER)]:
        column = predicted.merged().computed(form=Form.PLAIN) if predicted else Column()
        marks |= scoring.score(call.m, f"`{call.name}`", call.site, metric, column, data.labels)
    return Unknown(marks)


def _fit_predict(estimator: Estimator, call: Call, data: Bundle) -> Value:
    fit(estimator, call, data)
    return predict(estimator, call.onward("predict", *call.args[:1]), data)


takes_data("fit partial_fit fit_generator fit_on_texts adapt train_on_batch")(fit)


takes_data("fit_transform")(fit_transform)


takes_data("fit_predict")(_fit_predict)


takes_data("predict predict_proba predict_log_proba decision_function predict_classes")(predict)


takes_data("predict_generator predict_on_batch score_samples inplace_predict")(predict)


takes_data("score evaluate evaluate_generator")(score)


@estimator_method("staged_predict staged_predict_proba staged_decision_function")
def _staged(estimator: Estimator, call: Call) -> Value:
    call.name = call.name.removeprefix("staged_")
    return Seq([estimator.method(call)], exact=False)


estimator_attribute("booster_")(lambda estimator, m: estimator)


estimator_method("get_booster")(lambda estimator, call: estimator)
