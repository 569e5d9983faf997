"""The tables of library names agree with the libraries that are installed."""

import importlib
import inspect
from importlib.util import find_spec

import pytest
from sklearn import metrics, model_selection
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import all_estimators

from leakguard.libraries import public_names, role_of
from leakguard.model.roles import Role

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

# Keras and PyTorch take seconds to import, and the tables keep names of their older releases.
CHECKED = """
    catboost category_encoders feature_engine imblearn leakguard lightgbm scipy sklearn statsmodels
    xgboost
"""
# Users' code may be written for an older or a newer scikit-learn than the installed one.
IN_SOME_RELEASES = {
    "sklearn.linear_model.PassiveAggressiveClassifier",
    "sklearn.linear_model.PassiveAggressiveRegressor",
    "sklearn.manifold.ClassicalMDS",
    "sklearn.metrics.confusion_matrix_at_thresholds",
    "sklearn.metrics.d2_brier_score",
    "sklearn.metrics.metric_at_thresholds",
}
# Nothing that these learn reaches a feature or a score. FrozenEstimator plays its content's role.
WITHOUT_A_ROLE = """
    EmpiricalCovariance FrozenEstimator GraphicalLasso GraphicalLassoCV LedoitWolf MinCovDet OAS
    ShrunkCovariance SpectralBiclustering SpectralCoclustering
"""
METHODS = {
    Role.OVERSAMPLER: ["fit_resample"],
    Role.UNDERSAMPLER: ["fit_resample"],
    Role.CLUSTERER: ["fit"],
    Role.SELECTOR: ["fit", "transform"],
} | dict.fromkeys(
    (Role.CLASSIFIER, Role.REGRESSOR, Role.MODEL, Role.PIPELINE, Role.SEARCH), ("fit", "predict")
)


@pytest.fixture(params=CHECKED.split())
def described(request):
    """The role and the real object, or None, of each name of one library."""
    if find_spec(request.param) is None:
        pytest.skip(f"{request.param} is not installed")
    found = {}
    for dotted, role in public_names().items():
        module, _, name = dotted.rpartition(".")
        if module.partition(".")[0] == request.param:
            found[dotted] = role, getattr(importlib.import_module(module), name, None)
    assert found
    return found


def fits(role, thing):
    if not inspect.isclass(thing):
        return callable(thing) and role not in (Role.CLASSIFIER, Role.REGRESSOR, Role.SEARCH)
    if role.endswith("metric"):
        return hasattr(thing, "from_predictions")
    if role.endswith("splitter"):
        return hasattr(thing, "split")
    if role is not Role.CLASSIFIER and issubclass(thing, ClassifierMixin):
        return role is Role.MODEL
    if role is not Role.REGRESSOR and issubclass(thing, RegressorMixin):
        return role is Role.MODEL
    return all(hasattr(thing, method) for method in METHODS.get(role, ["fit_transform"]))


def test_every_name_exists(described):
    missing = {dotted for dotted, (_, thing) in described.items() if thing is None}
    assert missing - IN_SOME_RELEASES == set()


def test_every_role_fits_its_object(described):
    present = {dotted: entry for dotted, entry in described.items() if entry[1] is not None}
    assert [dotted for dotted, entry in present.items() if not fits(*entry)] == []


def test_predictors_of_scikit_learn_are_what_their_role_says():
    kinds = {
        Role.CLASSIFIER: (is_classifier, LogisticRegression()),
        Role.REGRESSOR: (is_regressor, Ridge()),
    }
    wrong = []
    for name, estimator in all_estimators():
        if kind := kinds.get(role_of(f"sklearn.{name}")):
            is_of_kind, inner = kind
            needed = {"estimator": inner, "base_estimator": inner, "estimators": [("only", inner)]}
            accepted = inspect.signature(estimator).parameters
            if not is_of_kind(estimator(**{key: needed[key] for key in needed.keys() & accepted})):
                wrong.append(name)
    assert wrong == []


def undescribed(package, names):
    assert names
    return sorted(name for name in names if role_of(f"{package}.{name}") is None)


def test_every_estimator_of_scikit_learn_is_described():
    names = {name for name, _ in all_estimators()}.difference(WITHOUT_A_ROLE.split())
    assert undescribed("sklearn", names) == []


def test_every_splitter_of_scikit_learn_is_described():
    classes = dict(inspect.getmembers(model_selection, inspect.isclass))
    names = [name for name, thing in classes.items() if hasattr(thing, "split")]
    assert undescribed("sklearn", [name for name in names if not name.startswith("Base")]) == []


def test_every_supervised_metric_of_scikit_learn_is_described():
    homes = ("._classification", "._ranking", "._regression")
    names = [
        name
        for name, function in inspect.getmembers(metrics, inspect.isfunction)
        if function.__module__.endswith(homes)
        and "y_true" in inspect.signature(function).parameters
    ]
    assert undescribed("sklearn", names) == []


def test_every_sampler_of_imbalanced_learn_is_described():
    modules = ("combine", "ensemble", "over_sampling", "under_sampling")
    names = [
        name for part in modules for name in importlib.import_module(f"imblearn.{part}").__all__
    ]
    assert undescribed("imblearn", names) == []


def test_every_category_encoder_is_described_as_supervised_or_not():
    package = importlib.import_module("category_encoders")
    assert undescribed("category_encoders", package.__all__) == []
    for name in package.__all__:
        if issubclass(getattr(package, name), package.utils.SupervisedTransformerMixin):
            assert role_of(f"category_encoders.{name}").endswith("target-encoder"), name
