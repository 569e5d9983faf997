from collections.abc import Iterator

from leakguard.model.events import Basis
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for train in study.judged_trains():
        if train.label_leak or not train.inputs or not (evidence := train.inputs.giveaways()):
            continue
        named = ", ".join(f"`{item.column}`" for item in evidence if item.column) or "a feature"
        declared = evidence[0].basis is Basis.DECLARED
        if declared:
            fault = "recorded after the outcome"
            remedy = "Drop what is recorded after the outcome, and all that is computed from it."
        else:
            fault = f"{'which' if len(evidence) == 1 else 'each of which'} alone tells the label"
            remedy = (
                "Drop what restates the label or is recorded after it. If a column is known when "
                "the prediction is made, list it as `before-outcome` in [tool.leakguard.data]."
            )
        yield Violation(
            train.site,
            f"{train.name} is given {named}, {fault}",
            remedy,
            messages.model_steps(study, train),
            evidence,
            severity="error" if declared else None,
            columns=[item.column for item in evidence if item.column],
        )


RULE = Rule(
    "LG304",
    what="""
        One feature alone, by its values or by where it is missing, tells the label almost
        perfectly: it restates the label, was recorded after the outcome, or is the row number of a
        file sorted by label. It needs the data, a run, or an `after-outcome` declaration, which
        makes it an error. A strong honest measurement is not one.
    """,
    why="""
        The model reads the answer off one column. That column will be empty, or mean nothing, when
        the answer is really unknown.
    """,
    bad="""
        df = pd.read_csv("members.csv")  # only those who left have paid an `exit_fee`
        X, y = df[["age", "visits", "exit_fee"]], df["left"]
        print(cross_val_score(LogisticRegression(), X, y, scoring="roc_auc"))
    """,
    good="""
        df = pd.read_csv("members.csv")
        X, y = df[["age", "visits"]], df["left"]
        print(cross_val_score(LogisticRegression(), X, y, scoring="roc_auc"))
    """,
    check=check,
    severity="warning",
)
