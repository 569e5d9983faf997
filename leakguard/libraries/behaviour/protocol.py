"""scikit-learn's protocol of fit, transform and predict, which most libraries follow."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.events import Basis, Evidence, Kind, Metric, Trait
from leakguard.flow import blending, registry, scoring, training
from leakguard.flow.containers import Dict, Seq
from leakguard.flow.estimators import Estimator, clone
from leakguard.flow.frames import Frame
from leakguard.flow.imports import Library
from leakguard.flow.joining import Either
from leakguard.flow.machine import Machine, Place
from leakguard.flow.objects import Instance
from leakguard.flow.registry import estimator_attribute, estimator_method, function
from leakguard.flow.rows import By, RowSet, Source, union
from leakguard.flow.symbols import new_symbol
from leakguard.flow.table import NO_MARKS, Column, Form, Marks, Sure, Table
from leakguard.flow.unknowns import Unknown, obscured, unknown_call
from leakguard.flow.values import NONE, Call, Const, Value, constant
from leakguard.libraries.behaviour.bundles import Bundle, bundle_of
from leakguard.libraries.roles import Role

MODELS = (Role.CLASSIFIER, Role.REGRESSOR, Role.MODEL, Role.NETWORK)
_KINDS = {
    Role.TRANSFORMER: Kind.TRANSFORMER,
    Role.IMPUTER: Kind.TRANSFORMER,
    Role.CLUSTERER: Kind.TRANSFORMER,
    Role.SELECTOR: Kind.SELECTION,
    Role.TARGET_ENCODER: Kind.TARGET_ENCODING,
    Role.CROSS_FITTED_ENCODER: Kind.TARGET_ENCODING,
    Role.OVERSAMPLER: Kind.OVERSAMPLING,
    Role.UNDERSAMPLER: Kind.UNDERSAMPLING,
}
_WEIGHTS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)
SAMPLERS = (Role.OVERSAMPLER, Role.UNDERSAMPLER)

# Estimators made of others handle the whole protocol themselves.
COMPOSITES: dict[Role | None, Callable[[Estimator, Call], Value]] = {}
# Each gives the rows that steer a fit's early stopping, and those that it only reports on.
Watcher = Callable[[Estimator, Call], tuple[list[Bundle], list[Bundle]]]
WATCHERS: list[Watcher] = []


def _construct(library: Library, role: Role, call: Call) -> Value:
    if library.name[:1].islower() and role in _KINDS:
        return _fit_and_apply(library, role, call)
    note_imbalance(call, call.kwargs)
    if role in SAMPLERS:
        text = f"{library.name} rebalances the classes"
        call.m.imbalance.append(Evidence(Basis.CODE, text, None, call.site))
    return Estimator.made_by(call, role, library.dotted.partition(".")[0])


for _role in (*MODELS, *_KINDS, Role.STATELESS, Role.PIPELINE, Role.UNION, Role.SEARCH):
    registry.ROLE_CALLS[_role] = _construct


def _stateless(library: Library, role: Role, call: Call) -> Value:
    if library.name[:1].isupper():
        return _construct(library, role, call)
    table = call.table(0, "X", "y")
    if table and library.name == "normalize" and call.constant(2, "axis") == 0:
        return _fit_and_apply(library, Role.TRANSFORMER, call)
    return Frame(table.computed().but(array=True)) if table else Unknown()


registry.ROLE_CALLS[Role.STATELESS] = _stateless


def _fit_and_apply(library: Library, role: Role, call: Call) -> Value:
    """A function that learns from its argument and changes it in one call."""
    m, table = call.m, call.table(0, "X", "a", "x")
    if table is None:
        return Unknown()
    if role is Role.SELECTOR:
        other = call.table(1, "y")
        paired = library.dotted.startswith("scipy") and other
        reads = table.identity() | other.identity() if other and paired else frozenset()
        return Unknown(m.learn(Kind.SELECTION, library.name, table.rows, m.here, reads=reads))
    fixed = library.name in ("boxcox", "yeojohnson") and call.given(1, "lmbda")
    if fixed or call.constant(None, "axis") == 1 or table.within_row or blending.predicts(table):
        return Frame(blending.blend_all(m, table.computed(), call.args[1:]))
    if library.name == "boxcox_normmax":
        return Unknown(m.learn(Kind.TRANSFORMER, library.name, table.rows, call.site))
    estimator = Estimator(library.name, role, {})
    result = estimator.method(
        call.onward("fit_resample" if role in SAMPLERS else "fit_transform", *call.args[:2])
    )
    if library.name in ("boxcox", "yeojohnson"):
        return Seq([result, Unknown(estimator.store.get("fitted marks", NO_MARKS))], fixed=True)
    return result


def note_imbalance(call: Call, settings: dict[str, Value]) -> None:
    for name in _WEIGHTS:
        value = settings.get(name, NONE)
        # A grid of candidates, or a parameter that is only handed on, may well be None.
        handed_on = isinstance(value, Seq | Either) or (
            isinstance(value, Unknown) and not value.marks and value.name.startswith("class_weight")
        )
        if constant(value) not in (None, False, 1, "None") and not handed_on:
            call.m.imbalance.append(Evidence(Basis.CODE, f"`{name}` is set", None, call.site))


@function("sklearn", "compute_class_weight compute_sample_weight")
def _class_weights(call: Call) -> Value:
    call.m.imbalance.append(Evidence(Basis.CODE, "class weights are computed", None, call.site))
    return Unknown()


@function("sklearn", "clone")
def _clone(call: Call) -> Value:
    return clone(call.arg(0, "estimator") or NONE)


@function("sklearn", "FrozenEstimator")
def _frozen(call: Call) -> Value:
    frozen = Estimator.made_by(call, None)
    frozen.store["frozen"] = Const(True)
    return frozen


def inputs(call: Call) -> Bundle | None:
    labels = call.given(1, "y", "Y", "y_train", "label")
    features = call.arg(0, "X", "x", "X_train", "raw_documents", "texts", "data", "generator", "df")
    if isinstance(features, Seq) and features.fixed and labels is None:
        features = Seq(features.items)
    return bundle_of(call.m, features, labels)


def _protocol(names: str) -> Callable[[Callable[[Estimator, Call, Bundle], Value]], None]:
    """Register methods that take data, and that composite estimators answer for themselves."""

    def register(handler: Callable[[Estimator, Call, Bundle], Value]) -> None:
        def method(estimator: Estimator, call: Call) -> Value:
            if composite := COMPOSITES.get(estimator.role):
                return composite(estimator, call)
            data = inputs(call)
            if data is None:
                return estimator if call.name == "fit" else Unknown()
            return handler(estimator, call, data)

        estimator_method(names)(method)

    return register


def _learns_nothing(estimator: Estimator) -> bool:
    constant_fill = constant(estimator.parameter(None, "strategy")) == "constant"
    given = estimator.parameter(None, "vocabulary") and estimator.name == "CountVectorizer"
    knots = estimator.parameter(None, "knots")
    return constant_fill or bool(given) or (knots is not None and not isinstance(knots, Const))


def _role_given(estimator: Estimator, data: Bundle) -> Role | None:
    by_label = constant(estimator.parameter(0, "encoding_method"), "ordered") == "ordered"
    if (estimator.package, estimator.name) == ("feature_engine", "OrdinalEncoder") and by_label:
        return Role.TARGET_ENCODER if data.labels else estimator.role
    return estimator.role


def fit(estimator: Estimator, call: Call, data: Bundle) -> Value:
    m, role = call.m, _role_given(estimator, data)
    if role in MODELS or (role is None and data.labels):
        _train(estimator, call, data)
    elif role in _KINDS and role not in SAMPLERS and not _learns_nothing(estimator):
        marks = _step(estimator, call, _KINDS[role], data.features.rows)
        if data.features.within_row or blending.predicts(data.features):
            marks = NO_MARKS
        m.put(estimator.store, "fitted marks", marks)
        m.put(estimator.store, "fitted on", data.features)
    return estimator


def _step(
    estimator: Estimator, call: Call, kind: Kind, rows: RowSet, traits: Trait = Trait.NONE
) -> Marks:
    inner = estimator.parameter(0, "estimator")
    by_trees = isinstance(inner, Estimator) and any(
        word in inner.name for word in ("Forest", "Tree", "Boost", "GB")
    )
    if kind is Kind.SELECTION and by_trees and estimator.name != "SequentialFeatureSelector":
        traits |= Trait.IMPURITY
    marks = call.m.learn(kind, estimator.name, rows, call.site, traits)
    for use in marks:
        use.step.subject = call.subject  # type: ignore[union-attr]
    return marks


def _train(estimator: Estimator, call: Call, data: Bundle) -> None:
    m, features = call.m, data.features
    note_imbalance(call, call.kwargs)
    steering, logged = [], []
    for watcher in WATCHERS:
        found = watcher(estimator, call)
        steering += found[0]
        logged += found[1]
    data = m.memory.pop("fitted part", data)
    features = data.features
    if estimator.role is Role.NETWORK or call.name == "partial_fit":
        features = features.but(rows=_ever_trained_on(m, estimator, features.rows))
    base = _prefitted(estimator)
    if base is not None:
        scores = base.method(call.onward("predict_proba", Frame(features))).known_table()
        features = scores or features
    watched = tuple(bundle.features.rows for bundle in steering)
    event = training.train(
        m, estimator.name, call.site, features, data.labels, estimator.settings(), watched
    )
    m.put(estimator.store, "fitted train", event)
    m.put(estimator.store, "checkpoints", NO_MARKS)
    if estimator.role is Role.NETWORK:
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
        estimator.name.endswith("CV") and base is None
    ):
        unseen = training.predict(m, event, call.site, Table.of(Source(opaque=True)), Form.PLAIN)
        scoring.score(
            m, estimator.name, call.site, Metric.LOSS, unseen.merged(), None, internal=True
        )


def _prefitted(estimator: Estimator) -> Value | None:
    """The fitted model that a calibrator builds on without refitting it."""
    inner = estimator.parameter(0, "estimator", "base_estimator")
    if isinstance(inner, Estimator) and "frozen" in inner.store:
        return inner.parameter(0, "estimator")
    return inner if constant(estimator.parameter(None, "cv")) == "prefit" else None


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


def transform(estimator: Estimator, call: Call, data: Bundle, marks: Marks | None = None) -> Value:
    m, table = call.m, data.features
    if estimator.name == "FunctionTransformer" and (given := estimator.parameter(0, "func")):
        return given.invoke(call.onward("", Frame(table)))
    if marks is None:
        marks = learned(estimator, m)
        if (
            estimator.role is Role.CROSS_FITTED_ENCODER
            and data.labels
            and estimator.package != "sklearn"
        ):
            marks = NO_MARKS
    if estimator.role is None:
        return Frame(obscured(table, table.all_marks()).but(rows=table.rows))
    if estimator.role is Role.IMPUTER:
        marks |= m.learn(Kind.FILL, estimator.name, table.rows, call.site)
    if (
        constant(estimator.parameter(None, "add_indicator")) is True
        or "MissingIndicator" in estimator.name
    ):
        marks |= m.learn(Kind.GAP_INDICATOR, estimator.name, table.rows, call.site)
    choice = estimator.settings()
    result = table.computed(m.applied(marks, table.rows))
    if estimator.role is Role.CLUSTERER and call.name != "transform":
        result = result.collapsed()
    elif estimator.role in (Role.SELECTOR, *MODELS):
        result = result.unsure()
    elif estimator.role is Role.STATELESS or estimator.name.endswith("Vectorizer"):
        result = result.unsure(Sure.NAMED)
    if estimator.role in (Role.TARGET_ENCODER, Role.CROSS_FITTED_ENCODER):
        result = result.map(lambda column: column._replace(bases=frozenset({new_symbol()})))
    source = call.arg(0, "X")
    original = source and source.known_table()
    result.within_row = bool(original and original.within_row)
    result.array = (
        estimator.package not in ("category_encoders", "feature_engine")
        and "pandas" not in estimator.store
    )
    return Frame(result).marked(choice)


def learned(estimator: Estimator, m: Machine) -> Marks:
    """The mark of what the last fit learned. A model's is its ranking of the features."""
    inner = estimator.parameter(0, "estimator")
    if (
        "fitted marks" not in estimator.store
        and estimator.role is Role.SELECTOR
        and isinstance(inner, Estimator)
    ):
        return learned(inner, m)
    if (
        (train := estimator.train)
        and isinstance(train.rows, RowSet)
        and isinstance(train.site, Place)
    ):
        trees = any(
            word in estimator.name for word in ("Forest", "Tree", "Boost", "GB", "boost", "gb")
        )
        traits = Trait.IMPURITY if trees else Trait.NONE
        return m.learn(Kind.SELECTION, estimator.name, train.rows, train.site, traits)
    marks: Marks = estimator.store.get("fitted marks", NO_MARKS)
    return marks


