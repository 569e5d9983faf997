"""Every experiment as one line of JSON. Lines are only ever added."""

import json
import math
import os
import uuid
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from .bagging import BaggingStudy
from .comparison import Comparison
from .features import make_features
from .metrics import MAIN_METRIC
from .settings import Settings
from .tuning import Trial

FORMAT_VERSION = 1

Parts = list[dict[str, Any]]


class ExperimentLog:
    def __init__(self, path: Path, data: str, settings: Settings) -> None:
        self.path = path
        self.shared = {
            "format_version": FORMAT_VERSION,
            "run": uuid.uuid4().hex[:12],
            "data": data,
            "settings": asdict(settings),
            "preprocessing": _parameters(make_features(settings)),
        }

    def record_tuning(self, trials: list[Trial], split: Parts, features: list[str]) -> None:
        best = math.inf
        for trial in trials:
            loss = trial.validation_loss
            verdict = "the lowest so far" if loss < best else f"no better than {best:.4f}"
            best = min(best, loss)
            self._append(
                f"boosting: {trial.stage}",
                f"Validation loss {loss:.4f}, {verdict}.",
                split=split,
                features=features,
                parameters=trial.parameters,
                metrics={"training loss": trial.training_loss, "validation loss": loss},
            )

    def record_bagging(self, study: BaggingStudy, split: Parts, features: list[str]) -> None:
        means = study.spread["mean"]
        self._append(
            "bagging: spread",
            f"One tree scores {means.iloc[0]:.3f}; {means.index[-1]} score {means.iloc[-1]:.3f}.",
            split=split,
            features=features,
            parameters={"n_estimators": means.index.tolist()},
            metrics=study.spread.to_dict("index"),
        )

    def record_comparison(self, comparison: Comparison, models: dict[str, Any]) -> None:
        ranking = comparison.mean[MAIN_METRIC]
        for name, model in models.items():
            behind = ranking[comparison.best] - ranking[name]
            verdict = "Chosen" if name == comparison.best else f"Behind by {behind:.3f}"
            self._append(
                f"validation: {name}",
                f"{verdict}, with {MAIN_METRIC} {ranking[name]:.3f}.",
                split=comparison.parts,
                features=sorted({name for fold in comparison.features for name in fold}),
                parameters={**_parameters(model), "threshold": comparison.thresholds[name]},
                metrics={
                    "mean": comparison.mean.loc[name].to_dict(),
                    "deviation": comparison.deviation.loc[name].to_dict(),
                },
            )

    def record_test(
        self,
        model: Any,
        threshold: float,
        metrics: dict[str, float],
        interval: pd.DataFrame,
        split: Parts,
        features: list[str],
    ) -> None:
        low, high = interval[MAIN_METRIC]
        self._append(
            "test",
            f"The chosen model has {MAIN_METRIC} {metrics[MAIN_METRIC]:.3f} on the test set "
            f"(95% interval {low:.3f} to {high:.3f}).",
            split=split,
            features=features,
            parameters={**_parameters(model), "threshold": threshold},
            metrics=metrics,
        )

    def record_failure(self, error: BaseException) -> None:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        self._append("failure", cause, split=[], features=[], parameters={}, metrics={})

    def _append(self, experiment: str, conclusion: str, **details: Any) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"experiment": experiment, "conclusion": conclusion, "time": now}
        line = json.dumps({**entry, **details, **self.shared}).encode() + b"\n"
        with self.path.open("a+b") as file:
            # A run that was killed in mid-line must not spoil the next entry too.
            if file.tell():
                file.seek(-1, os.SEEK_END)
                if file.read(1) != b"\n":
                    line = b"\n" + line
            file.write(line)


def _parameters(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters in values that JSON can hold, with nested steps by name."""
    parameters: dict[str, Any] = {"estimator": type(estimator).__name__}
    for name, value in estimator.get_params().items():
        if isinstance(value, float) and not math.isfinite(value):
            parameters[name] = str(value)
        elif isinstance(value, str | int | float):
            parameters[name] = value
        elif hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
            parameters[name] = type(value).__name__
    return parameters
