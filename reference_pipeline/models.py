"""The candidates: three single models, three ensembles of trees, and a stack."""

from typing import Any

from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from .settings import Settings
from .splits import CustomerFolds


def make_bagging(trees: int, seed: int) -> BaggingClassifier:
    """Unpruned trees, each on its own bootstrap sample."""
    return BaggingClassifier(DecisionTreeClassifier(), n_estimators=trees, random_state=seed)


def make_models(boosting_parameters: dict[str, Any], settings: Settings) -> dict[str, Any]:
    seed, effort = settings.seed, settings.effort
    tree = DecisionTreeClassifier(max_depth=8, min_samples_leaf=40, random_state=seed)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(**_penalty(0), max_iter=1000))
    elastic_net = make_pipeline(
        StandardScaler(),
        LogisticRegression(
            **_penalty(10), l1_ratio=0.5, solver="saga", tol=1e-3, random_state=seed
        ),
    )
    forest = RandomForestClassifier(
        n_estimators=4 * effort.trees, min_samples_leaf=5, max_features="sqrt", random_state=seed
    )
    boosting = GradientBoostingClassifier(**boosting_parameters, random_state=seed)
    stack = StackingClassifier(
        [("linear", elastic_net), ("forest", forest), ("boosting", boosting)],
        final_estimator=LogisticRegression(),
        cv=CustomerFolds(effort.inner_folds),
    )
    return {
        "pruned tree": tree,
        "logistic regression": logistic,
        "elastic net": elastic_net,
        "bagging": make_bagging(effort.trees, seed),
        "random forest": forest,
        "gradient boosting": boosting,
        "stack": stack,
    }


def _penalty(strength: float) -> dict[str, float]:
    """scikit-learn 1.10 takes the strength as `alpha`, and 1.9 takes its inverse as `C`."""
    if "alpha" in LogisticRegression().get_params():
        return {"alpha": strength}
    return {"C": 1 / strength if strength else float("inf")}
