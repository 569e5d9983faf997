"""How scores are judged, and where they are cut into "contact" and "leave alone"."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics

from .settings import Settings

Scores = NDArray[np.float64]

# It ranks the models, because it is about the rare class and needs no threshold.
MAIN_METRIC = "average precision"


def measure(labels: pd.Series, scores: Scores, threshold: float) -> dict[str, float]:
    flagged = scores >= threshold
    return {
        "ROC AUC": metrics.roc_auc_score(labels, scores),
        "average precision": metrics.average_precision_score(labels, scores),
        "precision": metrics.precision_score(labels, flagged, zero_division=0),
        "recall": metrics.recall_score(labels, flagged),
        "F1": metrics.f1_score(labels, flagged),
        "accuracy": metrics.accuracy_score(labels, flagged),
        "flagged": float(flagged.mean()),
    }


def measure_always_no(labels: pd.Series) -> dict[str, float]:
    """The baseline: nobody leaves. Its accuracy shows why accuracy says little here."""
    return measure(labels, np.zeros(len(labels)), threshold=0.5)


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
