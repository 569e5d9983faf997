"""Inspect live estimators.

Only attributes are read, because XGBoost's `get_params` draws from the model's random state.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from leakguard.libraries import role_of
from leakguard.model.events import Kind, Metric, Trait
from leakguard.model.role_events import METRICS, STEP_KINDS
from leakguard.model.roles import MODELS, Role
from leakguard.runtime import sklearn_internals
from leakguard.runtime.fingerprints.hashing import Fingerprints, library_of

_NO_SETTING = re.compile("^_|_$|^(warm_start|verbose|n_jobs)$")
# A model with `transform`, such as LDA, projects with the labels. Samplers transform nothing.
_TRANSFORM_KINDS: dict[Role, Kind | None] = {
    **STEP_KINDS,
    Role.CLASSIFIER: Kind.SELECTION,
    Role.REGRESSOR: Kind.SELECTION,
    Role.OVERSAMPLER: None,
    Role.UNDERSAMPLER: None,
}
_TRAITS = {
    Role.TARGET_ENCODER: Trait.GROUPED,
    Role.CROSS_FITTED_ENCODER: Trait.GROUPED | Trait.CROSS_FITTED,
}


class EstimatorRoles:
    def __init__(self, described: Mapping[str, str]) -> None:
        self._described = {name.rpartition(".")[2]: Role(role) for name, role in described.items()}

    def of(self, thing: object) -> Role | None:
        """The role of an object's class, or of its nearest described ancestor."""
        for cls in type(thing).__mro__:
            if role := self._described.get(cls.__name__) or role_of(_dotted(cls)):
                return role
        return None

    def is_search(self, estimator: object) -> bool:
        return self.of(estimator) is Role.SEARCH or sklearn_internals.is_search_class(
            type(estimator)
        )

    def final(self, estimator: Any) -> Any:
        """The final estimator inside pipelines and searches."""
        if self.is_search(estimator):
            return self.final(estimator.estimator)
        if self.of(estimator) is Role.PIPELINE:
            return self.final(estimator.steps[-1][1])
        return estimator

    def name(self, estimator: object) -> str:
        return type(self.final(estimator)).__name__

    def is_classifier(self, estimator: object) -> bool:
        final = self.final(estimator)
        return self.of(final) is Role.CLASSIFIER or (
            _inherits(final, "ClassifierMixin") or "classes_" in attributes(final)
        )

    def is_model(self, estimator: object) -> bool:
        final = self.final(estimator)
        role = self.of(final)
        unsupervised = _inherits(final, "ClusterMixin", "OutlierMixin", "DensityMixin")
        return role in MODELS if role else hasattr(type(final), "predict") and not unsupervised

    def leaves(self, estimator: Any) -> Iterator[Any]:
        """The estimators inside pipelines, unions and column transformers."""
        state = attributes(estimator)
        keys = ("transformers_", "transformers", "steps", "transformer_list")
        if self.is_search(estimator):
            yield from self.leaves(state.get("best_estimator_", estimator.estimator))
        elif self.of(estimator) in (Role.PIPELINE, Role.UNION) and any(k in state for k in keys):
            for entry in next(state[key] for key in keys if key in state):
                yield from self.leaves(entry[1])
        elif estimator is not None and not isinstance(estimator, str):
            yield estimator

    def columns_taken(self, estimator: Any, fingerprints: Fingerprints) -> list[int]:
        """The columns that get past a pipeline's first step; none if that cannot be told."""
        everything = list(range(len(fingerprints.bits)))
        if self.is_search(estimator):
            return self.columns_taken(estimator.estimator, fingerprints)
        if self.of(estimator) is Role.PIPELINE and len(estimator.steps) > 1:
            first = estimator.steps[0][1]
            if self.of(first) is Role.PIPELINE:
                return self.columns_taken(first, fingerprints)
            if "transformers" in attributes(first):
                return _listed_columns(first, fingerprints)
            if fingerprints.names and (self.of(first) is None or "func" in attributes(first)):
                return _columns_reaching(self.final(estimator), fingerprints)
        return everything

    def learns(self, estimator: object) -> tuple[Kind, Trait] | None:
        """The kind of step that a fitted transformer is. Without a role, its attributes decide."""
        role = self.of(estimator)
        if role is Role.IMPUTER and attributes(estimator).get("strategy") == "constant":
            return None
        if role:
            kind = _TRANSFORM_KINDS.get(role)
            return (kind, _TRAITS.get(role, Trait.NONE)) if kind else None
        parameters = getattr(getattr(type(estimator).__init__, "__code__", None), "co_varnames", ())
        learned = (value for key, value in attributes(estimator).items() if key not in parameters)
        return (Kind.TRANSFORMER, Trait.NONE) if any(map(self._is_statistic, learned)) else None

    def _is_statistic(self, value: Any) -> bool:
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple):
            return any(map(self._is_statistic, value[:100]))
        if library_of(value):
            return "float" in str(getattr(value, "dtypes", getattr(value, "dtype", ""))).lower()
        if hasattr(type(value), "fit"):
            return any(map(self.learns, self.leaves(value)))
        return isinstance(value, float)

    def metrics(self, estimator: object, scoring: Any) -> list[tuple[str, Metric]]:
        """The measures behind a `scoring` argument; None stands for the estimator's own `score`."""
        if scoring is None:
            if self.is_search(estimator) and (own := attributes(estimator).get("scoring")):
                return self.metrics(estimator, own)
            owner = next(
                (c for c in type(self.final(estimator)).__mro__ if "score" in vars(c)), None
            )
            known = {"ClassifierMixin": Metric.ACCURACY, "RegressorMixin": Metric.REGRESSION}
            built_in = owner and owner.__module__.startswith(("sklearn.", "catboost."))
            if built_in and self.is_classifier(estimator):
                return [("score", Metric.ACCURACY)]
            return [("score", known.get(getattr(owner, "__name__", ""), Metric.OTHER))]
        if isinstance(scoring, str):
            from sklearn.metrics import get_scorer

            return self.metrics(estimator, get_scorer(scoring))
        several = sklearn_internals.scorers_in(scoring)
        if isinstance(several, dict | list | tuple | set):
            parts = several.values() if isinstance(several, dict) else several
            return [metric for part in parts for metric in self.metrics(estimator, part)]
        if function := sklearn_internals.metric_function(scoring):
            name = getattr(function, "__name__", "the scorer")
            return [(name, metric_of(getattr(function, "__module__", None) or "", name))]
        if sklearn_internals.calls_own_score(scoring):
            return self.metrics(estimator, None)
        return [("the scorer", Metric.OTHER)]


