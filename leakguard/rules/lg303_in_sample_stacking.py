from collections.abc import Iterator

from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for train in study.log.trains:
        for prediction in sorted(train.stacked_on, key=lambda p: p.train.serial):
            base = prediction.train
            if train.wrapped and base.site == train.site:
                continue  # an estimator that refits its one model stacks nothing
            if prediction.rows.overlaps(base.rows) and train.rows.overlaps(base.rows):
                yield Violation(
                    train.site,
                    f"{train.name} is trained on what {base.name} predicts for its own "
                    "training rows",
                    "Train it on out-of-fold predictions, from cross_val_predict or by "
                    "StackingClassifier or StackingRegressor.",
                    [
                        TraceStep("step", base.site, f"{base.name} is trained here"),
                        TraceStep("use", prediction.site, "it predicts on the same rows here"),
                        messages.train_step(train),
                    ],
                )


RULE = Rule(
    "LG303",
    what="""
        A meta-model or calibrator has, as features, predictions that the base models made for
        their own training rows.
    """,
    why="""
        Those predictions are far better than any on new rows, so the meta-model trusts whichever
        base model memorised most.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        base = RandomForestRegressor().fit(X_train, y_train)
        top = Ridge().fit(base.predict(X_train).reshape(-1, 1), y_train)
        print(top.score(base.predict(X_test).reshape(-1, 1), y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        stack = StackingRegressor([("forest", RandomForestRegressor())], Ridge())
        print(stack.fit(X_train, y_train).score(X_test, y_test))
    """,
    check=check,
)
