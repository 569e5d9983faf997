"""The audit that `leakguard explain` shows can be made from a run's log too."""

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, train_test_split
from sklearn.preprocessing import StandardScaler

import leakguard
from leakguard.model.codes import DEFAULT
from leakguard.model.display.style import PLAIN
from leakguard.report import audit as formats
from leakguard.report.audit.outline import AuditReport
from leakguard.rules.audit import audit
from leakguard.runtime.events import recording

X, y = make_classification(300, 6, random_state=0)


@pytest.fixture
def audits(monkeypatch):
    """Of the last log that was judged."""
    found, joined_log = [], recording.joined_log

    def auditing(recordings):
        found[:] = audit(joined_log(recordings), DEFAULT)
        return joined_log(recordings)

    monkeypatch.setattr(recording, "joined_log", auditing)
    return found


def test_a_leak_in_a_run(audits):
    with leakguard.audit():
        scaled = StandardScaler().fit_transform(X)
        X_train, X_test, y_train, y_test = train_test_split(scaled, y, random_state=0)
        LogisticRegression().fit(X_train, y_train).score(X_test, y_test)
    [found] = audits
    assert [(it.name, it.rows, it.stage) for it in found.steps] == [
        ("StandardScaler", "both", "before split")
    ]
    assert [finding.code for finding in found.findings] == ["LG101"]
    for output_format in formats.FORMATS:
        assert "LG101" in formats.render(AuditReport(audits, [], 1), output_format, PLAIN)


def test_the_folds_of_a_run_are_one_evaluation(audits):
    with leakguard.audit():
        for train, test in KFold(3).split(X):
            scaler = StandardScaler().fit(X[train])
            model = LogisticRegression().fit(scaler.transform(X[train]), y[train])
            model.score(scaler.transform(X[test]), y[test])
    [found] = audits
    assert [(it.name, it.rows) for it in found.steps] == [("StandardScaler", "training")]
    assert [(it.name, it.folds) for it in found.splits] == [("KFold", True)]
    assert [it.rows for it in found.scores] == ["held-out"]
    assert {it.topic: it.status for it in found.checks}["preprocessing"] == "passed"
