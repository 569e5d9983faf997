"""Each transformer gets the finding that its behaviour earns when it is fitted before a split.

It is fitted again after other rows' values, or their labels, have changed. If it then treats the
same rows differently, it learns from those.
"""

import importlib
import inspect
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import leakguard
from leakguard.libraries import descriptions, public_names, role_of
from leakguard.model.roles import Role

pytestmark = pytest.mark.filterwarnings("ignore")

MODULES = ("category_encoders", "feature_engine", "sklearn.preprocessing", "sklearn.impute")
TREE = "DecisionTreeClassifier(max_depth=2, random_state=0)"
SMALL_TREE = "param_grid={'max_depth': [2]}, cv=2, regression=False, scoring='roc_auc'"
ARGUMENTS = {
    "ArbitraryDiscretiser": ["{'a': [0, 0.5, 1]}"],
    "ArbitraryOutlierCapper": ["{'a': 0.5}"],
    "CategoricalImputer": ["", "'frequent'"],
    "DecisionTreeDiscretiser": [SMALL_TREE],
    "DecisionTreeEncoder": [SMALL_TREE],
    "DecisionTreeFeatures": [f"['a'], {SMALL_TREE}"],
    "DropFeatures": ["['a']"],
    "GeoDistanceFeatures": ["'a', 'b', 'c', 'd'"],
    "HashingEncoder": ["max_process=1"],
    "LogCpTransformer": ["", "C=2"],
    "MathFeatures": ["['a', 'b'], 'sum'"],
    "MRMR": ["method='FCD', max_features=1"],
    "OrdinalEncoder@feature_engine": ["", "'arbitrary'"],
    "ProbeFeatureSelection": [f"{TREE}, cv=2"],
    "RandomSampleImputer": ["random_state=0"],
    "RecursiveFeatureAddition": [f"{TREE}, cv=2"],
    "RecursiveFeatureElimination": [f"{TREE}, cv=2"],
    "RelativeFeatures": ["['a'], ['b'], ['sub']"],
    "RobustScaler": ["", "with_centering=False, with_scaling=False"],
    "SelectByInformationValue": ["bins=2"],
    "SelectByShuffling": [f"{TREE}, cv=2, random_state=0"],
    "SelectBySingleFeaturePerformance": [f"{TREE}, cv=2, threshold=0.7"],
    "SimpleImputer": ["", "strategy='constant'"],
    "SmartCorrelatedSelection": ["selection_method='corr_with_target', threshold=0.01"],
    "StandardScaler": ["", "with_mean=False", "with_mean=False, with_std=False"],
    "Winsorizer": ["fold=1"],
    "OutlierTrimmer": ["fold=1"],
    "DropCorrelatedFeatures": ["threshold=0.5"],
    "GeometricWidthDiscretiser": ["return_boundaries=True"],
}
# These take one column of labels, a square matrix, dates or another encoder, not such a table.
NOT_RUN = """
    DatetimeFeatures DatetimeOrdinal DatetimeSubtraction DropHighPSIFeatures IterativeImputer
    KernelCenterer LabelBinarizer LabelEncoder MultiLabelBinarizer NestedCVWrapper Pipeline
    TextFeatures
"""
# These learn only which values or columns there are, which is never a finding.
LEARN_WHAT_EXISTS = "CyclicalFeatures DropDuplicateFeatures StringSimilarityEncoder"
PROGRAM = """
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from {module} import {name}
X = pd.read_csv("rows.csv")
y = X.pop("y")
X_train, X_test, y_train, y_test = train_test_split({name}({arguments}).fit_transform(X, y), y)
print(Ridge().fit(X_train, y_train).score(X_test, y_test))
"""
CASES = [
    (module, name, arguments)
    for module, _, name in (dotted.rpartition(".") for dotted in public_names())
    if module.startswith(MODULES) and name[0].isupper() and name not in NOT_RUN.split()
    for arguments in ARGUMENTS.get(f"{name}@{module.partition('.')[0]}", ARGUMENTS.get(name, [""]))
]