def _listed_columns(transformer: Any, fingerprints: Fingerprints) -> list[int]:
    state = attributes(transformer)
    keys = [
        {position, *(fingerprints.names[column : column + 1] if fingerprints.names else ())}
        for column, position in enumerate(fingerprints.positions.tolist())
    ]
    taken: set[Any] = set()
    dropped: set[Any] = set()
    for _, member, listed in state.get("transformers_", state["transformers"]):
        if callable(listed) or isinstance(listed, slice):
            listed = fingerprints.positions.tolist()
        (dropped if member == "drop" else taken).update(np.atleast_1d(listed).tolist())
    rest = state["remainder"] != "drop"
    return [c for c, key in enumerate(keys) if key & taken or (rest and not key & dropped)]


def _columns_reaching(model: object, fingerprints: Fingerprints) -> list[int]:
    """A custom step may drop any column, so ask the fitted model which ones it received."""
    state = attributes(model)
    if state.get("n_features_in_", 0) >= fingerprints.width and "feature_names_in_" not in state:
        return list(range(len(fingerprints.bits)))
    names = set(state.get("feature_names_in_", ()))
    return [column for column, name in enumerate(fingerprints.names or ()) if name in names]


def metric_of(module: str, name: str) -> Metric:
    role = role_of(f"{module}.{name}")
    return METRICS.get(role, Metric.OTHER) if role else Metric.OTHER


def attributes(thing: object) -> Mapping[str, Any]:
    return getattr(thing, "__dict__", {})


def settings_of(value: Any, around: tuple[int, ...] = ()) -> str:
    """Text that is equal for estimators that were built alike."""
    if isinstance(value, bool | str | None):
        return str(value)
    if isinstance(value, int | float | np.integer | np.floating):
        return repr(float(value))
    if id(value) in around:
        return "..."
    if hasattr(type(value), "fit") or hasattr(type(value), "predict"):
        state = attributes(value).get("_init_params", attributes(value))  # the former is CatBoost's
        parts = [item for item in state.items() if not _NO_SETTING.search(item[0])]
    elif isinstance(value, dict | list | tuple):
        items: Iterable[Any] = value.items() if isinstance(value, dict) else enumerate(value)
        parts = list(islice(items, 50))
    else:
        return str(getattr(value, "__name__", type(value).__name__))
    inside = sorted(f"{key}={settings_of(part, (*around, id(value)))}" for key, part in parts)
    return f"{type(value).__name__}({', '.join(inside)})"


def state_of(estimator: object) -> int:
    """A hash of parameters and learned values, by which a copy or a pickle is recognised."""
    state = sorted(attributes(estimator).items())
    arrays = [
        array.flat[:16].tobytes()
        for _, value in state
        for array in (value[:2] if isinstance(value, list) else [value])
        if isinstance(array, np.ndarray) and array.dtype.kind in "fiu"
    ]
    numbers = [value for _, value in state if isinstance(value, int | float) and value == value]
    return hash((settings_of(estimator), *arrays, *numbers))


def continues_training(estimator: object, method: str) -> bool:
    """Whether this fit keeps what the last one learned."""
    state = attributes(estimator)
    grows = any(name in state for name in ("estimators_", "coefs_", "n_trees_per_iteration_"))
    return method == "partial_fit" or (state.get("warm_start") is True and grows)


def prefitted_members(estimator: Any) -> list[Any]:
    """The fitted models that a calibrator or a stack takes as they are."""
    if not _inherits(
        estimator, "CalibratedClassifierCV", "StackingClassifier", "StackingRegressor"
    ):
        return []
    state = attributes(estimator)
    members = [entry[1] for entry in state.get("estimators", ())] or [state.get("estimator")]
    if isinstance(state.get("cv"), str):
        return members
    return [member.estimator for member in members if is_frozen(member)]


def is_target_encoder(estimator: object) -> bool:
    return _inherits(estimator, "TargetEncoder")


def is_frozen(estimator: object) -> bool:
    return _inherits(estimator, "FrozenEstimator")


def _inherits(thing: object, *names: str) -> bool:
    return any(cls.__name__ in names for cls in type(thing).__mro__)


def _dotted(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"
