"""scikit-learn's protocol, which most libraries follow: building estimators and calling them."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import LEARNED, Estimator
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.merging import Alternatives
from leakguard.interpreter.domain.rows import union
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import EVERY_PAIR
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    TRUE,
    Call,
    Const,
    Machine,
    Method,
    Value,
    constant,
)
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Instance
from leakguard.interpreter.tables import elementwise, filtering
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy.shapes import by_columns
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of
from leakguard.model.events import Kind, Train
from leakguard.model.role_events import STEP_KINDS
from leakguard.model.roles import MODELS, Role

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


def construct(library: Library, role: Role, call: Call) -> Value:
    if library.name[:1].islower() and role in STEP_KINDS:
        return fit_and_apply(library, role, call)
    estimator = Estimator.made_by(call, role, library.dotted.partition(".")[0])
    note_imbalance(estimator, call, call.kwargs)
    if role in SAMPLERS:
        estimator.rebalanced = call.m.shows_imbalance(
            f"{library.name} rebalances the classes", call.site
        )
    return estimator


SPEC.role_function(*MODELS, *STEP_KINDS, Role.PIPELINE, Role.UNION, Role.SEARCH)(construct)


def fit_and_apply(library: Library, role: Role, call: Call) -> Value:
    """A function that learns from its argument and changes it in one call."""
    m, table = call.m, call.table(0, "X", "a", "x", "array")
    if table is None:
        return Unknown()
    if role is Role.SELECTOR:
        other = call.table(1, "y")
        paired = library.dotted.startswith("scipy") and other
        reads = table.identity() | other.identity() if other and paired else frozenset()
        rows, reads = table.rows, reads if other else EVERY_PAIR
        if paired and other and (one_class := filtering.class_of(rows)):  # a test between classes
            rows, reads = union([rows, other.rows]), frozenset({str(one_class.axis)})
        return Unknown(m.learn(Kind.SELECTION, library.name, rows, m.here, reads=reads))
    powers = library.name in ("boxcox", "yeojohnson")
    fixed = call.given(1, "lmbda") if powers else call.given(None, "params")
    if fixed or by_columns(call) or table.row_scope or elementwise.predicts(table):
        return Frame(elementwise.combine(m, table.computed(), fixed or NONE))
    if library.name == "boxcox_normmax":
        return Unknown(m.learn(Kind.TRANSFORMER, library.name, table.rows, call.site))
    estimator = Estimator(library.name, role, {})
    result = estimator.method(
        call.forwarded(
            "fit_resample" if role in SAMPLERS else "fit_transform",
            *(call.args[:2] or [Frame(table)]),
        )
    )
    if powers or call.constant(None, "return_params") is True:
        return Seq([result, Unknown(LEARNED.of(estimator) or NO_MARKS)], fixed=True)
    return result


def note_imbalance(estimator: Estimator, call: Call, settings: dict[str, Value]) -> None:
    for name in _WEIGHTS:
        value = settings.get(name, NONE)
        # A grid of candidates, or a parameter that is only handed on, may well be None.
        handed_on = isinstance(value, Seq | Alternatives) or (
            isinstance(value, Unknown) and not value.marks and value.name.startswith("class_weight")
        )
        is_set = constant(value) is True or constant(value) not in (None, False, 1, "None")
        if is_set and not handed_on:
            estimator.rebalanced = call.m.shows_imbalance(f"`{name}` is set", call.site)


@SPEC.function("sklearn", "compute_class_weight compute_sample_weight")
def _class_weights(call: Call) -> Value:
    call.m.shows_imbalance("class weights are computed", call.site)
    return Unknown()


@SPEC.function("except", "NotFittedError")
def _may_be_unfitted(call: Call) -> Value:
    steps = [value for value in call.args if isinstance(value, Estimator)]
    fitted = steps and all(step.train or LEARNED.of(step) is not None for step in steps)
    return Const(not fitted)


@SPEC.function("sklearn", "clone")
def _clone(call: Call) -> Value:
    return clone(call.arg(0, "estimator") or NONE)


class Frozen(Estimator):
    """A fitted estimator that no fit and no clone changes."""

    def __init__(self, inner: Value) -> None:
        super().__init__("FrozenEstimator", None, {"estimator": inner})
        self.inner = inner

    @property
    def train(self) -> Train | None:
        return self.inner.train if isinstance(self.inner, Estimator) else None

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "estimator":
            return self.inner
        return Method(self, name) if name.startswith("fit") else self.inner.attribute(m, name)

    def method(self, call: Call) -> Value:
        if call.name == "fit":
            return self
        if call.name.startswith("fit_"):
            call = call.forwarded(call.name.removeprefix("fit_"), call.arg(0, "X") or NONE)
        return self.inner.marked(self.marks).method(call)


SPEC.function("sklearn", "FrozenEstimator")(lambda call: Frozen(call.arg(0, "estimator") or NONE))


def inputs(call: Call) -> Bundle | None:
    labels = call.given(1, "y", "Y", "y_train", "label")
    features = call.arg(0, "X", "x", "X_train", "raw_documents", "texts", "data", "generator", "df")
    if isinstance(features, Seq) and features.fixed and labels is None:
        features = Seq(features.items)
    return bundle_of(call.m, features, labels)


def takes_data(names: str) -> Callable[[Callable[[Estimator, Call, Bundle], Value]], None]:
    """Register methods that take data, and that composite estimators answer for themselves."""

    def register(handler: Callable[[Estimator, Call, Bundle], Value]) -> None:
        def method(estimator: Estimator, call: Call) -> Value:
            if composite := COMPOSITES.get(estimator.role):
                return composite(estimator, call)
            data = inputs(call)
            if data is None:
                return estimator if call.name == "fit" else Unknown()
            result = handler(estimator, call, data)
            if data.labels and call.name.startswith("fit"):
                estimator.rebalanced.update(data.labels.rows.sources)
            return result

        SPEC.method(Estimator, names)(method)

    return register


@SPEC.method(Estimator, "set_params")
def _set_params(estimator: Estimator, call: Call) -> Value:
    note_imbalance(estimator, call, call.kwargs)
    for name, value in call.kwargs.items():
        step, nested, inner = name.partition("__")
        if nested and estimator.role is Role.PIPELINE:
            estimator.item(call.m, Const(step)).method(call.forwarded(call.name, **{inner: value}))
        else:
            call.m.put(estimator.store, name, value)
    return estimator


@SPEC.method(Estimator, "set_output set_fit_request set_score_request")
def _same(estimator: Estimator, call: Call) -> Value:
    if call.name == "set_output":
        call.m.put(estimator.store, "frame output", TRUE)
    return estimator


@SPEC.method(Estimator, "get_params get_xgb_params")
def _get_params(estimator: Estimator, call: Call) -> Value:
    named = [(key, value) for key, value in estimator.parameters().items() if not key.isdigit()]
    return Dict(named, exact=False).marked(estimator.marks)


@SPEC.function("sklearn", "validate_data check_X_y")
def _validated(call: Call) -> Value:
    place = 1 if call.name == "validate_data" else 0
    features, labels = call.arg(place, "X") or NONE, call.given(place + 1, "y")
    return Seq([features, labels], fixed=True) if labels else features


SPEC.function("feature_engine category_encoders", "SklearnTransformerWrapper PolynomialWrapper")(
    lambda call: call.arg(0, "transformer", "feature_encoder") or NONE
)


def clone(value: Value, depth: int = 0) -> Value:
    """The same set-up, not fitted."""
    if depth > 8 or isinstance(value, Frozen):
        return value
    if isinstance(value, Alternatives):
        return Alternatives([clone(option, depth + 1) for option in value.options])
    if isinstance(value, Seq):
        return value.like(clone(item, depth + 1) for item in value.items)
    if isinstance(value, Estimator):
        twin = copy(value)
        twin.store = Store((k, clone(v, depth + 1)) for k, v in value.parameters().items())
        twin.made = tick()
        return twin
    if isinstance(value, Instance):
        instance = copy(value)
        instance.attributes = Store(
            (name, clone(own, depth + 1))
            for name, own in value.attributes.items()
            if not name.endswith("_")
        )
        return instance
    if isinstance(value, Unknown):
        return Estimator("The model", None, {}).marked(value.marks)
    return value
