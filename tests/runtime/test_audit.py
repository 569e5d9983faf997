import gc
import inspect
import pickle
import random
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import leakguard
from leakguard.runtime.detectors import preprocessing
from leakguard.runtime.events import recording
from leakguard.runtime.fingerprints import hashing

X, y = make_classification(300, 6, random_state=0)
LEAK = "X, y = arrays()\nX = StandardScaler().fit_transform(X){}\njudge(*split(X, y))\n"


def codes(report):
    return [finding.code for finding in report.findings]


def hooked_state():
    functions = LogisticRegression.fit, train_test_split, KFold.split, pd.DataFrame.drop
    kept = [(f.__code__, dict(vars(f))) for f in functions]
    return kept, list(sys.meta_path), set(vars(BaseEstimator))


def test_the_report_counts_and_reads_well(audited):
    report = audited(LEAK.format("  # <b>größer</b>"))
    (finding,) = report.findings
    assert finding.message == "StandardScaler is fitted on 400 rows, 100 of which are held out"
    assert (finding.span.row, finding.span.column, finding.span.end_column) == (2, 5, 38)
    assert [label.role for label in finding.trace] == ["step", "split", "train", "score"]
    assert str(report).endswith(
        "Followed 1 of 1 evaluation in 2 files: 1 error.\nChecked 2 fits and 1 scoring."
    )
    assert "&lt;b&gt;größer" in report._repr_html_()
    assert '"code": "LG101"' in report.render("json")
    with pytest.raises(leakguard.LeakageError, match="LG101"):
        report.raise_for_findings()


def test_suppressions_selection_and_configuration(audited, tmp_path):
    assert codes(audited(LEAK.format("  # leakguard: ignore[LG101] on purpose"))) == []
    assert codes(audited(LEAK.format(""), ignore=["LG1"])) == []
    config = tmp_path / "leakguard.toml"
    config.write_text('[data]\ngroups = ["shop_kind"]\nimbalanced = ["y"]\n')
    source = "df = table()\njudge(*split(df[NUMBERS], df['y']))"
    assert codes(audited(source)) == []
    assert sorted(codes(audited(source, config=config))) == ["LG202", "LG401"]


def test_nothing_is_left_behind_after_an_exception():
    before = hooked_state()
    with pytest.raises(ValueError, match="inconsistent"), leakguard.audit() as report:
        assert "sample_weight" in inspect.signature(LogisticRegression.fit).parameters
        model = LogisticRegression().fit(X, y)
        model.score(X[:50], y[:50])
        LogisticRegression().fit(X, y[:7])
    assert hooked_state() == before
    assert codes(report) == ["LG204"]
    assert pickle.dumps(model) == pickle.dumps(LogisticRegression().fit(X, y))
    assert report.fits == 1


def test_audits_nest():
    with leakguard.audit() as outer:
        with leakguard.audit() as inner:
            cross_val_score(LogisticRegression(), X, y, cv=3)
        LogisticRegression().fit(X, y)
    assert (inner.fits, outer.fits) == (3, 4)


