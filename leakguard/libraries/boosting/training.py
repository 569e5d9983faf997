"""XGBoost, LightGBM, CatBoost and scikit-learn's boosting: their data sets and early stopping."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    TRUE,
    UNSET,
    Call,
    Const,
    Machine,
    Value,
    constant,
    is_none,
)
from leakguard.libraries.boosting import BOOSTING_TYPE, NAMES, PATIENCE, SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.sklearn.bundles import Bundle, bundle_of
from leakguard.libraries.sklearn.metrics import metrics_in
from leakguard.libraries.sklearn.models import WATCHERS, Validation
from leakguard.libraries.sklearn.protocol import note_imbalance
from leakguard.libraries.sklearn.state import MONITORED
from leakguard.libraries.sklearn.validation import fold_scores, one_fold
from leakguard.model.roles import Role

NO_HIDDEN_STOPPING = "no setting or callback that cannot be seen stops the training early"
_LOGGING = ("lightgbm.log_evaluation", "lightgbm.record_evaluation", "lightgbm.reset_parameter")


@SPEC.function("xgboost lightgbm catboost", "DMatrix QuantileDMatrix Dataset Pool")
def _data_set(call: Call) -> Value:
    return bundle_of(call.m, call.arg(0, "data"), call.given(1, "label")) or Unknown()


@SPEC.function("xgboost lightgbm", "early_stopping EarlyStopping")
def _early_stopping(call: Call) -> Value:
    if call.constant(None, "stopping_rounds") == 0:
        return Unknown()
    return Estimator("EarlyStopping", None, {"data_name": call.arg(None, "data_name") or NONE})


def callbacks(*lists: Value | None) -> list[Estimator]:
    given = [
        item for each in lists if each for item in (each.items if isinstance(each, Seq) else [each])
    ]
    return [
        option for item in given for option in options_of(item) if isinstance(option, Estimator)
    ]


def are_unseen(listed: Value | None) -> bool:
    """Whether a list of callbacks may hold some that are not known."""
    items = listed.items if isinstance(listed, Seq) else [listed or NONE]
    return any(
        isinstance(option, Unknown) and not (option.origin and option.origin.name in _LOGGING)
        for item in items
        for option in options_of(item)
    )


def _evaluation_sets(m: Machine, value: Value) -> list[Bundle]:
    entries: Sequence[Value] = [value]
    if isinstance(value, Seq) and (
        not value.fixed or any(isinstance(item, Seq | Bundle) for item in value.items)
    ):
        entries = value.items
    found = []
    for entry in entries:
        if isinstance(entry, Seq):
            named = entry.items and isinstance(entry.items[0], Bundle)
            entry = entry.items[0] if named else Seq(entry.items, fixed=True)
        if bundle := bundle_of(m, entry):
            found.append(bundle)
    return found


def _watched(model: Estimator, call: Call) -> Validation:
    settings = model.parameters() | call.kwargs
    if validation := call.given(None, "X_val", "X_valid"):
        sets = _evaluation_sets(call.m, validation)
        asked = constant(settings.get("early_stopping"))
        guess = _taken_to_stop("early_stopping") if asked is UNSET else None
        return Validation(logged=sets) if asked is False else Validation(sets, guess=guess)
    given = call.given(None, "eval_set", "evals", "valid_sets", "eval_X")
    if given is None:
        return Validation()
    if "eval_X" in call.kwargs and isinstance(given, Seq):
        given = Seq(given.items)  # several tables, and no pair of features and labels
    sets = _evaluation_sets(call.m, given)
    if metric := settings.get("eval_metric") or settings.get("metric"):
        MONITORED.put(call.m, model, metrics_in(call.m, metric))
    stoppers = [c for c in callbacks(settings.get("callbacks")) if c.name == "EarlyStopping"]
    switches = {name: settings.get(name) or NONE for name in PATIENCE}
    if model.package == "catboost":
        switches["use_best_model"] = _on_by_default(settings.get("use_best_model"))
    elif model.package == "pytorch_tabnet":
        switches = {"patience": _on_by_default(settings.get("patience"))}
    # A value that one arm of a branch sets counts, as any arm does.
    states = [(name, it.truth()) for name, value in switches.items() for it in options_of(value)]
    surely = bool(stoppers) or any(state for _, state in states)
    unknown = [name for name, state in states if state is None]
    if any(constant(settings.get(name)) == "dart" for name in BOOSTING_TYPE):
        return Validation(logged=sets)  # LightGBM ignores early stopping when it drops trees
    if not (surely or unknown):
        hidden = model.has_unknown_arguments or are_unseen(settings.get("callbacks"))
        return Validation(logged=sets, guess=NO_HIDDEN_STOPPING if hidden else None)
    guess = None if surely else _taken_to_stop(unknown[0])
    if model.package == "lightgbm":
        return Validation(sets, guess=guess)
    place = _place_of(
        stoppers[0].parameter(None, "data_name") if stoppers else None, given, len(sets)
    )
    return Validation(
        [bundle for at, bundle in enumerate(sets) if at == place],
        [bundle for at, bundle in enumerate(sets) if at != place],
        guess=guess,
    )


def _on_by_default(value: Value | None) -> Value:
    return TRUE if value is None or is_none(value) else value


def _taken_to_stop(setting: str) -> str:
    """Such a setting is seldom passed only to be off, so the finding is made, as a warning."""
    return f"`{setting}`, whose value cannot be seen, turns early stopping on"


def _place_of(data_name: Value | None, given: Value, count: int) -> int | None:
    """Which of XGBoost's evaluation sets has this name; without one, the last decides."""
    name = constant(data_name)
    if name is None:
        return count - 1
    entries = given.items if isinstance(given, Seq) else ()
    for place, entry in enumerate(entries):
        own = constant(entry.items[-1]) if isinstance(entry, Seq) and entry.items else None
        if name == (own if isinstance(own, str) else f"validation_{place}"):
            return place
    return None


