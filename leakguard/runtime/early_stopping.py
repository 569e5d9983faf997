"""Which evaluation sets steer a fit, in scikit-learn, XGBoost, LightGBM and CatBoost."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from leakguard.libraries.boosting import BOOSTING_TYPE, PATIENCE
from leakguard.runtime.estimators import attributes

EvaluationSet: TypeAlias = tuple[Any, Any]  # features and labels, or a library's own data set


def steering_sets(model: object, options: Mapping[str, Any]) -> list[EvaluationSet]:
    """`options` are those of the fit, with or without the prefix of a pipeline's step."""
    options = {name.rpartition("__")[2]: value for name, value in options.items()}
    own = attributes(model)
    settings = {**(own.get("kwargs") or own.get("_init_params") or {}), **own}
    settings.update((name, value) for name, value in options.items() if value is not None)
    if options.get("X_val") is not None:
        stops = settings.get("do_early_stopping_")
        return [(options["X_val"], options.get("y_val"))] if stops else []
    sets = _evaluation_sets(options)
    stoppers = [
        attributes(callback)
        for callback in (settings.get("callbacks") if sets else None) or ()
        if "EarlyStopping" in type(callback).__name__ and getattr(callback, "enabled", True)
    ]
    stops = bool(sets) and (stoppers or any((settings.get(name) or 0) > 0 for name in PATIENCE))
    packages = {cls.__module__.partition(".")[0] for cls in type(model).__mro__}
    if "catboost" in packages:  # it keeps its best iteration unless it is told not to
        stops = stops or "od_wait" in settings or settings.get("use_best_model") is not False
        sets = dict(list(sets.items())[-1:])
    elif "xgboost" in packages:
        named = stoppers[0].get("data") if stoppers else None
        sets = {named: sets[named]} if named in sets else dict(list(sets.items())[-1:])
    elif any(settings.get(name) == "dart" for name in BOOSTING_TYPE):
        stops = False  # LightGBM ignores early stopping when it drops trees
    return list(sets.values()) if stops else []


def _evaluation_sets(options: Mapping[str, Any]) -> dict[str, EvaluationSet]:
    """By the names that XGBoost gives them."""
    if evals := options.get("evals"):
        return {name: (data, None) for data, name in evals}
    given = options.get("eval_set", options.get("valid_sets"))
    if (features := options.get("eval_X")) is not None:
        pair = features, options["eval_y"]
        given = list(zip(*pair, strict=False)) if isinstance(features, tuple) else pair
    elif "valid_sets" in options and isinstance(given, tuple):
        given = list(given)
    if given is None:
        return {}
    several = isinstance(given, list) or (isinstance(given, tuple) and isinstance(given[0], tuple))
    return {
        f"validation_{place}": (*entry,)[:2] if isinstance(entry, tuple | list) else (entry, None)
        for place, entry in enumerate(given if several else [given])
    }
