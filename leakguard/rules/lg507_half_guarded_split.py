from collections.abc import Iterator

from leakguard.model.events import Guard
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    whole = [split for split in study.log.splits if split.guard == Guard.TIME | Guard.ENTITY]
    for holdout in study.judged_splits():
        split = holdout.split
        if not (split and split.facts and split.guard in (Guard.TIME, Guard.ENTITY)):
            continue
        # Folds within rows that are already cut both ways only steer; they report nothing.
        if split.folds and any(split.test.within(outer.train) for outer in whole):
            continue
        if any(other.site == split.site for other in whole):  # the program picks by the data
            continue
        if (time := split.facts.time_order()) and (entities := split.facts.repeated_entities()):
            kept, lost = ("time", "entities") if split.guard is Guard.TIME else ("entities", "time")
            yield Violation(
                split.site,
                f"{split.name} respects {kept} but not {lost}",
                "TimeSeriesSplit is enough for known entities later on, and GroupKFold for new "
                f"ones in the same period. {messages.BOTH_WAYS}",
                messages.holdout_steps(holdout),
                [time, entities],
            )


RULE = Rule(
    "LG507",
    what="""
        Rows are both time-ordered and grouped, and the split respects only one of the two. Scoring
        known entities in a later period is a sound design, so only `guard(groups=..., time=...)`
        turns this rule on by itself.
    """,
    why="""
        A split by entity still trains on the future, and a split by time still meets known
        entities. Either flatters a model meant for new entities later on.
    """,
    bad="""
        df = pd.read_csv("usage.csv").sort_values(["user_id", "date"])
        X, y = df[["minutes"]], df["spend"]
        print(cross_val_score(Ridge(), X, y, cv=GroupKFold(5), groups=df["user_id"]))
    """,
    good="""
        df = pd.read_csv("usage.csv").sort_values(["user_id", "date"])
        X, y = df[["minutes"]], df["spend"]
        folds = GroupTimeSeriesSplit(time=df["date"])
        print(cross_val_score(Ridge(), X, y, cv=folds, groups=df["user_id"]))
    """,
    check=check,
    severity="warning",
)
