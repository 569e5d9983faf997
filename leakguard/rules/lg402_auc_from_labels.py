from collections.abc import Iterator

from leakguard.model.requests import UseScores
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import RANKING, Study


def check(study: Study) -> Iterator[Violation]:
    for score in study.log.scores:
        if score.metric in RANKING and score.from_classes:
            yield Violation(
                score.site,
                f"{score.name} is given predicted classes instead of scores",
                "Pass `predict_proba(...)[:, 1]` or `decision_function(...)`, with no threshold.",
                messages.metric_steps(score, "it needs scores here"),
                repair=UseScores(score),
            )


RULE = Rule(
    "LG402",
    what="""
        ROC AUC, average precision, a ROC or precision-recall curve, or log loss is given
        predicted classes instead of scores.
    """,
    why="""
        These metrics judge a ranking or a probability. Classes give them a single threshold, so
        the figure is not the one its name promises.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(roc_auc_score(y_test, model.predict(X_test)))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
    """,
    check=check,
)
