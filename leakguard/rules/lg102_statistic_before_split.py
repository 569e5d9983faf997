from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for leak, inner in study.unsupervised_leaks:
        if leak.kind is Kind.STATISTIC and not inner:
            name = leak.use.step.name
            train, test = messages.sides(leak.holdout)
            yield Violation(
                leak.use.site,
                f"{name} is taken over {messages.learned_from(leak)}",
                f"Compute {name} inside each fold, from its training rows: "
                "a transformer in a Pipeline does that."
                if leak.holdout.folds
                else f"Split first, take {name} from {train} alone, and apply it to {test} too.",
                messages.leak_trace(leak, "it summarises held-out rows here"),
                repair=study.learn_from_training(leak),
            )


RULE = Rule(
    "LG102",
    what="""
        A statistic written by hand (a mean or median fill, a z-score, quantile clipping, `qcut`,
        frequency encoding, group means of a feature) is taken over rows that include held-out
        ones, and goes into the features.
    """,
    why="""
        The training features carry a summary of the held-out rows. New data gets no such help, so
        the score is better than the model.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        df["area"] = df["area"].fillna(df["area"].median())
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        df = pd.read_csv("homes.csv")
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        typical = X_train.median()
        X_train, X_test = X_train.fillna(typical), X_test.fillna(typical)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
)
