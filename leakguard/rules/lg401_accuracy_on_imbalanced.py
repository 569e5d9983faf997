from collections.abc import Iterator

from leakguard.model.events import Metric
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    if study.only_measures(Metric.ACCURACY):
        for score, evidence in study.imbalanced(Metric.ACCURACY):
            yield Violation(
                score.site,
                "Accuracy is the only metric, and the labels are imbalanced",
                "Report precision and recall too, with classification_report or "
                "average_precision_score, beside the score of always answering the common class.",
                [messages.score_step(score, f"{score.name} measures accuracy here")],
                [evidence],
                provisional=True,
            )
            return


RULE = Rule(
    "LG401",
    what="""
        Accuracy is the only metric that the program computes, and there is evidence that the
        labels are imbalanced.
    """,
    why="""
        Always answering the common class is already highly accurate, so accuracy cannot show
        whether the rare class is ever found.
    """,
    bad="""
        X, y = make_classification(1000, weights=[0.95])
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(accuracy_score(y_test, model.predict(X_test)))
    """,
    good="""
        X, y = make_classification(1000, weights=[0.95])
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(classification_report(y_test, model.predict(X_test)))
    """,
    check=check,
)
