from collections.abc import Iterator

from leakguard.model.events import Metric
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    if study.never_measures(Metric.PRECISION_RECALL) and not any(
        score.thresholded for score in study.log.scores
    ):
        for score, evidence in study.imbalanced(Metric.LABELS, Metric.ACCURACY):
            yield Violation(
                score.site,
                "Only the default threshold is looked at, on imbalanced labels",
                "Tabulate precision and recall over thresholds, and pick one on validation rows.",
                evidence=[evidence],
                provisional=True,
            )
            return


RULE = Rule(
    "LG503",
    what="""
        The labels are imbalanced, and only the 0.5 threshold is ever looked at.
    """,
    why="""
        With a rare class few scores pass 0.5, so that one threshold hides the trade between
        recall and false alarms.
    """,
    bad="""
        X, y = make_classification(1000, weights=[0.95])
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(f1_score(y_test, model.predict(X_test)))
    """,
    good="""
        X, y = make_classification(1000, weights=[0.95])
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(precision_recall_curve(y_test, model.predict_proba(X_test)[:, 1]))
    """,
    check=check,
    severity="warning",
)
