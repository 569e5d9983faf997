"""What a run leaves for use: the fitted model, and each customer's score."""

from pathlib import Path

import joblib
import pandas as pd

from .experiment import Result
from .settings import CUSTOMER, TIME
from .splits import separate


def save_model(result: Result, path: Path) -> None:
    joblib.dump({"model": result.model, "threshold": result.threshold}, path)


def save_scores(result: Result, rows: pd.DataFrame, path: Path) -> None:
    """Score each customer's latest row, the highest risk first."""
    latest = rows.sort_values(TIME, kind="stable").drop_duplicates(CUSTOMER, keep="last")
    features, _ = separate(latest)
    scores = latest[[CUSTOMER, TIME]].assign(score=result.model.predict_proba(features)[:, 1])
    scores["flagged"] = scores["score"] >= result.threshold
    seen = pd.MultiIndex.from_frame(result.trained_on)
    scores["trained_on"] = pd.MultiIndex.from_frame(latest[[CUSTOMER, TIME]]).isin(seen)
    scores.sort_values(["score", CUSTOMER], ascending=[False, True]).to_csv(path, index=False)
