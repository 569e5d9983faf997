from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.steering import steered_scores
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for step, score, rows, _ in steered_scores(study, Kind.CHOICE):
        yield Violation(
            step.site,
            f"{step.name} steers a choice on "
            f"{messages.shared(step.rows, rows)} that then score the result",
            "Choose on validation rows or inner folds, and report the score of a test set "
            "that took no part in the choice.",
            [
                TraceStep("step", step.site, "this score steers the choice"),
                messages.score_step(score, "the choice is scored on the same rows here"),
            ],
            provisional=True,
        )


RULE = Rule(
    "LG205",
    what="""
        A parameter, threshold or model is picked by its score on some rows, and the choice is
        then scored on the same rows, with no untouched set behind them. A validation score does not
        excuse tuning on the test set.
    """,
    why="""
        The best of many tries is partly luck on those very rows, and the reported score keeps
        that luck.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        search = GridSearchCV(SVR(), {"C": [1, 10]}).fit(X, y)
        model = SVR(**search.best_params_).fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        search = GridSearchCV(SVR(), {"C": [1, 10]}).fit(X_train, y_train)
        print(search.score(X_test, y_test))
    """,
    check=check,
)