def fit_transform(estimator: Estimator, call: Call, data: Bundle) -> Value:
    if estimator.role in SAMPLERS:
        return resample(estimator, call, data)
    if estimator.role is None:
        return transform(estimator, call, data)
    fit(estimator, call, data)
    if estimator.role is Role.CROSS_FITTED_ENCODER:
        marks = _step(estimator, call, Kind.TARGET_ENCODING, data.features.rows, Trait.CROSS_FITTED)
        return transform(estimator, call, data, marks)
    return transform(estimator, call, data)


def resample(estimator: Estimator, call: Call, data: Bundle) -> Value:
    if estimator.role not in SAMPLERS or estimator.role is None:
        return unknown_call(call)
    rows = data.features.rows
    marks = call.m.applied(_step(estimator, call, _KINDS[estimator.role], rows), rows)
    tables = (data.features, data.labels or data.features)
    return Seq(
        (Frame(table.but(marks=table.marks | marks, parts=())) for table in tables), fixed=True
    )


def predict(estimator: Estimator, call: Call, data: Bundle) -> Value:
    m = call.m
    if estimator.role is Role.CLUSTERER:
        return transform(estimator, call, data)
    if "frozen" in estimator.store and (inner := estimator.parameter(0, "estimator")):
        return inner.method(call)
    classes = call.name == "predict_classes" or (
        call.name == "predict" and estimator.role is Role.CLASSIFIER
    )
    if call.kwargs.keys() & {"prediction_type", "output_margin", "raw_score"}:
        classes = False
    scores = call.name != "predict" or estimator.role in (Role.NETWORK, Role.MODEL)
    form = Form.CLASSES if classes else Form.SCORES if scores else Form.PLAIN
    source = call.arg(0, "X")
    original = source and source.known_table()
    within_row = bool(original and original.within_row)
    if estimator.train is None:
        name = new_symbol()
        column = Column(bases=frozenset({name}), form=form)
        return Frame(data.features.only(name, column).but(array=True, within_row=within_row))
    settings = estimator.marks | estimator.store.get("checkpoints", NO_MARKS)
    predicted = training.predict(m, estimator.train, call.site, data.features, form, settings)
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


