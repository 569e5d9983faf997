"""Everything that the runtime checker uses of scikit-learn's private API.

A release may rename any of it, and the checker would then miss calls without failing. `changes`
tests each use against the installed release, so that the entry points can say so.
"""

from __future__ import annotations

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from types import FrameType
from typing import Any, NamedTuple


class _ScoringFunction(NamedTuple):
    """The local variables of a function in which scikit-learn scores an estimator."""

    labels: tuple[str, ...]  # any one of these names
    scorers: str


class ScorerCall(NamedTuple):
    labels: Any
    scorers: Any
    of_fold: bool  # in cross-validation or a search


_FOLD_SCORING = "sklearn.model_selection._validation", "_score"
# By module and function name. Some scorers of scikit-learn 1.3 call the labels `y`.
_SCORING_FUNCTIONS = {
    ("sklearn.metrics._scorer", "_score"): _ScoringFunction(("y_true", "y"), "self"),
    _FOLD_SCORING: _ScoringFunction(("y_test",), "scorer"),
}


def find_scorer_call(frames: Iterable[FrameType]) -> ScorerCall | None:
    """The labels and scorers, if scikit-learn is scoring in these frames, innermost first."""
    calls = []
    for frame in frames:
        key = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if names := _SCORING_FUNCTIONS.get(key):
            variables = frame.f_locals
            labels = next((variables[name] for name in names.labels if name in variables), None)
            calls.append(ScorerCall(labels, variables.get(names.scorers), key == _FOLD_SCORING))
    return calls[-1]._replace(labels=calls[0].labels) if calls else None


def is_recording_failure(frames: Iterable[FrameType]) -> bool:
    """Whether scikit-learn is formatting an exception that it has caught, in order to go on."""
    return any(
        frame.f_code is traceback.format_exc.__code__
        and frame.f_back is not None
        and frame.f_back.f_globals.get("__name__", "").startswith("sklearn.")
        for frame in frames
    )


def scorers_in(scoring: object) -> Any:
    """The dictionary inside a scorer of several metrics. Anything else is returned as it is."""
    return _attribute(scoring, "_scorers") or scoring


def metric_function(scorer: object) -> Any:
    return _attribute(scorer, "_score_func")


def scorer_settings(scorer: object) -> tuple[tuple[str, ...], dict[str, Any], int]:
    """The methods that it may call, its metric's options and its sign. A replay checks them."""
    methods = _response_methods(scorer) or "predict"
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return methods, _attribute(scorer, "_kwargs") or {}, _attribute(scorer, "_sign") or 1


def calls_own_score(scorer: object) -> bool:
    """Whether a scorer only calls the estimator's `score` method."""
    return type(scorer).__name__ == "_PassthroughScorer"


def scores_classes(scorer: object) -> bool:
    """Whether a scorer feeds `predict` to its metric, as `make_scorer` does by default."""
    return _response_methods(scorer) in ("predict", "default")


def _response_methods(scorer: object) -> Any:
    by_class = {  # scikit-learn 1.3
        "_PredictScorer": "predict",
        "_ProbaScorer": "predict_proba",
        "_ThresholdScorer": ("decision_function", "predict_proba"),
    }
    return by_class.get(type(scorer).__name__) or _attribute(scorer, "_response_method")


def is_search_class(cls: type) -> bool:
    return any(base.__name__ == "BaseSearchCV" for base in cls.__mro__)


def splitter_name(splitter: object) -> str:
    """scikit-learn wraps a list of folds in a private class, whose name means nothing to users."""
    name = type(splitter).__name__
    return "`cv`" if name.startswith("_") else name


def changes() -> str | None:
    """What the loaded scikit-learn has changed of all this, as a sentence. None if nothing."""
    return _run_self_check() if "sklearn" in sys.modules else None


@cache
def _run_self_check() -> str | None:
    import sklearn
    from sklearn import metrics, model_selection
    from sklearn.dummy import DummyClassifier

    def scorer() -> Any:
        return metrics.make_scorer(metrics.accuracy_score)

    def holds_scorers() -> bool:
        several = {"accuracy": scorer()}
        return bool(scorers_in(metrics._scorer._MultimetricScorer(scorers=several)) == several)

    checks: dict[str, Callable[[], bool]] = {
        "_Scorer._score": lambda: all(
            _is_scoring_function(type(metrics.get_scorer(name))._score)
            for name in ("accuracy", "roc_auc", "neg_log_loss")
        ),
        "_validation._score": lambda: _is_scoring_function(model_selection._validation._score),
        "format_exc": lambda: all(
            "format_exc" in inspect.unwrap(function).__code__.co_names
            for function in (
                model_selection._validation._fit_and_score,
                model_selection._validation._score,
                metrics._scorer._MultimetricScorer.__call__,
            )
        ),
        "_MultimetricScorer._scorers": holds_scorers,
        "_Scorer._score_func": lambda: metric_function(scorer()) is metrics.accuracy_score,
        "_Scorer._response_method": lambda: (
            scores_classes(scorer()) and not scores_classes(metrics.get_scorer("roc_auc"))
        ),
        "_PassthroughScorer": lambda: calls_own_score(metrics.check_scoring(DummyClassifier())),
        "BaseSearchCV": lambda: is_search_class(model_selection.GridSearchCV),
    }
    changed = ", ".join(f"`{name}`" for name, check in checks.items() if not _passes(check))
    if not changed:
        return None
    return (
        f"scikit-learn {sklearn.__version__} has changed {changed}, which leakguard relies on, "
        "so leaks may be missed"
    )


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:  # a name that is gone, or a signature that has changed
        return False


def _is_scoring_function(function: Any) -> bool:
    function = inspect.unwrap(function)
    code = function.__code__
    names = _SCORING_FUNCTIONS[function.__globals__["__name__"], code.co_name]
    return names.scorers in code.co_varnames and any(n in code.co_varnames for n in names.labels)


def _attribute(thing: object, name: str) -> Any:
    return getattr(thing, "__dict__", {}).get(name)
