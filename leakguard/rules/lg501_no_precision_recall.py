from collections.abc import Iterator

from leakguard.model.events import Metric
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    if study.never_measures(Metric.PRECISION_RECALL, Metric.LABELS):
        for score, evidence in study.imbalanced(Metric.ROC):
            yield Violation(
                score.site,
                "ROC AUC stands alone on imbalanced labels",
                "Report average_precision_score or a precision-recall curve beside it.",
                evidence=[evidence],
                provisional=True,
            )
            return


RULE = Rule(
    "LG501",
    what="""
        The labels are imbalanced, and ROC AUC is reported with no precision-recall measure.
    """,
    why="""
        A sea of negatives keeps the false-positive rate low, so ROC AUC can look fine while most
        alarms are false.
    """,
    bad="""
        X, y = make_classification(1000, weights=[0.95])
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        scores = model.predict_proba(X_test)[:, 1]
        print(roc_auc_score(y_test, scores))
    """,
    good="""
        X, y = make_classification(1000, weights=[0.95])
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        scores = model.predict_proba(X_test)[:, 1]
        print(roc_auc_score(y_test, scores))
        print(average_precision_score(y_test, scores))
    """,
    check=check,
    severity="warning",
)