def test_watching_changes_nothing():
    xgboost = pytest.importorskip("xgboost")

    def program():
        random.seed(0)
        np.random.seed(0)
        state = np.random.RandomState(0)
        frame = pd.DataFrame(X).add_prefix("f").assign(user_id=np.arange(300) // 3)
        a, b, y_train, _ = train_test_split(frame.sample(frac=1), y, random_state=state)
        models = (
            RandomForestClassifier(3),
            xgboost.XGBClassifier(n_estimators=3, random_state=state),
        )
        results = [model.fit(a, y_train).predict_proba(b) for model in models]
        results += [cross_val_score(models[0], a, y_train, cv=KFold(3, shuffle=True)), frame.values]
        return [r.tobytes() for r in results], random.random(), np.random.rand(), state.rand()

    with leakguard.audit() as report:
        watched = program()
    assert watched == program()
    assert report.fits == 5


def test_input_that_is_overwritten_or_can_be_read_only_once(audited):
    source = "X, y = arrays()\nStandardScaler(copy=False).fit_transform(X)\njudge(*masked(X, y))"
    assert codes(audited(source)) == ["LG101"]
    report = audited("assert TfidfVectorizer().fit_transform(iter(texts()[0])).shape[0] == 300")
    assert report.notes == ["Data passed as `list_iterator` was not checked."]


def test_a_class_of_the_script_reaches_workers(audited):
    source = """
class Shift(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.by_ = super().get_params() or 1
        return self
    def transform(self, X):
        return X + self.by_
model = make_pipeline(Shift(), Logit())
assert cross_val_score(model, *arrays(), n_jobs=2, error_score="raise").mean() > 0.5
"""
    report = audited(source)
    assert (codes(report), report.fits) == ([], 5)


def test_a_fault_in_the_checker_is_reported_and_breaks_nothing(monkeypatch):
    monkeypatch.setattr(preprocessing, "statistics", lambda *_, **__: 1 / 0)
    with leakguard.audit() as report:
        scores = cross_val_score(LogisticRegression(), X, y)
    assert scores.tolist() == cross_val_score(LogisticRegression(), X, y).tolist()
    assert codes(report) == ["LG001"]
    assert "ZeroDivisionError" in report.findings[0].message


def test_a_large_table_is_followed_by_some_columns(audited, monkeypatch):
    monkeypatch.setattr(hashing, "CELL_LIMIT", 1000)
    report = audited(LEAK.format("").replace("split", "masked"))
    assert codes(report) == ["LG101"]
    assert "only some columns" in report.notes[0]


def test_a_long_loop_keeps_its_findings_but_not_its_events(monkeypatch):
    monkeypatch.setattr(recording, "_MAX_EVENTS", 60)
    monkeypatch.setattr(recording, "_KEPT_AT_EACH_END", 2)
    sizes = []
    with leakguard.audit() as report:
        for turn in range(300):
            if turn == 150:
                tracemalloc.start()
            a, b, y_train, y_test = train_test_split(X[:60] + turn, y[:60], random_state=turn)
            model = Nearest().fit(*((X[:60] + turn, y[:60]) if turn == 9 else (a, y_train)))
            model.score(a, y_train), model.score(b, y_test)
            if turn > 220 and turn % 7 == 0:
                gc.collect()  # when cycles are freed differs from run to run
                sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert codes(report) == ["LG204"]
    assert report.fits == 300
    assert max(sizes[-3:]) < 1.2 * max(sizes[:3])


class Nearest(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.zeros(len(X))

    def score(self, X, y):
        return 0.5


def test_a_guard_inside_an_audit():
    model = leakguard.guard(make_pipeline(StandardScaler(), LogisticRegression()))
    with leakguard.audit() as report:
        cross_val_score(model, X, y)
        model.fit(X[:200], y[:200]).score(X[200:], y[200:])
    assert (codes(report), report.fits, report.scorings) == ([], 6, 6)


def test_scores_that_cannot_be_traced_are_named(audited):
    report = audited(
        "X_train, X_test, y_train, y_test = split(*arrays())\n"
        "Logit().fit(X_train, y_train).score(X_test, y_test)\n"
        "accuracy_score(y_test, np.zeros(len(y_test)))\n"
        "roc_auc_score(y_test, rng.random(len(y_test)))\n"
        "np.mean(Knn().fit(X_train, y_train).predict(X_test[:50]) == y_test[:50])\n"
        "learning_curve(Logit(), X_train, y_train, cv=2, train_sizes=[50])\n"
    )
    assert not report.findings
    assert [gap.span.row for gap in report.gaps] == [4, 6]
    assert "Followed 2 of 4 evaluations" in str(report)


def test_predictions_that_are_scored_by_hand_are_a_gap(audited):
    source = (
        "X_train, X_test, y_train, y_test = split(*arrays())\n"
        "model = Logit().fit(X_train, y_train)\n"
        "np.mean(model.predict(X_test) == y_test)"
    )
    (finding,) = audited(source, extend_select=["LG003"]).findings
    assert (finding.code, finding.span.row) == ("LG003", 3)
    assert not audited(source + "  # leakguard: ignore[LG003]").gaps


def test_a_test_of_two_samples_counts_both(audited):
    (finding,) = audited(
        "X, y = pd.DataFrame(rng.normal(size=(80, 300))), np.arange(80) % 2\n"
        "keep = np.argsort(stats.ttest_ind(X[y == 1], X[y == 0]).pvalue)[:10]\n"
        "cross_val_score(Logit(), X[keep], y)"
    ).findings
    assert "80 rows, 16 of which" in finding.message


def test_folds_that_are_gathered_for_several_models_are_traced(audited):
    report = audited(
        "X, y = arrays()\n"
        "gathered = {0.01: np.zeros(400), 1: np.zeros(400)}\n"
        "for train, test in KFold(4, shuffle=True).split(X):\n"
        "    for C, scores in gathered.items():\n"
        "        scores[test] = Logit(C=C).fit(X[train], y[train]).predict_proba(X[test])[:, 1]\n"
        "[roc_auc_score(y, scores) for scores in gathered.values()]"
    )
    assert (report.scorings, report.gaps, report.findings) == (2, [], [])
