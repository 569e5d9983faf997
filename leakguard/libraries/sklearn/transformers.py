"""Transformers, selectors, encoders and samplers: what they learn, and where it goes."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import LEARNED, Estimator
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.rows import RowSet, union
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Certainty, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown, through_unknown
from leakguard.interpreter.domain.values import UNSET, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import elementwise
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries import descriptions
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.bundles import Bundle
from leakguard.libraries.sklearn.protocol import (
    SAMPLERS,
    Frozen,
    construct,
    fit_and_apply,
    takes_data,
)
from leakguard.libraries.sklearn.state import BEST_MODEL, FITTED_ON
from leakguard.model.events import Kind, Trait, Use
from leakguard.model.role_events import STEP_KINDS
from leakguard.model.roles import Role

# By package and class, what a transformer does to a table besides computing on each column.
RESHAPERS: dict[tuple[str, str], Callable[[Estimator, Call, Table], Table]] = {}
_DETECTORS = "EllipticEnvelope IsolationForest LocalOutlierFactor OneClassSVM SGDOneClassSVM"


@SPEC.role_function(Role.STATELESS)
def _stateless(library: Library, role: Role, call: Call) -> Value:
    if library.name[:1].isupper():
        return construct(library, role, call)
    table = call.table(0, "X", "y")
    if table and library.name == "normalize" and call.constant(2, "axis") == 0:
        return fit_and_apply(library, Role.TRANSFORMER, call)
    return Frame(table.computed().replace(array=True)) if table else Unknown()


def _learns_nothing(estimator: Estimator) -> bool:
    constant_fill = constant(estimator.parameter(None, "strategy")) == "constant"
    counts = estimator.name == "CountVectorizer" or (
        constant(estimator.parameter(None, "use_idf")) is False
    )
    given = counts and constant(estimator.parameter(None, "vocabulary")) is not None
    knots = estimator.parameter(None, "knots")
    return constant_fill or given or (knots is not None and not isinstance(knots, Const))


def role_given(estimator: Estimator, data: Bundle) -> Role | None:
    """Its role with the parameters that it has."""
    for spec in descriptions():
        if estimator.package in spec.packages and estimator.name in spec.variants:
            role, wanted = spec.variants[estimator.name]
            absent = UNSET if estimator.has_unknown_arguments else None
            if all(
                constant(estimator.parameter(None, name), absent) in values
                for name, values in wanted.items()
            ) and (data.labels or role is not Role.TARGET_ENCODER):
                return role
    return estimator.role


def fit_step(estimator: Estimator, call: Call, table: Table, kind: Kind) -> None:
    prefit = constant(estimator.parameter(None, "prefit")) is True
    if estimator.name == "SelectFromModel" and (
        prefit or isinstance(estimator.parameter(0, "estimator"), Frozen)
    ):
        return  # it goes by what its model has learned already
    harmless = _learns_nothing(estimator) or table.row_scope or elementwise.predicts(table)
    marks = frozenset() if harmless else step_of(estimator, call, kind, table.rows)
    for use in marks if kind is Kind.TRANSFORMER else ():
        use.step.reads = table.identity()
    LEARNED.put(call.m, estimator, marks)
    FITTED_ON.put(call.m, estimator, table)


def step_of(
    estimator: Estimator, call: Call, kind: Kind, rows: RowSet, traits: Trait = Trait.NONE
) -> frozenset[Use]:
    inner = estimator.parameter(0, "estimator")
    by_trees = isinstance(inner, Estimator) and any(
        word in inner.name for word in ("Forest", "Tree", "Boost", "GB")
    )
    if kind is Kind.SELECTION and by_trees and estimator.name != "SequentialFeatureSelector":
        traits |= Trait.IMPURITY
    marks = call.m.learn(kind, estimator.name, rows, call.site, traits)
    for use in marks:
        use.step.subject, use.step.guess = call.subject, estimator.guess
    return marks


def transform(estimator: Estimator, call: Call, data: Bundle, marks: Marks | None = None) -> Value:
    m, table = call.m, data.features
    if estimator.name == "FunctionTransformer" and (given := estimator.parameter(0, "func")):
        return given.invoke(call.forwarded("", Frame(table)))
    if marks is None:
        marks = learned(estimator, m)
        if (
            estimator.role is Role.CROSS_FITTED_ENCODER
            and data.labels
            and estimator.package != "sklearn"
        ):
            marks = _encoded_with_labels(estimator, call, table.rows)
    if estimator.role is None:
        name = estimator.unknown_class or f"{call.subject or ''}.{call.name}"
        return Frame(through_unknown(call, table, table.all_marks(), name).replace(rows=table.rows))
    if role_given(estimator, data) is Role.IMPUTER:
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
        if call.name == "predict" and estimator.name in _DETECTORS.split():
            result = result.computed(form=Form.CLASSES)
    elif estimator.role is Role.STATELESS or estimator.name.endswith("Vectorizer"):
        result = result.uncertain(Certainty.NAMED)
    if estimator.role in (Role.TARGET_ENCODER, Role.CROSS_FITTED_ENCODER):
        result = result.map(lambda column: column._replace(bases=frozenset({new_symbol()})))
    if reshape := RESHAPERS.get((estimator.package, estimator.name)):
        result = reshape(estimator, call, result)
    source = call.arg(0, "X")
    original = source and source.table(m)
    result.row_scope = original.row_scope if original else 0
    result.dialect = ""
    result.array = (
        estimator.package not in ("category_encoders", "feature_engine")
        and "frame output" not in estimator.store
    )
    if (
        isinstance(source, Frame)
        and source.now.array
        and constant(estimator.parameter(None, "copy")) is False
    ):
        source.overwrite(m, result)
    return Frame(result).marked(choice)


def _encoded_with_labels(encoder: Estimator, call: Call, rows: RowSet) -> Marks:
    """`transform(X, y)` encodes each row with the labels of the others, fitted on or given now."""
    site = call.site
    for use in learned(encoder, call.m):
        if isinstance(use, Use) and isinstance(use.step.rows, RowSet):
            if rows.within(use.step.rows) is not False and isinstance(use.step.site, Place):
                rows, site = use.step.rows, use.step.site
            else:
                rows = union([use.step.rows, rows])
    return call.m.learn(Kind.TARGET_ENCODING, encoder.name, rows, site, Trait.CROSS_FITTED)


def learned(estimator: Estimator, m: Machine) -> Marks:
    """The mark of what the last fit learned. A model's is its ranking of the features."""
    inner = estimator.parameter(0, "estimator")
    if (
        LEARNED.of(estimator) is None
        and (estimator.role is Role.SELECTOR or isinstance(estimator, Frozen))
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
    marks: Marks = LEARNED.of(estimator) or NO_MARKS
    return marks


def resample(estimator: Estimator, call: Call, data: Bundle) -> Value:
    if estimator.role not in SAMPLERS or estimator.role is None:
        return call.unknown()
    rows = data.features.rows
    marks = call.m.applied(step_of(estimator, call, STEP_KINDS[estimator.role], rows), rows)
    tables = (data.features, data.labels or data.features)
    return Seq(
        (Frame(table.replace(marks=table.marks | marks, parts=())) for table in tables), fixed=True
    )


takes_data("transform texts_to_sequences texts_to_matrix")(transform)


takes_data("fit_resample fit_sample")(resample)


@SPEC.method(Estimator, "inverse_transform")
def _inverse_transform(estimator: Estimator, call: Call) -> Value:
    table = call.table(0, "X", "y")
    return Frame(table) if table else Unknown()


@SPEC.attribute(
    Estimator,
    "feature_importances_ coef_ support_ ranking_ scores_ pvalues_ mean_ scale_ var_ statistics_ "
    "center_ data_min_ data_max_ components_ cluster_centers_ k_feature_names_ k_feature_idx_ idf_",
)
def _learned_attribute(estimator: Estimator, m: Machine) -> Value:
    inner = BEST_MODEL.of(estimator)
    return Unknown(learned(inner if isinstance(inner, Estimator) else estimator, m))


@SPEC.method(
    Estimator, "get_support feature_importance get_feature_importance get_score get_fscore"
)
def _learned_method(estimator: Estimator, call: Call) -> Value:
    return _learned_attribute(estimator, call.m)


@SPEC.method(Estimator, "get_feature_names_out get_feature_names")
def _feature_names(estimator: Estimator, call: Call) -> Value:
    return Unknown(learned(estimator, call.m) if estimator.role is Role.SELECTOR else NO_MARKS)


@SPEC.attribute(Estimator, "labels_ embedding_")
def _own_output(estimator: Estimator, m: Machine) -> Value:
    table = FITTED_ON.of(estimator)
    return (
        Frame(table.collapsed().computed(m.applied(learned(estimator, m), table.rows)))
        if table
        else Unknown()
    )


@SPEC.function("sklearn", "permutation_importance")
def _permutation_importance(call: Call) -> Value:
    model, table = call.arg(0, "estimator"), call.table(1, "X")
    if table is None:
        return Unknown()
    train = model.train if isinstance(model, Estimator) else None
    traits = Trait.NONE if train and train.rows.overlaps(table.rows) else Trait.BY_SCORE
    return Unknown(
        call.m.learn(Kind.SELECTION, "permutation importance", table.rows, call.site, traits)
    )


@SPEC.function("gensim", "Word2Vec FastText Doc2Vec")
def _embedding(call: Call) -> Value:
    table = call.table(0, "sentences", "documents")
    return (
        Unknown(call.m.learn(Kind.TRANSFORMER, call.name, table.rows, call.site))
        if table
        else Unknown()
    )


@SPEC.function("shap", "Explainer TreeExplainer LinearExplainer")
def _explainer(call: Call) -> Value:
    model = call.arg(0, "model")
    return Unknown(learned(model, call.m) if isinstance(model, Estimator) else NO_MARKS)
