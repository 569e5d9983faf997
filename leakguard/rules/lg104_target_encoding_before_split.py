from collections.abc import Iterator

from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for leak in study.label_leaks:
        step = leak.use.step
        train, test = messages.sides(leak.holdout)
        yield Violation(
            step.site,
            f"{step.name} builds a feature from the labels of {messages.learned_from(leak)}",
            "Put scikit-learn's TargetEncoder in a Pipeline with the model, "
            "so that each fold encodes from its own training labels."
            if leak.holdout.folds
            else f"Split first. Encode {train} out of fold, as scikit-learn's "
            f"TargetEncoder.fit_transform does, and {test} with the training table.",
            messages.leak_trace(leak, "it reads held-out labels here"),
            repair=study.learn_from_training(leak),
        )


RULE = Rule(
    "LG104",
    what="""
        A feature is built from the labels of held-out rows: by a target encoder, or by label
        means that are mapped, merged or transformed back. Inner folds count.
    """,
    why="""
        Each held-out row's own answer is part of its features, most of all in small categories.
        New rows have no label to lend.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        df["town"] = df["town"].map(df.groupby("town")["price"].mean())
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        df = pd.read_csv("homes.csv")
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        encoder = TargetEncoder(target_type="continuous")
        X_train = encoder.fit_transform(X_train, y_train)
        X_test = encoder.transform(X_test)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
)
