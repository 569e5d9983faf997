import copy
import io
import multiprocessing
import pickle
import pickletools
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
    cross_validate,
    train_test_split,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from leakguard import LeakageError, UsageError, guard, unguard
from leakguard.runtime import LeakageWarning
from tests.runtime.helpers import raised_codes

pytestmark = pytest.mark.filterwarnings("error::leakguard.runtime.LeakageWarning")

X, y = make_classification(300, 6, random_state=0)
SCALED = StandardScaler().fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)


def pipeline():
    return make_pipeline(StandardScaler(), LogisticRegression())


def holdout(model, X, y):
    a, b, y_train, y_test = train_test_split(X, y, random_state=0)
    return model.fit(a, y_train).score(b, y_test)


def test_a_sound_score_is_the_same_and_silent():
    assert holdout(guard(pipeline()), X, y) == holdout(pipeline(), X, y)
    options = {"scoring": ["roc_auc", "accuracy"], "return_train_score": True}
    guarded, plain = (cross_validate(m, X, y, **options) for m in (guard(pipeline()), pipeline()))
    assert guarded["test_roc_auc"].tolist() == plain["test_roc_auc"].tolist()


def test_overlap_raises_with_counts_and_a_place():
    model = guard(pipeline()).fit(X, y)
    with pytest.raises(LeakageError, match=r"(?s)LG204.* 75 rows.*test_guard\.py"):
        model.score(X_test, y_test)


def test_what_happened_before_the_data_arrived():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X).add_prefix("f")
    gaps = frame.mask(rng.random(X.shape) < 0.1)
    rate = pd.Series(y).groupby(rng.integers(0, 30, 300)).transform("mean")
    model = guard(pipeline())
    assert raised_codes(lambda: holdout(model, SCALED, y)) == {"LG102"}
    assert raised_codes(lambda: holdout(model, gaps.fillna(gaps.mean()), y)) == {"LG102"}
    assert raised_codes(lambda: holdout(model, frame.assign(rate=rate), y)) == {"LG104"}
    assert raised_codes(lambda: holdout(model, frame.assign(paid=y * 3), y)) == {"LG301"}


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("scoring", [None, "roc_auc", lambda m, X, y: np.mean(m.predict(X) == y)])
def test_cross_validation_never_gives_nan(scoring, n_jobs):
    model = guard(LogisticRegression())
    options = {"scoring": scoring, "n_jobs": n_jobs}
    assert raised_codes(lambda: cross_val_score(model, SCALED, y, **options)) == {"LG102"}
    assert np.isfinite(cross_val_score(model, X, y, **options)).all()


@pytest.mark.parametrize("name", ["accuracy", "roc_auc", "neg_log_loss"])
def test_a_scorer_that_is_called_directly_shows_its_labels(name):
    rate = pd.Series(y).groupby(np.arange(300) % 20).transform("mean")
    train, test = train_test_split(np.c_[X, rate], random_state=0)
    model = guard(pipeline()).fit(train, y_train)
    assert raised_codes(lambda: get_scorer(name)(model, test, y_test)) == {"LG104"}


def test_a_search_takes_the_same_grid():
    grid = {"logisticregression__C": [0.01, 1]}
    search = GridSearchCV(guard(pipeline()), grid, scoring="roc_auc", n_jobs=2).fit(X, y)
    plain = GridSearchCV(pipeline(), grid, scoring="roc_auc").fit(X, y)
    assert (search.best_params_, search.best_score_) == (plain.best_params_, plain.best_score_)
    assert raised_codes(lambda: search.fit(SCALED, y)) == {"LG102"}


def test_it_warns_if_asked():
    with pytest.warns(LeakageWarning, match="LG102") as caught:
        assert holdout(guard(pipeline(), on_leak="warn"), SCALED, y) > 0.5
    assert caught[0].filename == __file__


def test_what_the_rest_of_the_program_could_clear_only_warns():
    with pytest.warns(LeakageWarning, match="LG204"):
        guard(pipeline()).fit(X, y).score(X, y)
    rare = make_classification(400, 6, weights=[0.9], random_state=0)
    with pytest.warns(LeakageWarning, match="LG401"):
        holdout(guard(pipeline()), *rare)
    assert cross_val_score(guard(pipeline()), *rare, scoring=("average_precision")).mean() > 0.1


