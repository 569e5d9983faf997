from collections.abc import Iterator

from leakguard.model.requests import SwapArguments
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for score in study.log.scores:
        if score.swapped:
            yield Violation(
                score.site,
                f"{score.name} is given the predictions where the true labels belong",
                "Pass the true labels first and the predictions second.",
                messages.metric_steps(score, "they are taken for the truth here"),
                repair=SwapArguments(score),
            )


RULE = Rule(
    "LG404",
    what="""
        Predictions stand where the true labels belong, in a metric that is not symmetric:
        precision, recall, a classification report, weighted F1, balanced accuracy, R² or MAPE.
        Accuracy, MAE, MSE and plain F1 are the same either way, and are not reported.
    """,
    why="""
        The figure is another one than its name says: precision becomes recall, and R² is measured
        against the spread of the predictions.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(recall_score(model.predict(X_test), y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(recall_score(y_test, model.predict(X_test)))
    """,
    check=check,
)
