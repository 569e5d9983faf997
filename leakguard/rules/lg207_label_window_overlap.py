from collections.abc import Iterator

from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for holdout in study.holdouts:
        timing = holdout.train and holdout.train.timing
        if timing and (overlap := timing.label_overlap(holdout.split, holdout.rows)):
            gap = f"a gap of only {overlap.gap}" if overlap.gap else "no gap"
            yield Violation(
                overlap.site,
                f"the label looks {overlap.horizon} ahead, but the split leaves {gap}",
                f"End the training rows at least {overlap.horizon} before the held-out rows start.",
                messages.holdout_steps(holdout),
                [overlap.evidence],
            )


RULE = Rule(
    "LG207",
    what="""
        The label looks ahead (`shift(-h)` with h of 2 or more, a window of dates, or a declared
        `horizon`), the split goes by time, and the gap between its sides is known to be shorter
        than that.
    """,
    why="""
        The last training labels are decided inside the held-out period. A model that was really
        trained when that period began could not have had them.
    """,
    bad="""
        df = pd.read_csv("sales.csv").sort_values("date")
        df["later"] = df["sold"].shift(-14)
        df = df.dropna()
        print(cross_val_score(Ridge(), df[["sold"]], df["later"], cv=TimeSeriesSplit(5)))
    """,
    good="""
        df = pd.read_csv("sales.csv").sort_values("date")
        df["later"] = df["sold"].shift(-14)
        df = df.dropna()
        print(cross_val_score(Ridge(), df[["sold"]], df["later"], cv=TimeSeriesSplit(5, gap=14)))
    """,
    check=check,
    severity="warning",
)
