from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for use, train in study.uses_in_models(Kind.LOOK_AHEAD):
        if train.facts and (evidence := train.facts.time_order()):
            yield Violation(
                use.step.site,
                f"{use.step.name} builds a feature from later rows",
                "Look back only: shift by a positive number, fill forwards, "
                "and let windows end at the current row.",
                [
                    TraceStep("step", use.step.site, "it reads later rows here"),
                    messages.train_step(train),
                ],
                [evidence],
            )


RULE = Rule(
    "LG302",
    what="""
        A feature of time-ordered rows reads later rows: a negative `shift`, `diff` or
        `pct_change`, a backward fill, a centred window, interpolation, a forward `merge_asof`,
        SQL's `LEAD` or `FOLLOWING`, or a smoothing or decomposition of the whole series.
        A label built this way is right.
    """,
    why="""
        At prediction time the later rows have not happened yet, so the feature cannot be computed
        as it was in training.
    """,
    bad="""
        df = pd.read_csv("sales.csv").sort_values("date")
        df["trend"] = df["visits"].rolling(7, center=True).mean()
        df = df.dropna()
        print(cross_val_score(Ridge(), df[["trend"]], df["sold"], cv=TimeSeriesSplit(5)))
    """,
    good="""
        df = pd.read_csv("sales.csv").sort_values("date")
        df["trend"] = df["visits"].rolling(7).mean()
        df = df.dropna()
        print(cross_val_score(Ridge(), df[["trend"]], df["sold"], cv=TimeSeriesSplit(5)))
    """,
    check=check,
)
