from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for leak in study.leaks_of(Kind.ROW_FILTER):
        if not study.behind_outer_test(leak):
            train, _ = messages.sides(leak.holdout)
            yield Violation(
                leak.use.site,
                f"Rows are dropped by {leak.use.step.name} before the split",
                f"Split first, and drop outliers from {train} alone.",
                messages.leak_trace(leak, "the limit is computed here"),
            )


RULE = Rule(
    "LG508",
    what="""
        Rows are filtered by a statistic of all rows before the split.
    """,
    why="""
        The test set loses its hard cases, which production will still send.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        df = df[df["area"] < df["area"].quantile(0.99)]
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        df = pd.read_csv("homes.csv")
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        usual = X_train["area"] < X_train["area"].quantile(0.99)
        X_train, y_train = X_train[usual], y_train[usual]
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
    severity="warning",
)
