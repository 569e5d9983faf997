"""How scores are judged, and where they are cut into "contact" and "leave alone"."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from .settings import Settings

Scores = NDArray[np.float64]

# It ranks the models, because it is about the rare class and needs no threshold.
MAIN_METRIC = "average precision"


def measure(
    labels: pd.Series, scores: Scores, threshold: float, w: Scores | None = None
) -> dict[str, float]:
    """`w` weighs the rows."""
    flagged = scores >= threshold
    return {
        "ROC AUC": metrics.roc_auc_score(labels, scores, sample_weight=w),
        "average precision": metrics.average_precision_score(labels, scores, sample_weight=w),
        "precision": metrics.precision_score(labels, flagged, sample_weight=w, zero_division=0),
        "recall": metrics.recall_score(labels, flagged, sample_weight=w),
        "F1": metrics.f1_score(labels, flagged, sample_weight=w),
        "accuracy": metrics.accuracy_score(labels, flagged, sample_weight=w),
        "flagged": float(np.average(flagged, weights=w)),
    }


def measure_interval(
    labels: pd.Series, scores: Scores, threshold: float, settings: Settings
) -> pd.DataFrame:
    """Both ends of each metric's 95% interval, from a Bayesian bootstrap over the customers.

    A customer's rows are alike, so they share a weight. The customer is the index of `labels`.
    """
    customer, customers = labels.index.factorize()
    rng = np.random.default_rng(settings.seed)
    draws = [
        measure(labels, scores, threshold, rng.exponential(size=len(customers))[customer])
        for _ in range(settings.effort.draws)
    ]
    return pd.DataFrame(draws).quantile([0.025, 0.975]).set_axis(["95% from", "95% to"])


def measure_always_no(labels: pd.Series) -> dict[str, float]:
    """The baseline: nobody leaves. Its accuracy shows why accuracy says little here."""
    leavers = float(labels.mean())
    nothing = dict.fromkeys(["precision", "recall", "F1"], 0.0)
    ranking = {"ROC AUC": 0.5, "average precision": leavers}
    return {**ranking, **nothing, "accuracy": 1 - leavers, "flagged": 0.0}


def precision_recall(labels: pd.Series, scores: Scores) -> pd.DataFrame:
    """Precision and recall at every threshold, lowest first."""
    precision, recall, thresholds = metrics.precision_recall_curve(labels, scores)
    return pd.DataFrame(
        {"threshold": thresholds, "precision": precision[:-1], "recall": recall[:-1]}
    )


def choose_threshold(labels: pd.Series, scores: Scores, settings: Settings) -> float:
    """The highest threshold that reaches the recall target, raised if that breaks the budget."""
    curve = precision_recall(labels, scores)
    for_recall = curve.loc[curve["recall"] >= settings.recall_target, "threshold"].max()
    affordable = int(settings.budget * len(scores))
    if (scores >= for_recall).sum() <= affordable:
        return float(for_recall)
    first_left_out = np.sort(scores)[::-1][affordable]
    return float(np.nextafter(first_left_out, np.inf))


def threshold_table(labels: pd.Series, scores: Scores, chosen: float) -> pd.DataFrame:
    thresholds = sorted({0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, chosen})
    table = pd.DataFrame([measure(labels, scores, cut) for cut in thresholds], index=thresholds)
    return table.drop(columns=["ROC AUC", "average precision"], errors="ignore")
