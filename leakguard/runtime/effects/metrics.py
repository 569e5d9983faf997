"""The program's own metric, and how a model's output became the metric's argument."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from leakguard.runtime import sklearn_internals
from leakguard.runtime.effects.limits import Unmeasurable
from leakguard.runtime.fingerprints.hashing import Array

_NAMES = {"roc_auc": "ROC AUC", "f1": "F1", "r2": "R2", "fbeta": "F-beta"}
# A report or a curve is summed up by the figure that it is usually read for.
_SUMMARIES: dict[str, tuple[str, dict[str, Any]]] = {
    "classification_report": ("f1_score", {"average": "macro"}),
    "confusion_matrix": ("accuracy_score", {}),
    "roc_curve": ("roc_auc_score", {}),
    "precision_recall_curve": ("average_precision_score", {}),
}
# What programs do to a prediction, and its inverse, which gives the label that the model knows.
_FINISHES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "": (np.asarray, np.asarray),
    "argmax": (lambda scores: scores.argmax(axis=1), np.asarray),
    "expm1": (np.expm1, np.log1p),
    "exp": (np.exp, np.log),
    "round": (np.rint, np.asarray),
    "clip": (lambda values: np.maximum(values, 0), np.asarray),
}


class Measure(NamedTuple):
    function: Callable[..., Any]
    options: Mapping[str, Any]
    sign: int = 1
    swapped: bool = False  # the program passes the output first

    def __call__(self, truth: Array, output: Array) -> float:
        arguments = (output, truth) if self.swapped else (truth, output)
        return self.sign * float(self.function(*arguments, **self.options))

    @property
    def name(self) -> str:
        name = getattr(self.function, "__name__", "the metric").removesuffix("_score")
        words = _NAMES.get(name, name.replace("_", " "))
        if (average := self.options.get("average")) not in (None, "binary"):
            words = f"{average} {words}"
        return words if self.sign > 0 else f"negative {words}"

    @property
    def is_error(self) -> bool:
        name = getattr(self.function, "__name__", "")
        return self.sign < 0 or name.endswith(("_error", "_loss", "_deviance"))

    @property
    def better(self) -> int:
        """1 if a higher value is better, else -1."""
        return -1 if self.is_error and self.sign > 0 else 1


class Response(NamedTuple):
    methods: tuple[str, ...]  # the first that the model has
    column: int | None = None
    finish: str = ""
    threshold: float | None = None
    binary: bool = False  # of two columns only the second is meant, as scorers have it

    def of(self, model: Any, features: Any) -> Array:
        method = next((name for name in self.methods if hasattr(model, name)), None)
        if method is None:
            raise Unmeasurable(f"the model has no `{self.methods[0]}`")
        return self.read(getattr(model, method)(features))

    def read(self, output: Any) -> Array:
        values = squeezed(output)
        if self.column is not None:
            values = values[:, self.column]
        elif self.binary and values.shape[1:] == (2,):
            values = values[:, 1]
        if self.threshold is not None:
            return (values >= self.threshold).astype(int)
        return np.asarray(_FINISHES[self.finish][0](values))

    def labels_behind(self, truth: Array) -> Array:
        return np.asarray(_FINISHES[self.finish][1](truth))

    def truth_of(self, labels: Array) -> Array:
        return _FINISHES[self.finish][0](labels) if self.finish.startswith("exp") else labels


SCORES = Response(("predict_proba", "decision_function"), binary=True)


def squeezed(output: Any) -> Array:
    values = np.asarray(output)
    return values[:, 0] if values.shape[1:] == (1,) else values


def of_function(function: Any, options: Mapping[str, Any], result: Any) -> Measure:
    if options.get("sample_weight") is not None:
        raise Unmeasurable("the metric has a weight for each row")
    if isinstance(result, float | np.floating):
        return Measure(function, options)
    if function.__name__ not in _SUMMARIES:
        raise Unmeasurable(f"`{function.__name__}` gives no single number")
    from sklearn import metrics

    name, fixed = _SUMMARIES[function.__name__]
    return Measure(getattr(metrics, name), fixed)


def of_scoring(scoring: Any, classifier: bool) -> tuple[Measure, Response]:
    """None stands for a model's own `score`. The first replay shows if that was read rightly."""
    from sklearn import metrics

    if scoring is None:
        scoring = "accuracy" if classifier else "r2"
    scorer = metrics.get_scorer(scoring)
    if not (function := sklearn_internals.metric_function(scorer)):
        raise Unmeasurable("the scorer is a function of the model, whose metric cannot be seen")
    methods, options, sign = sklearn_internals.scorer_settings(scorer)
    return Measure(function, options, sign), Response(methods, binary=True)


def response_behind(method: str, output: Any, given: Array) -> Response | None:
    """How the program made `given` of what the model's `method` returned."""
    for response in _guesses(method, squeezed(output), given):
        values = response.read(output)
        if values.shape == given.shape and (
            np.allclose(values, given, 1e-6, 1e-9)
            if values.dtype.kind == "f" and given.dtype.kind in "fiub"
            else np.array_equal(values, given)
        ):
            return response
    return None


def _guesses(method: str, output: Array, given: Array) -> Iterator[Response]:
    plain = Response((method,))
    yield plain
    if output.dtype.kind != "f" or given.dtype.kind not in "fiub" or given.ndim != 1:
        return
    if output.ndim == 2:
        yield from (plain._replace(column=at) for at in reversed(range(output.shape[1])))
        plain = plain._replace(column=-1)
    scores, flagged = plain.read(output), given == 1
    if flagged.any() and not flagged.all():
        yield plain._replace(threshold=_roundest(scores[~flagged].max(), scores[flagged].min()))
    finishes = ["argmax"] if output.ndim == 2 else ["expm1", "exp", "round", "clip"]
    yield from (Response((method,), finish=finish) for finish in finishes)


def _roundest(below: float, above: float) -> float:
    """The threshold that a program is likeliest to have written, of all that cut here."""
    for decimals in range(1, 8):
        value = round(float(below + above) / 2, decimals)
        if below < value <= above:
            return value
        if round(float(below), decimals) == below < above:  # it was compared with `>`
            return float(below) + min(1e-7, float(above - below) / 2)
    return float(above)
