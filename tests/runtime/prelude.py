"""The names and data that every program may use. `# place:` names a line for its marks."""

# ruff: noqa: F401
import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse, stats
from sklearn import datasets, preprocessing
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    BaggingClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    IsolationForest,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, mutual_info_classif
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression as Logit
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.metrics import (
    accuracy_score,
    average_precision_score,
    classification_report,
    confusion_matrix,
    f1_score,
    log_loss,
    make_scorer,
    mean_squared_error,
    precision_recall_curve,
    r2_score,
    roc_auc_score,
    roc_curve,
)
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    LeaveOneOut,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
    learning_curve,
    train_test_split,
)
from sklearn.neighbors import KNeighborsClassifier as Knn
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    LabelEncoder,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier as Tree
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import resample, shuffle

rng = np.random.default_rng()
NUMBERS = ["a", "b", "c"]


def arrays(rows=400, columns=8, rare=0.5):
    seed = int(rng.integers(1 << 30))
    return datasets.make_classification(
        rows, columns, n_informative=3, weights=[1 - rare], flip_y=0.05, random_state=seed
    )


def table(rows=400, gaps=False, cut=5):
    """Three measures, a category and a label `y` that depends on `a`."""
    df = pd.DataFrame({"a": rng.normal(5, 2, rows), "b": rng.lognormal(2, 0.5, rows)})
    df["c"] = rng.uniform(10, 90, rows)
    df["shop_kind"] = rng.choice([f"k{number}" for number in range(25)], rows)
    df["y"] = (df["a"] + rng.normal(0, 2, rows) > cut).astype(int)
    if gaps:
        df.loc[rng.random(rows) < 0.15, "b"] = np.nan
    return df


def answers(rows=500):
    """So few different rows that nearly all repeat."""
    X = rng.integers(0, 3, (rows, 3)).astype(float)
    return X, (X[:, 0] + rng.normal(0, 1, rows) > 1).astype(int)


def texts(rows=300):
    words = [f"w{number}" for number in range(60)]
    return [" ".join(rng.choice(words, 12)) for _ in range(rows)], rng.integers(0, 2, rows)


def days(rows=300):
    df = pd.DataFrame({"date": pd.date_range("2021-03-01", periods=rows)})
    df["heat"] = rng.normal(15, 5, rows)
    df["sold"] = 50 + rng.normal(0, 1, rows).cumsum()
    return df.assign(before=df["sold"].shift(1), week=df["sold"].shift(7)).dropna()


def visits(people=80, each=5):
    df = table(people * each).assign(user_id=np.repeat(np.arange(people), each))
    return df.assign(c=np.repeat(rng.uniform(10, 90, people), each))


def split(*data, **options):
    seed = int(rng.integers(1 << 30))
    return train_test_split(*data, random_state=seed, **options)  # place: split


def masked(X, y):
    mask = rng.random(len(y)) < 0.7
    return X[mask], X[~mask], y[mask], y[~mask]


def sliced(X, y):
    cut = len(y) * 3 // 4
    return X[:cut], X[cut:], y[:cut], y[cut:]


def forest():
    return RandomForestClassifier(8, random_state=0)


def judge(X_train, X_test, y_train, y_test, model=None, metric=None):
    model = (Logit(max_iter=30) if model is None else model).fit(X_train, y_train)  # place: fit
    X, y = X_test, y_test
    return metric(y, model.predict(X)) if metric else model.score(X, y)  # place: score


def judge_frames(train, test, columns=NUMBERS, **options):
    return judge(train[columns], test[columns], train["y"], test["y"], **options)
