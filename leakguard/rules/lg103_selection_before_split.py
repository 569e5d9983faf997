from collections.abc import Iterator

from leakguard.model.events import Kind, Trait
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for leak in study.leaks_of(Kind.SELECTION):
        step = leak.use.step
        if Trait.BY_SCORE in step.traits and study.has_independent_test_score(step.rows):
            continue
        train, test = messages.sides(leak.holdout)
        yield Violation(
            step.site,
            f"{step.name} picks features with the labels of {messages.learned_from(leak)}",
            "Select inside a Pipeline with the model, so that each fold chooses its own columns."
            if leak.holdout.folds
            else f"Split first, choose the columns on {train} alone, and keep the same in {test}.",
            messages.leak_trace(leak, "it reads held-out labels here"),
            repair=study.learn_from_training(leak),
        )


RULE = Rule(
    "LG103",
    what="""
        Features are chosen or projected with the labels of held-out rows: by a selector, LDA,
        PLS, importances, or correlation with the target. Inner folds count.
    """,
    why="""
        Columns that fit the held-out labels by chance are kept. With many columns, pure noise
        scores far above chance.
    """,
    bad="""
        X = SelectKBest(f_regression, k=10).fit_transform(X, y)
        print(cross_val_score(Ridge(), X, y))
    """,
    good="""
        model = make_pipeline(SelectKBest(f_regression, k=10), Ridge())
        print(cross_val_score(model, X, y))
    """,
    check=check,
)
