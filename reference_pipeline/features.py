"""From raw columns to a model's input, as one pipeline that learns only from what it is fit on."""

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder

from .settings import DIFFERENCES, FILL_GROUP, FILLED_BY_GROUP, RATIOS, Settings
from .splits import CustomerFolds
from .transformers import GroupMedianImputer, PermutationSelector

MOST_ONE_HOT_VALUES = 10
SMOOTHING = 20.0  # m in (count * category_mean + m * global_mean) / (count + m)


def make_features(settings: Settings) -> Pipeline:
    code_group = ColumnTransformer(
        [("group", OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), [0])],
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    one_hot = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, feature_name_combiner=_name_category
    )
    churn_rate = TargetEncoder(target_type="binary", smooth=SMOOTHING, cv=CustomerFolds(5))
    encode = ColumnTransformer(
        [
            ("gaps", MissingIndicator(error_on_new=False), _numbers),
            ("group_median", make_pipeline(code_group, GroupMedianImputer()), _group_and_its_fills),
            ("median", SimpleImputer(strategy="median", keep_empty_features=True), _other_numbers),
            ("one_hot", one_hot, _short_categories),
            ("churn_rate", churn_rate, _long_categories),
        ],
        verbose_feature_names_out=False,
    )
    probe = GradientBoostingClassifier(
        n_estimators=10 + settings.effort.trees,
        learning_rate=0.15,
        max_depth=4,
        min_samples_leaf=20,
        subsample=0.5,
        max_features=0.3,
        random_state=settings.seed,
    )
    select = PermutationSelector(
        probe,
        keep=settings.keep,
        cv=CustomerFolds(settings.effort.inner_folds),
        scoring="roc_auc",
        n_repeats=settings.effort.shuffles,
        random_state=settings.seed,
    )
    steps = [("derive", FunctionTransformer(derive)), ("encode", encode), ("select", select)]
    # Frames carry the index, and so the customer, to every inner fold.
    return Pipeline(steps).set_output(transform="pandas")


def derive(X: pd.DataFrame) -> pd.DataFrame:
    """Add ratios and differences. Each reads only its own row, so there is nothing to fit."""
    X = X.copy()
    numbers = _numbers(X)
    for name, (top, bottom) in RATIOS.items():
        if top in numbers and bottom in numbers and name not in X:
            X[name] = X[top] / X[bottom].where(X[bottom] != 0)
    for name, (now, before) in DIFFERENCES.items():
        if now in numbers and before in numbers and name not in X:
            X[name] = X[now] - X[before]
    return X


def _numbers(X: pd.DataFrame) -> list[str]:
    return list(X.select_dtypes("number").columns)


def _group_and_its_fills(X: pd.DataFrame) -> list[str]:
    fills = [name for name in FILLED_BY_GROUP if name in _numbers(X)]
    return [FILL_GROUP, *fills] if fills and FILL_GROUP in X else []


def _other_numbers(X: pd.DataFrame) -> list[str]:
    taken = _group_and_its_fills(X)
    return [name for name in _numbers(X) if name not in taken]


def _categories(X: pd.DataFrame) -> list[str]:
    taken = _numbers(X) + _group_and_its_fills(X)
    return [name for name in X.columns if name not in taken]


def _short_categories(X: pd.DataFrame) -> list[str]:
    return [name for name in _categories(X) if X[name].nunique() <= MOST_ONE_HOT_VALUES]


def _long_categories(X: pd.DataFrame) -> list[str]:
    return [name for name in _categories(X) if X[name].nunique() > MOST_ONE_HOT_VALUES]


def _name_category(column: str, value: object) -> str:
    return f"{column}={value}"