def rows(name, *, other_values=False, other_labels=False):
    """The first 24 rows are always the same."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(0.1, 0.9, (120, 4)), columns=list("abcd"))
    y = (X.d if other_labels else X.a) + random.normal(0, 0.1, 120) > 0.5
    if "Encoder" in name or "Categor" in name:
        kinds = np.where(X.a < 0.55, "p", np.where(X.d < 0.5, "q", "r")).astype(object)
        y ^= np.arange(120) % 5 == 0
        if other_values:
            kinds[24:100] = "r"
        X = pd.DataFrame({"kind": kinds})
    elif other_values:
        X.iloc[24:, 0] = X.iloc[24:, 0] ** 3 * (-1 if name == "LogCpTransformer" else 1)
        X.iloc[24:, 1] = X.iloc[24:, 0].abs()
    if "Imputer" in name or "Missing" in name:
        X.iloc[5, 0] = np.nan
    return X, y.astype(int)


def built(case):
    module, name, arguments = case
    names = {name: getattr(pytest.importorskip(module), name)}
    return eval(f"{name}({arguments})", names, {"DecisionTreeClassifier": DecisionTreeClassifier})


def output(case, **change):
    fitted = built(case).fit(*rows(case[1], **change))
    result = fitted.transform(rows(case[1])[0][:24])
    return pd.DataFrame(result.toarray() if hasattr(result, "toarray") else result)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformers")
    for number, (module, name, arguments) in enumerate(CASES):
        program = PROGRAM.format(module=module, name=name, arguments=arguments)
        (folder / f"{number}.py").write_text(program)
    codes = [set() for _ in CASES]
    for finding in leakguard.check(folder, cache=False):
        codes[int(Path(finding.statement.filename).stem)].add(finding.code)
    return codes


@pytest.mark.parametrize("case", CASES, ids=lambda case: "{}.{}({})".format(*case))
def test_a_transformer_is_accused_of_what_it_learns(case, found):
    codes, plain = found[CASES.index(case)] - {"LG201"}, output(case)
    if not plain.equals(output(case, other_labels=True)):
        assert codes in ({"LG103"}, {"LG104"})
    elif case[1] in LEARN_WHAT_EXISTS.split() or plain.equals(output(case, other_values=True)):
        assert codes == set()
    else:
        assert codes == {"LG101"}


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if role_of(f"{case[0]}.{case[1]}").endswith("target-encoder")],
    ids=lambda case: f"{case[0]}.{case[1]}",
)
def test_an_encoder_is_cross_fitted_if_it_treats_its_training_rows_apart(case):
    X, y = rows(case[1])
    encoder = built(case)
    same = np.allclose(encoder.fit_transform(X, y), encoder.transform(X))
    assert (role_of(f"{case[0]}.{case[1]}") is Role.CROSS_FITTED_ENCODER) != same


def test_every_transformer_of_feature_engine_is_described():
    package = pytest.importorskip("feature_engine")
    parts = pkgutil.walk_packages(package.__path__, "feature_engine.")
    modules = [importlib.import_module(part.name) for part in parts if part.ispkg]
    names = {
        name
        for module in modules
        for name in getattr(module, "__all__", ())
        if hasattr(getattr(module, name), "fit")
    }
    without_a_role = {name for name in names if role_of(f"feature_engine.{name}") is None}
    assert without_a_role == {"SklearnTransformerWrapper"}  # it plays its content's role


@pytest.mark.parametrize(
    ("dotted", "declared"),
    [entry for spec in descriptions() for entry in spec.signatures.items()],
    ids=lambda text: text.split()[-1],
)
def test_parameters_are_declared_in_the_order_of_the_library(dotted, declared):
    pytest.importorskip(dotted.partition(".")[0])
    positional = [
        parameter.name
        for parameter in inspect.signature(pkgutil.resolve_name(dotted)).parameters.values()
        if parameter.kind is not parameter.KEYWORD_ONLY and parameter.name != "self"
    ]
    assert positional[: len(declared.split())] == declared.split()