def test_a_plain_prediction_never_raises():
    model = guard(pipeline()).fit(SCALED[:200], y[:200])
    assert len(model.predict(SCALED)) == len(model.predict_proba(SCALED[200:])) + 200
    assert len(cross_val_predict(model, SCALED, y)) == 300


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_the_remedy_suits_folds(scoring):
    frame = pd.DataFrame(X).add_prefix("f").assign(when=np.arange(300) // 10)
    model, folds = guard(LogisticRegression(), time="when"), KFold(shuffle=True)
    with pytest.raises(LeakageError, match=r"pass cv=TimeSeriesSplit\(\)"):
        cross_val_score(model, frame, y, cv=folds, scoring=scoring)
    train, test = next(folds.split(frame))
    with pytest.raises(LeakageError) as raised:
        model.fit(frame.iloc[train], y[train]).score(frame.iloc[test], y[test])
    assert raised.value.findings[0].remedy.endswith("or take the folds of TimeSeriesSplit.")


def test_groups_and_time():
    frame = pd.DataFrame(X).add_prefix("f")
    frame = frame.assign(who=np.arange(300) % 50, when=np.arange(300) // 10)
    drop = make_column_transformer(("drop", ["who", "when"]), remainder="passthrough")
    model = make_pipeline(drop, LogisticRegression())
    shuffled, by_group = {"cv": KFold(shuffle=True)}, {"cv": GroupKFold(), "groups": frame["who"]}

    def validate(folds, **columns):
        return cross_val_score(guard(model, **columns), frame, y, **folds)

    assert raised_codes(lambda: validate(shuffled, groups="who")) == {"LG202"}
    assert raised_codes(lambda: validate(shuffled, time="when")) == {"LG201"}
    assert raised_codes(lambda: validate(by_group, groups="who", time="when")) == {"LG507"}
    assert len(validate(by_group, groups="who")) == len(validate(shuffled)) == 5
    assert len(validate({"cv": TimeSeriesSplit()}, time="when")) == 5
    with pytest.raises(ValueError, match="no column or index level"):
        guard(model, groups="whom").fit(frame, y)


def test_rules_can_be_left_out(tmp_path):
    assert holdout(guard(pipeline(), ignore=["LG102"]), SCALED, y) > 0.5
    model = guard(pipeline()).fit(X, y)  # leakguard: ignore[LG204] runtime, shown on purpose
    assert model.score(X_test, y_test) > 0.5


def test_bad_arguments_are_refused():
    with pytest.raises(TypeError, match="needs an estimator"):
        guard(LogisticRegression)
    with pytest.raises(TypeError, match="name of a column"):
        guard(pipeline(), groups=np.arange(300))
    with pytest.raises(ValueError, match="on_leak"):
        guard(pipeline(), on_leak="shout")
    with pytest.raises(UsageError, match="unknown rule"):
        guard(pipeline(), ignore=["LG999"])


def test_it_is_a_drop_in():
    plain = pipeline()
    model = guard(plain)
    assert isinstance(model, Pipeline)
    assert is_classifier(model)
    assert model.get_params() == plain.get_params()
    assert repr(model) == repr(plain)
    assert not hasattr(guard(make_pipeline(LinearSVC())), "predict_proba")
    frame = pd.DataFrame(X).add_prefix("f")
    model.set_output(transform="pandas").fit(frame, y)
    assert list(model.feature_names_in_) == list(model[:-1].transform(frame).columns)
    assert plain.predict(frame).tolist() == model.predict(frame).tolist()
    for twin in (clone(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert raised_codes(lambda twin=twin: holdout(twin, SCALED, y)) == {"LG102"}


def test_tags_are_kept():
    pytest.importorskip("sklearn", minversion="1.6")
    assert sklearn.utils.get_tags(guard(pipeline())) == sklearn.utils.get_tags(pipeline())


def test_metadata_is_routed():
    pytest.importorskip("sklearn", minversion="1.4")
    weights = {"params": {"sample_weight": np.linspace(0.1, 5, 300)}}
    with sklearn.config_context(enable_metadata_routing=True):
        models = LogisticRegression(), guard(LogisticRegression())
        for model in models:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        plain, guarded = (cross_val_score(m, X, y, **weights) for m in models)
    assert plain.tolist() == guarded.tolist()


def test_a_pickle_holds_no_rows():
    guarded, plain = (pickle.dumps(m.fit(X, y)) for m in (guard(pipeline()), pipeline()))
    assert len(guarded) < len(plain) + 1000
    with pytest.warns(LeakageWarning, match="not checked"):
        assert pickle.loads(guarded).score(X, y) == pickle.loads(plain).score(X, y)


@pytest.mark.parametrize(
    ("module", "name"), [("xgboost", "XGBClassifier"), ("lightgbm", "LGBMClassifier")]
)
def test_boosting_libraries(module, name):
    plain = getattr(pytest.importorskip(module), name)(n_estimators=5, n_jobs=1)
    model = guard(clone(plain))
    assert model.get_params().keys() == plain.get_params().keys()
    assert cross_val_score(model, X, y).tolist() == cross_val_score(plain, X, y).tolist()
    assert raised_codes(lambda: holdout(pickle.loads(pickle.dumps(model)), SCALED, y)) == {"LG102"}


@pytest.mark.parametrize(
    "estimator", [pipeline(), Ridge(), DecisionTreeRegressor(), StandardScaler()], ids=repr
)
def test_no_estimator_check_is_lost(estimator):
    pytest.importorskip("sklearn", minversion="1.6")  # for `on_fail`
    with warnings.catch_warnings(action="ignore"):
        plain, guarded = (
            {c["check_name"] for c in check_estimator(e, on_fail=None) if c["status"] == "passed"}
            for e in (estimator, guard(clone(estimator)))
        )
    assert len(plain) > 30
    assert guarded >= plain


def test_the_one_telling_column_of_a_large_table_is_found():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(50, 5, (30_000, 300)).astype(np.float32))
    labels = rng.integers(0, 2, 30_000)
    gaps = frame[299].astype(float).where(rng.random(30_000) < 0.9)
    for column, code in ((labels * 2, "LG301"), (gaps.fillna(gaps.mean()), "LG102")):
        frame[299] = column
        assert raised_codes(lambda: holdout(guard(DummyClassifier()), frame, labels)) == {code}


def test_a_giveaway_column_raises_unless_it_is_vouched_for(tmp_path):
    chance = np.random.default_rng(0)
    left = chance.integers(0, 2, 1000)
    frame = pd.DataFrame(chance.normal(size=(1000, 3)), columns=["age", "visits", "spend"])
    frame["complained"] = left ^ (chance.random(1000) < 0.02)
    assert raised_codes(lambda: holdout(guard(pipeline()), frame, left)) == {"LG304"}

    (tmp_path / "leakguard.toml").write_text(
        '[data]\nbefore-outcome = ["complained"]\nafter-outcome = ["spend"]'
    )
    (tmp_path / "train.py").write_text("guard(pipeline())")
    script = compile("guard(pipeline())", str(tmp_path / "train.py"), "eval")
    assert holdout(eval(script), frame.drop(columns="spend"), left) > 0.9
    with pytest.raises(LeakageError, match="`spend` is declared `after-outcome`"):
        holdout(eval(script), frame, left)


def test_copied_rows_raise():
    twice = np.arange(450) % 300
    assert raised_codes(lambda: holdout(guard(pipeline()), X[twice], y[twice])) == {"LG208"}


def leaky_trial(_=None):
    return cross_val_score(guard(LogisticRegression()), SCALED, y).mean()


def test_the_error_comes_back_from_pools():
    context = multiprocessing.get_context("spawn")
    with context.Pool(1) as pool:
        assert raised_codes(lambda: pool.apply_async(leaky_trial).get(timeout=120)) == {"LG102"}
    with ProcessPoolExecutor(1, context) as pool:
        assert raised_codes(pool.submit(leaky_trial).result) == {"LG102"}
    assert raised_codes(lambda: joblib.Parallel(2)([joblib.delayed(leaky_trial)()])) == {"LG102"}


def test_optuna_can_catch_the_error():
    optuna = pytest.importorskip("optuna")
    study = optuna.create_study()
    study.optimize(leaky_trial, n_trials=2, catch=(LeakageError,))
    assert [trial.state.name for trial in study.trials] == ["FAIL", "FAIL"]


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("scoring", ["roc_auc", ["roc_auc", "f1"]])
def test_a_nested_search_never_gives_nan(scoring, n_jobs):
    options = {"scoring": scoring, "n_jobs": n_jobs, "refit": False}
    search = GridSearchCV(guard(LogisticRegression()), {"C": [0.1, 1]}, **options)
    rate = pd.Series(y * 3)
    assert raised_codes(lambda: cross_validate(search, np.c_[X, rate], y)) == {"LG301"}


def test_an_ordinary_failure_is_still_a_nan():
    with pytest.warns(UserWarning, match="Scoring failed"):
        scores = cross_val_score(guard(pipeline()), X, y, scoring=lambda *_: 1 / 0)
    assert np.isnan(scores).all()


def test_a_worker_places_its_finding_at_the_guard():
    with pytest.raises(LeakageError) as raised:
        cross_val_score(guard(LogisticRegression()), SCALED, y, n_jobs=2)
    assert raised.value.findings[0].span.filename == __file__


def test_a_guarded_search_raises_on_an_overlap():
    search = guard(GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}))
    assert holdout(search, X, y) > 0.5
    assert raised_codes(lambda: search.fit(X, y).score(X[200:], y[200:])) == {"LG204"}


def test_it_says_when_it_follows_only_some_columns():
    rng = np.random.default_rng(0)
    wide, labels = rng.normal(50, 5, (12_000, 300)), rng.integers(0, 2, 12_000)
    with pytest.warns(LeakageWarning, match="over 2,000,000 cells, only some columns"):
        holdout(guard(DummyClassifier()), wide, labels)


def test_it_says_when_it_cannot_read_a_table_that_has_a_shape():
    import pyarrow

    rng = np.random.default_rng(0)
    table, labels = pyarrow.table({"area": rng.normal(size=200)}), rng.integers(0, 2, 200)
    with pytest.warns(LeakageWarning, match="`Table` was not checked"):
        guard(DummyClassifier()).fit(table, labels).score(table, labels)


def paths_in(blob):
    return [text for _, text, _ in pickletools.genops(blob) if str(text).startswith("/")]


def test_a_pickle_holds_no_path():
    model, stored = guard(pipeline()).fit(X, y), io.BytesIO()
    joblib.dump(model, stored)
    old = (Path(__file__).with_name("stored") / "fitted.pickle").read_bytes()
    for blob in (pickle.dumps(model), stored.getvalue()):
        assert Path(__file__).name.encode() not in blob
        assert str(Path(__file__).parent).encode() not in blob
    assert paths_in(old)
    assert not paths_in(pickle.dumps(pickle.loads(old)))


def test_an_unguarded_model_loads_without_leakguard():
    search = guard(GridSearchCV(make_pipeline(guard(Ridge())), {"ridge__alpha": [1, 2]})).fit(X, y)
    plain = unguard(search)
    assert (type(plain), type(plain.best_estimator_[0])) == (GridSearchCV, Ridge)
    assert type(search) is not GridSearchCV
    load = (
        "import pickle, sys; sys.modules['leakguard'] = None\n"
        "print(pickle.load(sys.stdin.buffer).predict([[1] * 6])[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", load], input=pickle.dumps(plain))
    assert float(printed) == search.predict([[1] * 6])[0]


def test_an_unguarded_model_can_be_exported():
    skl2onnx = pytest.importorskip("skl2onnx")
    model, sample = guard(pipeline()).fit(X, y), X[:1].astype(np.float32)
    nodes = skl2onnx.to_onnx(unguard(model), sample).graph.node
    assert {"Scaler", "LinearClassifier"} <= {node.op_type for node in nodes}
