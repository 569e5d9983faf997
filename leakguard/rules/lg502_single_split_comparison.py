from collections.abc import Iterator

from leakguard.model.events import Rows
from leakguard.rules import messages
from leakguard.rules.holdouts import Scoring
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    if not study.log.complete or any(split.folds for split in study.log.splits):
        return
    first: dict[Rows, Scoring] = {}
    for scoring in study.scorings:
        if scoring.seen is False and not scoring.score.internal:
            earlier = first.setdefault(scoring.prediction.rows, scoring)
            one, other = earlier.prediction.train.name, scoring.prediction.train.name
            if one != other:
                yield Violation(
                    scoring.score.site,
                    f"{one} and {other} are compared on a single split",
                    "Compare the mean and deviation over repeated folds.",
                    [messages.score_step(earlier.score, f"{one} is scored here")],
                    provisional=True,
                )
                return


RULE = Rule(
    "LG502",
    what="""
        Several models are compared on one split, with no repeated folds and no spread.
    """,
    why="""
        A small gap on one split is mostly the luck of that split.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        for model in (Ridge(), SVR()):
            print(model.fit(X_train, y_train).score(X_test, y_test))
    """,
    good="""
        for model in (Ridge(), SVR()):
            scores = cross_val_score(model, X, y, cv=RepeatedKFold())
            print(scores.mean(), scores.std())
    """,
    check=check,
    severity="warning",
)
