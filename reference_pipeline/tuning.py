"""Gradient boosting, tuned in stages. Each stage stops early on customers it was not fit on."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import log_loss

from .settings import Settings

START = {
    "learning_rate": 0.1,
    "max_depth": 5,
    "subsample": 1.0,
    "max_features": 1.0,
    "min_samples_leaf": 5,
}
MOST_TREES = 3000
PATIENCE = 3  # checks without a better validation loss
OVERFIT = 0.85  # a training loss under this share of the validation loss counts as low


@dataclass(frozen=True)
class Trial:
    stage: str
    parameters: dict[str, Any]  # with the number of trees that early stopping chose
    training_loss: float
    validation_loss: float
    curve: pd.DataFrame  # both losses, by number of trees


def tune_boosting(
    X_fit: pd.DataFrame,
    y_fit: pd.Series,
    X_stop: pd.DataFrame,
    y_stop: pd.Series,
    settings: Settings,
) -> list[Trial]:
    """Every trial, those that did not help included. The last has the parameters to use."""

    def attempt(stage: str, parameters: dict[str, Any]) -> Trial:
        model = GradientBoostingClassifier(**parameters, random_state=settings.seed)
        curve = grow_until_no_better(model, X_fit, y_fit, X_stop, y_stop)
        lowest = int(curve["validation"].argmin())
        training_loss, validation_loss = curve.iloc[lowest]
        chosen = {**parameters, "n_estimators": int(curve.index[lowest])}
        return Trial(stage, chosen, training_loss, validation_loss, curve)

    trials = [attempt("start", START)]
    for _ in range(settings.effort.tuning_rounds - 1):
        trials.append(attempt(*next_stage(trials[-1])))
    best = min(trials, key=lambda trial: trial.validation_loss)
    rate = settings.effort.final_learning_rate
    return [*trials, attempt("finish", {**best.parameters, "learning_rate": rate})]


def next_stage(trial: Trial) -> tuple[str, dict[str, Any]]:
    """Tighten a model that fits only its training rows; deepen one that fits neither side."""
    parameters = dict(trial.parameters)
    if trial.training_loss < OVERFIT * trial.validation_loss:
        parameters["subsample"] = round(parameters["subsample"] * 0.75, 2)
        parameters["max_features"] = round(parameters["max_features"] * 0.6, 2)
        parameters["min_samples_leaf"] *= 3
        return "tighten", parameters
    parameters["max_depth"] += 1
    return "deepen", parameters


def grow_until_no_better(
    model: GradientBoostingClassifier,
    X_fit: pd.DataFrame,
    y_fit: pd.Series,
    X_stop: pd.DataFrame,
    y_stop: pd.Series,
) -> pd.DataFrame:
    """Add trees while the validation loss falls, and return the losses along the way.

    The model's own `n_iter_no_change` would draw its validation rows at random, and so stop on
    customers that it is being fit on.
    """
    step = max(1, round(0.5 / model.learning_rate))
    training, validation = {}, {}
    for trees in range(step, MOST_TREES + 1, step):
        model.set_params(n_estimators=trees, warm_start=True).fit(X_fit, y_fit)
        training[trees] = log_loss(y_fit, model.predict_proba(X_fit))
        validation[trees] = log_loss(y_stop, model.predict_proba(X_stop))
        if trees - min(validation, key=validation.__getitem__) >= PATIENCE * step:
            break
    return pd.DataFrame({"training": training, "validation": validation})
