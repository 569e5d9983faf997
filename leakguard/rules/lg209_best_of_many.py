from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.steering import steered_scores
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    if not (study.log.best_scores and study.log.complete):
        return
    scored_again = [
        steering.step
        for kind in (Kind.CHOICE, Kind.CHECKPOINT)
        for steering in steered_scores(study, kind)
    ]
    for step, train, report in study.log.best_scores:
        split = study.split_holding_out(step.rows)
        if (
            study.called(step.rows) == "test"
            and not (train and study.called(train.rows) == "test")  # the whole table is so named
            and not (split and split.folds)
            and not any(other.site == step.site for other in scored_again)
            and not study.has_independent_test_score(step.rows, train)
        ):
            yield Violation(
                step.site,
                "The best of several scores on the test set is reported as the result",
                "Pick the epoch, seed or setting on validation rows, and score the test set once. "
                "Over seeds, report the mean and the spread.",
                [
                    *([messages.train_step(train)] if train else []),
                    TraceStep("step", step.site, "each try is scored on the test set here"),
                    TraceStep("score", report, "the best score is reported here"),
                ],
            )


RULE = Rule(
    "LG209",
    what="""
        The best of several scores, over epochs, seeds, parameters or thresholds, on rows that the
        program calls its test set is reported as it stands, and no untouched set is scored.
        Where the choice is scored again, it is LG205 or LG206.
    """,
    why="""
        Each score is the model's merit plus luck, and the highest has the most luck in it. New
        rows will score lower.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        models = [SVC(C=C).fit(X_train, y_train) for C in (0.1, 1, 10)]
        scores = [f1_score(y_test, model.predict(X_test)) for model in models]
        print(max(scores))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        search = GridSearchCV(SVC(), {"C": [0.1, 1, 10]}, scoring="f1").fit(X_train, y_train)
        print(f1_score(y_test, search.predict(X_test)))
    """,
    check=check,
    severity="warning",
)
