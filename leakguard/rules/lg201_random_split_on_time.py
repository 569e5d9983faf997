from collections.abc import Iterator

from leakguard.model.requests import Resplit
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for holdout in study.judged_splits():
        split = holdout.split
        if split and split.backwards:
            yield Violation(
                split.site,
                f"{split.name} puts the later rows in training, and holds out the earlier ones",
                "Train on the earlier rows, and hold out the later ones.",
                messages.holdout_steps(holdout),
                filter(None, [split.facts.time_order() if split.facts else None]),
            )
        elif split and not split.guard and split.facts and (evidence := split.facts.time_order()):
            order = f"`{evidence.column}`" if evidence.column else "time"
            if split.folds:
                how = "pass cv=TimeSeriesSplit()"
            elif split.name == messages.UNSEEN_SPLITTER:
                how = "hold out the latest rows, or take the folds of TimeSeriesSplit"
            else:
                how = "hold out the latest rows, as train_test_split(..., shuffle=False) does"
            both = f" {messages.BOTH_WAYS}" if split.facts.repeated_entities() else ""
            yield Violation(
                split.site,
                f"{split.name} splits time-ordered rows without regard to time",
                f"Sort by {order}, and {how}.{both}",
                messages.holdout_steps(holdout),
                [evidence],
                repair=Resplit(split, evidence, split.facts.repeated_entities()),
            )


RULE = Rule(
    "LG201",
    what="""
        Time-ordered rows, or overlapping windows of them, are split at random, or by `KFold`,
        `StratifiedKFold` or `cv=int`, or cut so that the training side is the later one. It needs
        evidence of time order.
    """,
    why="""
        The model trains on rows from after the ones it is judged on. In production the future is
        not there to learn from.
    """,
    bad="""
        df = pd.read_csv("sales.csv").sort_values("date")
        df["before"] = df["sold"].shift(1)
        df = df.dropna()
        X, y = df[["before"]], df["sold"]
        print(cross_val_score(Ridge(), X, y, cv=5))
    """,
    good="""
        df = pd.read_csv("sales.csv").sort_values("date")
        df["before"] = df["sold"].shift(1)
        df = df.dropna()
        X, y = df[["before"]], df["sold"]
        print(cross_val_score(Ridge(), X, y, cv=TimeSeriesSplit(5)))
    """,
    check=check,
)
