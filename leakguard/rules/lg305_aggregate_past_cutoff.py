from collections import defaultdict
from collections.abc import Iterator

from leakguard.model.events import LateEvents
from leakguard.model.findings import Span
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    # One statement may make many features, and a baseline accepts only those that it has seen.
    features: dict[Span, set[str]] = defaultdict(set)
    for late, _ in study.late_events:
        features[late.step.site.statement()].update(_features(late))
    for late, train in study.late_events:
        if train.label_leak:
            continue  # LG301 is the more direct fault
        action = "joins" if late.by_join else "summarises"
        if not late.bounded:
            reach = f"with no upper bound on `{late.column}`"
        elif late.days and late.days > 2:
            reach = f"whose `{late.column}` lies up to {late.days:.0f} days after the cutoff"
        else:
            reach = f"whose `{late.column}` lies after the cutoff"
        cutoff = f"each row's `{late.cutoff.column}`" if late.cutoff.column else "the cutoff"
        yield Violation(
            late.step.site,
            f"a feature {action} events {reach}",
            f"Keep only the events whose `{late.column}` is before {cutoff}.",
            [
                TraceStep("step", late.step.site, "events after the cutoff are read here"),
                messages.train_step(train),
            ],
            [late.cutoff],
            columns=features[late.step.site.statement()],
        )


def _features(late: LateEvents) -> list[str]:
    step = late.step
    named = [name if late.by_join else f"{step.name}({name})" for name in step.reads]
    return named or [step.name]


RULE = Rule(
    "LG305",
    what="""
        Rows have a prediction time, and a feature summarises or joins timestamped events with no
        bound on their time, or too late a bound. The prediction time is a snapshot or cutoff
        column, or the start of the window in which the label is decided. In frames or in SQL.
    """,
    why="""
        The feature knows what happened after the prediction was due. A customer who left has no
        later orders, so the model reads the outcome from a count that production cannot compute.
    """,
    bad="""
        orders = pd.read_csv("orders.csv", parse_dates=["ordered_at"])
        later = orders[orders["ordered_at"] >= "2024-10-01"]
        spend = orders.groupby("customer_id")[["amount"]].sum()
        stayed = spend.index.isin(later["customer_id"])
        print(cross_val_score(LogisticRegression(), spend, stayed, scoring="roc_auc"))
    """,
    good="""
        orders = pd.read_csv("orders.csv", parse_dates=["ordered_at"])
        later = orders[orders["ordered_at"] >= "2024-10-01"]
        spend = orders[orders["ordered_at"] < "2024-10-01"].groupby("customer_id")[["amount"]].sum()
        stayed = spend.index.isin(later["customer_id"])
        print(cross_val_score(LogisticRegression(), spend, stayed, scoring="roc_auc"))
    """,
    check=check,
)
