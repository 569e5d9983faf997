from collections.abc import Iterator

from leakguard.model.requests import Resplit
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for holdout in study.judged_splits():
        split = holdout.split
        if not (split and not split.guard and split.facts):
            continue
        if evidence := split.facts.repeated_entities():
            entity = f"`{evidence.column}`" if evidence.column else "entity"
            splitter = "GroupKFold" if split.folds else "GroupShuffleSplit"
            if split.name == messages.UNSEEN_SPLITTER:
                splitter += " or GroupKFold"
            remedy = f"Split with {splitter}, and pass the {entity} column as `groups`."
            if split.facts.time_order():
                remedy += f" Or split by time, with TimeSeriesSplit. {messages.BOTH_WAYS}"
            yield Violation(
                split.site,
                f"{split.name} puts rows of the same {entity} on both sides",
                remedy,
                messages.holdout_steps(holdout),
                [evidence],
                repair=Resplit(split, split.facts.time_order(), evidence),
            )


RULE = Rule(
    "LG202",
    what="""
        One user, patient or other entity has several rows, and the split goes neither by entity
        nor by time. It needs evidence of repeated entities.
    """,
    why="""
        The model can recognise an entity that it has already seen, so the score says little about
        new ones.
    """,
    bad="""
        df = pd.read_csv("visits.csv")
        df["so_far"] = df.groupby("patient_id")["dose"].cumsum()
        X, y = df[["so_far", "age"]], df["pressure"]
        print(cross_val_score(Ridge(), X, y, cv=KFold(5, shuffle=True)))
    """,
    good="""
        df = pd.read_csv("visits.csv")
        df["so_far"] = df.groupby("patient_id")["dose"].cumsum()
        X, y = df[["so_far", "age"]], df["pressure"]
        print(cross_val_score(Ridge(), X, y, cv=GroupKFold(5), groups=df["patient_id"]))
    """,
    check=check,
)