_protocol("fit partial_fit fit_generator fit_on_texts adapt train_on_batch")(fit)
_protocol("transform texts_to_sequences texts_to_matrix")(transform)
_protocol("fit_transform")(fit_transform)
_protocol("fit_resample fit_sample")(resample)
_protocol("fit_predict")(_fit_predict)
_protocol("predict predict_proba predict_log_proba decision_function predict_classes")(predict)
_protocol("predict_generator predict_on_batch score_samples inplace_predict")(predict)
_protocol("score evaluate evaluate_generator")(score)


@estimator_method("inverse_transform")
def _inverse_transform(estimator: Estimator, call: Call) -> Value:
    table = call.table(0, "X", "y")
    return Frame(table) if table else Unknown()


@estimator_method("staged_predict staged_predict_proba staged_decision_function")
def _staged(estimator: Estimator, call: Call) -> Value:
    call.name = call.name.removeprefix("staged_")
    return Seq([estimator.method(call)], exact=False)


@estimator_method("set_params")
def _set_params(estimator: Estimator, call: Call) -> Value:
    note_imbalance(call, call.kwargs)
    for name, value in call.kwargs.items():
        call.m.put(estimator.store, name, value)
    return estimator


@estimator_method(
    "set_output set_fit_request set_score_request to cuda cpu train eval double float"
)
def _same(estimator: Estimator, call: Call) -> Value:
    if call.name == "set_output":
        estimator.store["pandas"] = Const(True)
    return estimator


