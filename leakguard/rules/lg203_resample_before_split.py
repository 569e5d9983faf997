from collections.abc import Iterator

from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for leak in study.copied_across:
        step = leak.use.step
        train, _ = messages.sides(leak.holdout)
        yield Violation(
            step.site,
            f"{step.name} multiplies {messages.learned_from(leak)}",
            "Resample inside an imblearn.pipeline.Pipeline with the model, "
            "so that only each fold's training rows are multiplied."
            if leak.holdout.folds
            else f"Split first, and resample {train} alone.",
            messages.leak_trace(leak, "the copies are made here"),
            repair=study.learn_from_training(leak),
        )


RULE = Rule(
    "LG203",
    what="""
        Rows are oversampled, synthesised or augmented before the split or the folds. Inner folds
        count.
    """,
    why="""
        Copies and blends of one row land on both sides, so the model is judged on rows that it
        has in effect seen.
    """,
    bad="""
        X, y = SMOTE().fit_resample(X, y)
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(f1_score(y_test, model.predict(X_test)))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        X_train, y_train = SMOTE().fit_resample(X_train, y_train)
        model = LogisticRegression().fit(X_train, y_train)
        print(f1_score(y_test, model.predict(X_test)))
    """,
    check=check,
)
