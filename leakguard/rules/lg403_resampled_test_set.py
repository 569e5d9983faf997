from collections.abc import Iterator

from leakguard.model.events import Kind, Trait
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    graver = {leak.use.step.site for leak in study.copied_across}
    for leak in study.leaks_of(Kind.UNDERSAMPLING, Kind.OVERSAMPLING):
        step, scoring = leak.use.step, leak.holdout.scoring
        if (
            scoring
            and leak.use in scoring.prediction.lineage
            and step.site not in graver
            and Trait.BOOTSTRAP not in step.traits
            and not study.behind_outer_test(leak)
        ):
            train, test = messages.sides(leak.holdout)
            yield Violation(
                step.site,
                f"{step.name} changes the class ratio of the held-out rows",
                "Resample inside an imblearn.pipeline.Pipeline with the model, "
                "so that validation folds keep the real ratio."
                if leak.holdout.folds
                else f"Resample {train} alone, and leave {test} at the real ratio.",
                messages.leak_trace(leak, "the classes are rebalanced here"),
                repair=study.learn_from_training(leak),
            )


RULE = Rule(
    "LG403",
    what="""
        Held-out rows were rebalanced: undersampled before the split, or resampled after it.
    """,
    why="""
        Precision, accuracy and their kin depend on the class ratio, so the scores describe a
        population that does not exist.
    """,
    bad="""
        X, y = RandomUnderSampler().fit_resample(X, y)
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = LogisticRegression().fit(X_train, y_train)
        print(f1_score(y_test, model.predict(X_test)))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        X_train, y_train = RandomUnderSampler().fit_resample(X_train, y_train)
        model = LogisticRegression().fit(X_train, y_train)
        print(f1_score(y_test, model.predict(X_test)))
    """,
    check=check,
)