@estimator_method("get_params get_xgb_params")
def _get_params(estimator: Estimator, call: Call) -> Value:
    named = [(key, value) for key, value in estimator.parameters().items() if not key.isdigit()]
    return Dict(named, exact=False).marked(estimator.marks)


@estimator_attribute(
    "feature_importances_ coef_ support_ ranking_ scores_ pvalues_ mean_ scale_ var_ statistics_ "
    "center_ data_min_ data_max_ components_ cluster_centers_ k_feature_names_ k_feature_idx_ idf_"
)
def _learned_attribute(estimator: Estimator, m: Machine) -> Value:
    inner = estimator.store.get("fitted best")
    return Unknown(learned(inner if isinstance(inner, Estimator) else estimator, m))


@estimator_method("get_support feature_importance get_feature_importance get_score get_fscore")
def _learned_method(estimator: Estimator, call: Call) -> Value:
    return _learned_attribute(estimator, call.m)


@estimator_method("get_feature_names_out get_feature_names")
def _feature_names(estimator: Estimator, call: Call) -> Value:
    return Unknown(learned(estimator, call.m) if estimator.role is Role.SELECTOR else NO_MARKS)


@estimator_attribute("labels_ embedding_")
def _own_output(estimator: Estimator, m: Machine) -> Value:
    table = estimator.store.get("fitted on")
    return (
        Frame(table.collapsed().computed(m.applied(learned(estimator, m), table.rows)))
        if table
        else Unknown()
    )


