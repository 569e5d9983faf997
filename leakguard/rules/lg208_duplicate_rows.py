from collections.abc import Iterator

from leakguard.model.events import Kind, Rows
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    covered: list[Rows] = []  # dropping the copies also mends the splits of these rows
    for holdout in study.holdouts:
        train, split = holdout.train, holdout.split
        if not (train and train.inputs) or any(map(holdout.rows.within, covered)):
            continue
        uses = [*train.lineage, *(leak.use for leak in study.copied_across)]
        if any(
            use.step.kind is Kind.OVERSAMPLING and use.step.rows.overlaps(train.rows) is not False
            for use in uses
        ):
            continue  # the program made the copies, which is LG203
        if evidence := train.inputs.duplicates(holdout.rows):
            covered += [split.train] if split else []
            yield Violation(
                split.site if split else train.site,
                f"{split.name if split else 'the split'} puts copies of a row on both sides",
                "Call `drop_duplicates` on the features and the label before the split.",
                messages.holdout_steps(holdout),
                [evidence],
            )


RULE = Rule(
    "LG208",
    what="""
        The table holds rows that are equal in every feature and the label, far beyond what the
        columns' variety explains, so that 5% or more of the held-out rows have a twin in training.
        It needs the data or a run.
    """,
    why="""
        The model is judged on rows that it has already seen, which rewards remembering them.
    """,
    bad="""
        df = pd.read_csv("listings.csv")  # many homes were listed twice
        X, y = df[["area", "age"]], df["price"]
        print(cross_val_score(Ridge(), X, y, cv=KFold(5, shuffle=True)))
    """,
    good="""
        df = pd.read_csv("listings.csv").drop_duplicates()
        X, y = df[["area", "age"]], df["price"]
        print(cross_val_score(Ridge(), X, y, cv=KFold(5, shuffle=True)))
    """,
    check=check,
    severity="warning",
)
