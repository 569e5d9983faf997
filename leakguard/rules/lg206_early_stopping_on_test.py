from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.steering import steered_scores
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for step, score, rows, train in steered_scores(study, Kind.CHECKPOINT):
        stopped = next((it for it in study.log.trains if it.site == step.site), train)
        yield Violation(
            step.site,
            f"{stopped.name if stopped else 'the model'} stops early by "
            f"{messages.shared(step.rows, rows)} that it is then scored on",
            "Cut a validation part from the training rows for early stopping, "
            "and score rows that it never watched.",
            [
                TraceStep("train", step.site, "these rows decide when training stops", step.guess),
                messages.score_step(score, "the same rows are scored here"),
            ],
            provisional=True,
        )


RULE = Rule(
    "LG206",
    what="""
        Early stopping or a best checkpoint is steered by the rows that the model is then scored
        on, with no untouched scored set behind them. A validation score does not excuse stopping by
        the test set.
    """,
    why="""
        Training stops at the round that happens to suit those rows best, so their score is
        optimistic.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = XGBRegressor(early_stopping_rounds=20)
        model.fit(X_train, y_train, eval_set=[(X_test, y_test)])
        print(model.score(X_test, y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        X_fit, X_stop, y_fit, y_stop = train_test_split(X_train, y_train)
        model = XGBRegressor(early_stopping_rounds=20)
        model.fit(X_fit, y_fit, eval_set=[(X_stop, y_stop)])
        print(model.score(X_test, y_test))
    """,
    check=check,
)