estimator_attribute("booster_")(lambda estimator, m: estimator)
estimator_method("get_booster")(lambda estimator, call: estimator)


@function("sklearn", "permutation_importance")
def _permutation_importance(call: Call) -> Value:
    model, table = call.arg(0, "estimator"), call.table(1, "X")
    if table is None:
        return Unknown()
    train = model.train if isinstance(model, Estimator) else None
    traits = Trait.NONE if train and train.rows.overlaps(table.rows) else Trait.BY_SCORE
    return Unknown(
        call.m.learn(Kind.SELECTION, "permutation importance", table.rows, call.site, traits)
    )


@function("gensim", "Word2Vec FastText Doc2Vec")
def _embedding(call: Call) -> Value:
    table = call.table(0, "sentences", "documents")
    return (
        Unknown(call.m.learn(Kind.TRANSFORMER, call.name, table.rows, call.site))
        if table
        else Unknown()
    )


def _inherited(instance: Instance, call: Call) -> Value | None:
    """What a user's class gets from a mixin, or from the estimator that it extends."""
    m, name = call.m, call.name
    if name == "fit_transform" and instance.has("transform"):
        if instance.has("fit"):
            instance.method(call.onward("fit", *call.args, **call.kwargs))
        return instance.method(call.onward("transform", call.arg(0, "X") or NONE))
    if name == "set_params":
        for key, value in call.kwargs.items():
            instance.set_attribute(m, key, value)
        return instance
    if name == "set_output":
        return instance
    bases = [base for base in instance.cls.foreign if isinstance(base, Library)]
    if name == "score" and instance.has("predict") and len(call.args) == 2:
        predicted = instance.method(call.onward("predict", call.args[0]))
        classifies = any("Classifier" in base.name for base in bases)
        metric = Metric.ACCURACY if classifies else Metric.OTHER
        return Unknown(scoring.metric_call(call.onward("`score`", call.args[1], predicted), metric))
    for base in bases:
        if role := base.role(m):
            own = instance.attributes.setdefault("\0base", Estimator(instance.cls.name, role, {}))
            result = own.marked(instance.marks).method(call) if name != "__init__" else NONE
            return (
                instance if isinstance(result, Estimator) and result.store is own.store else result
            )
    return NONE if name == "__init__" else None


registry.INHERITED.append(_inherited)
