"""Models: training, predicting and scoring."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import (
    CHECKPOINTS,
    LEARNED,
    RESET_AT,
    TRAINED,
    TRAINED_AT,
    Estimator,
)
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, of_kind
from leakguard.interpreter.domain.rows import By, RowSet, Source, union
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.events import scoring, training
from leakguard.interpreter.events.choices import NETWORKS
from leakguard.interpreter.python.loops import COUNTING
from leakguard.interpreter.tables import elementwise
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.bundles import Bundle
from leakguard.libraries.sklearn.metrics import metrics_in
from leakguard.libraries.sklearn.protocol import SAMPLERS, Frozen, clone, note_imbalance, takes_data
from leakguard.libraries.sklearn.state import (
    BEST_MODEL,
    FOLDS_MADE_AT,
    LAST_FIT,
    MONITORED,
    OWN_SCORES,
)
from leakguard.libraries.sklearn.transformers import (
    fit_step,
    resample,
    role_given,
    step_of,
    transform,
)
from leakguard.model.events import Kind, Metric, Premise, Train, Trait
from leakguard.model.role_events import STEP_KINDS
from leakguard.model.roles import MODELS, Role


class Validation(NamedTuple):
    """The rows that a fit watches."""

    steering: Sequence[Bundle] = ()  # they decide when it stops
    logged: Sequence[Bundle] = ()  # they are only reported on
    rest: Bundle | None = None  # what is left to train on, if it cut them out itself
    guess: str | None = None  # what an unknown setting is taken for, so that they steer or do not


# Each library reads its own arguments. Any may apply, since a model's class is often unknown.
WATCHERS: list[Callable[[Estimator, Call], Validation]] = []


def fit(estimator: Estimator, call: Call, data: Bundle) -> Value:
    role = role_given(estimator, data)
    if estimator.name.startswith(("FixedThreshold", "Voting")) and (
        bases := _all_frozen(estimator)
    ):
        TRAINED.put(call.m, estimator, bases[0].train)
    elif role in MODELS or (role is None and data.labels):
        train(estimator, call, data)
    elif role in STEP_KINDS and role not in SAMPLERS:
        fit_step(estimator, call, data.features, STEP_KINDS[role])
        if estimator.name in ("RFE", "RFECV"):
            LAST_FIT.put(
                call.m,
                estimator,
                call.forwarded(
                    "fit", Frame(data.features), Frame(data.labels) if data.labels else NONE
                ),
            )
    return estimator


def _final_model(selector: Estimator, m: Machine) -> Value | None:
    """The model that a selector predicts with. Its fit is logged only once it is used."""
    if fitted := LAST_FIT.of(selector):
        model = clone(selector.parameter(0, "estimator") or Unknown())
        BEST_MODEL.put(m, selector, model.marked(selector.marks).method(fitted))
        LAST_FIT.put(m, selector, None)
    return BEST_MODEL.of(selector)


def train(estimator: Estimator, call: Call, data: Bundle, *given: Validation) -> None:
    """A trainer object knows the validation rows itself, and has them `given`."""
    m = call.m
    note_imbalance(estimator, call, call.kwargs)
    steering: list[Bundle] = []
    logged: list[Bundle] = []
    validations = given or [watcher(estimator, call) for watcher in WATCHERS]
    for validation in validations:
        steering += validation.steering
        logged += validation.logged
        data = validation.rest or data
    features = data.features
    if estimator.role is Role.NETWORK or call.name == "partial_fit":
        features = features.computed(m.applied(_adapted_layers(estimator), features.rows))
        features = features.replace(rows=_ever_trained_on(m, estimator, features.rows))
    if estimator.unknown_class and any(map(_lists_names, estimator.parameters().values())):
        features = features.uncertain()  # it may have been told which columns to read
    bases = _prefitted(estimator)
    if bases and _is_meta_model(estimator):
        scores = [base.method(call.forwarded("predict_proba", Frame(features))) for base in bases]
        features = elementwise.combine_all(m, features, scores)
    watched = tuple(bundle.features.rows for bundle in steering)
    event = training.train(
        m, estimator.name, call.site, features, data.labels, estimator.settings(), watched
    )
    _assume_settings(call, event, validations)
    TRAINED.put(m, estimator, event)
    TRAINED_AT.put(m, estimator, tick())
    CHECKPOINTS.put(m, estimator, NO_MARKS)
    if estimator.role is Role.NETWORK or call.name == "partial_fit":
        NETWORKS.put(m, event, estimator)
    for bundle in steering + logged:
        predicted = training.predict(m, event, call.site, bundle.features, Form.PLAIN)
        for metric in MONITORED.of(estimator) or [Metric.LOSS]:
            marks = scoring.score(
                m,
                "the validation score",
                call.site,
                metric,
                predicted.merged(),
                None,
                internal=True,
            )
            OWN_SCORES.put(m, estimator, marks)
    if constant(estimator.parameter(None, "oob_score")) is True or (
        estimator.name.endswith("CV") and not bases
    ):
        unseen = training.predict(m, event, call.site, Table.of(Source(opaque=True)), Form.PLAIN)
        scoring.score(
            m, estimator.name, call.site, Metric.LOSS, unseen.merged(), None, internal=True
        )


def _assume_settings(call: Call, event: Train, validations: Sequence[Validation]) -> None:
    """A finding that rests on such a guess names it, and a pass that does is none."""
    if call.has_unknown_arguments and not event.watched:
        guess = "the arguments that cannot be seen give the fit no rows to stop by"
        validations = [*validations, Validation(guess=guess)]
    for validation in validations:
        if validation.guess:
            assumption = call.m.assume(validation.guess, call.site)
            event.caveats |= {assumption}
            if validation.steering:
                event.stopping_guess = f"it is assumed that {validation.guess}"
            else:
                assumption.granting(Premise.NO_STOPPING)


def _lists_names(value: Value) -> bool:
    return isinstance(value, Seq) and all(isinstance(i, Const | Unknown) for i in value.items)


def _adapted_layers(network: Estimator) -> Marks:
    """What the preprocessing layers inside a network have learned."""
    parts = [
        part
        for value in network.parameters().values()
        for part in (value.items if isinstance(value, Seq) else [value])
    ]
    marks = [
        (LEARNED.of(part) or NO_MARKS) if isinstance(part, Estimator) else part.marks
        for part in parts
    ]
    return of_kind(NO_MARKS.union(*marks), Kind.TRANSFORMER)


def _members(estimator: Estimator) -> list[Value]:
    inner = estimator.parameter(0, "estimator", "base_estimator", "estimators") or NONE
    members = inner.items if isinstance(inner, Seq) else [inner]
    return [pair.items[-1] if isinstance(pair, Seq) and pair.items else pair for pair in members]


def _all_frozen(estimator: Estimator) -> list[Frozen]:
    """Its members if all are frozen, so that fitting them learns nothing."""
    members = _members(estimator)
    frozen = [member for member in members if isinstance(member, Frozen)]
    return frozen if len(frozen) == len(members) else []


def _is_meta_model(estimator: Estimator) -> bool:
    return "Threshold" not in estimator.name and "Voting" not in estimator.name


def _prefitted(estimator: Estimator) -> list[Value]:
    """The fitted models that a calibrator or a stack builds on without refitting them."""
    prefit = constant(estimator.parameter(None, "cv")) == "prefit"
    return [member for member in _members(estimator) if prefit or isinstance(member, Frozen)]


def _ever_trained_on(m: Machine, network: Estimator, rows: RowSet) -> RowSet:
    """A network keeps what earlier fits taught it, those of the other folds too."""
    made = max(network.made, RESET_AT.of(network))
    stale = any(
        cut.by is By.FOLD and made < (FOLDS_MADE_AT.get(m, cut.axis) or 0) for cut in rows.cuts
    )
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
    if estimator.role is Role.SELECTOR and (model := _final_model(estimator, m)):
        return model.method(call)
    if "Threshold" in estimator.name and call.name != "predict":
        for base in _prefitted(estimator):  # a threshold leaves the scores as they are
            return base.method(call)
    classes = call.name == "predict_classes" or (
        call.name == "predict" and estimator.role is Role.CLASSIFIER
    )
    margins = call.constant(None, "output_margin", "raw_score", default=False) is not False
    if margins or call.constant(None, "prediction_type") not in (None, "Class"):
        classes = False
    scores = call.name != "predict" or estimator.role in (Role.NETWORK, Role.MODEL)
    form = Form.CLASSES if classes else Form.SCORES if scores else Form.PLAIN
    source = call.arg(0, "X")
    original = source and source.table(m)
    row_scope = original.row_scope if original else 0
    event = estimator.train or training.presumed_training(
        m, estimator.name, call.site, data.features
    )
    if event is None:
        name = new_symbol()
        column = Column(bases=frozenset({name}), form=form)
        return Frame(data.features.only(name, column).replace(array=True, row_scope=row_scope))
    settings = estimator.marks | CHECKPOINTS.of(estimator)
    predicted = training.predict(m, event, call.site, data.features, form, settings)
    m.log.predictions[-1].repeated = _is_repeated(m, estimator, source)
    for base in _prefitted(estimator):  # they are judged along with it
        predicted = predicted.computed(base.method(call).all_marks())
    return Frame(predicted.replace(row_scope=row_scope))


def _is_repeated(m: Machine, estimator: Estimator, given: Value | None) -> bool:
    """Whether a loop that neither trains the model nor brings new rows is around a prediction."""
    born = given.store.born if isinstance(given, Frame) else getattr(given, "made", 0)
    return any(
        COUNTING.get(m, start) and (start > born or start != m.loop_starts[-1])
        for start in m.loop_starts
        if start > TRAINED_AT.of(estimator)
    )


def score(estimator: Estimator, call: Call, data: Bundle) -> Value:
    if estimator.role is Role.CLUSTERER or (data.labels is None and call.name == "score"):
        return Unknown()
    if estimator.role is Role.SELECTOR and (model := _final_model(estimator, call.m)):
        return model.method(call)
    predicted = predict(
        estimator, call.forwarded("predict", Frame(data.features)), data
    ).known_table()
    default = {Role.CLASSIFIER: Metric.ACCURACY, Role.REGRESSOR: Metric.REGRESSION}
    metrics = MONITORED.of(estimator) if call.name != "score" else None
    how = estimator.parameter(None, "scoring") if estimator.name == "LogisticRegressionCV" else None
    if how and constant(how) is not None:
        metrics = metrics_in(call.m, how)
    marks = NO_MARKS
    for metric in metrics or [default.get(estimator.role or Role.MODEL, Metric.OTHER)]:
        column = predicted.merged().computed(form=Form.PLAIN) if predicted else Column()
        marks |= scoring.score(call.m, f"`{call.name}`", call.site, metric, column, data.labels)
    return Unknown(marks)


def _fit_predict(estimator: Estimator, call: Call, data: Bundle) -> Value:
    fit(estimator, call, data)
    return predict(estimator, call.forwarded("predict", *call.args[:1]), data)


takes_data("fit partial_fit fit_generator fit_on_texts adapt train_on_batch")(fit)


takes_data("fit_transform")(fit_transform)


takes_data("fit_predict")(_fit_predict)


takes_data("predict predict_proba predict_log_proba decision_function predict_classes")(predict)


takes_data("predict_generator predict_on_batch score_samples inplace_predict")(predict)


takes_data("score evaluate evaluate_generator")(score)


@SPEC.method(Estimator, "staged_predict staged_predict_proba staged_decision_function")
def _staged(estimator: Estimator, call: Call) -> Value:
    call.name = call.name.removeprefix("staged_")
    return Seq([estimator.method(call)], exact=False)


SPEC.attribute(Estimator, "booster_")(lambda estimator, m: estimator)


SPEC.method(Estimator, "get_booster")(lambda estimator, call: estimator)


@SPEC.method(
    Unknown,
    "fit fit_generator fit_on_texts fit_transform fit_predict fit_resample fit_sample "
    "predict predict_proba predict_log_proba predict_classes predict_generator predict_on_batch "
    "score score_samples",
)
def _unseen_model(value: Unknown, call: Call) -> Value:
    value.become(Estimator("The model", None, {}))
    return value.method(call)


@SPEC.method(Value, "predict predict_proba")
def _returned_model(value: Value, call: Call) -> Value:
    """What an unknown call gave back for some rows was a model."""
    return Unknown().method(call)