WATCHERS.append(_watched)


def _data(call: Call, package: str) -> Value | None:
    return call.given(0 if package == "catboost" else 1, "pool", "dtrain", "train_set")


def _booster(call: Call, package: str) -> Estimator:
    given = call.arg(None if package == "catboost" else 0, "params") or NONE
    parameters = (
        {str(key): value for key, value in given.store.items()} if isinstance(given, Dict) else {}
    )
    model = Estimator(NAMES[package], Role.MODEL, parameters)
    model.package = package
    model.has_unknown_arguments = not (
        is_none(given) or (isinstance(given, Dict) and given.complete)
    )
    note_imbalance(model, call, parameters)
    model.marks = given.all_marks() | (call.arg(2, "num_boost_round") or NONE).all_marks()
    return model


def _train(call: Call, package: str) -> Value:
    model = _booster(call, package)
    fit = call.forwarded("fit", _data(call, package) or NONE, **call.kwargs)
    fit.has_unknown_arguments = call.has_unknown_arguments
    if package == "xgboost" and (watched := call.given(3)):  # before release 2
        fit.kwargs["evals"] = watched
    return model.method(fit)


def _cv(call: Call, package: str) -> Value:
    data = bundle_of(call.m, _data(call, package))
    if data is None:
        return Unknown()
    folds = call.given(None, "folds") or call.given(None, "nfold", "fold_count")
    if call.constant(None, "type") == "TimeSeries" and not call.given(None, "folds"):
        folds = Estimator("CatBoost's time series folds", Role.TIME_SPLITTER, {})
    model = _booster(call, package)
    fitted, features, answers = one_fold(call, model, data.features, data.labels, folds)
    return Unknown(fold_scores(call, fitted, features, answers, Const("loss"), internal=True))


for _package in NAMES:
    SPEC.function(_package, "train")(partial(_train, package=_package))
    SPEC.function(_package, "cv")(partial(_cv, package=_package))
SPEC.function("xgboost lightgbm", "plot_importance plot_tree plot_metric")(lambda call: Unknown())


@SPEC.method(Estimator, "save_model save")
def _save(model: Estimator, call: Call) -> Value:
    call.m.files.write(
        call.m, (call.arg(0, "fname", "filepath") or Value()).text(), snapshot(model)
    )
    return NONE


@SPEC.method(Estimator, "load_model")
def _load(model: Estimator, call: Call) -> Value:
    saved = call.m.files.read(call.m, (call.arg(0, "fname") or Value()).text())
    if isinstance(saved, Estimator):
        TRAINED.put(call.m, model, saved.train)
    return model


@SPEC.function("xgboost lightgbm", "Booster")
def _saved_booster(call: Call) -> Value:
    model = Estimator("Booster", Role.MODEL, {})
    path = call.given(None, "model_file")
    return _load(model, call.forwarded("load_model", path)) if path else model
