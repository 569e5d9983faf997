from collections.abc import Iterator

from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for train in study.judged_trains():
        if train.label_leak:
            yield Violation(
                train.site,
                f"{train.name} is given its answer: {train.label_leak}",
                "Keep only features that are known before the label is, "
                "and shift anything computed from the label by at least one row.",
                messages.model_steps(study, train),
            )


RULE = Rule(
    "LG301",
    what="""
        The label is among the features, or a column computed from the same row's label is, or the
        label is computed from the same row's features alone.
    """,
    why="""
        The model reads the answer off its input. That input will not exist when the answer is
        really unknown.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        df["per_m2"] = df["price"] / df["area"]
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        df = pd.read_csv("homes.csv")
        df["per_room"] = df["area"] / df["rooms"]
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
)
