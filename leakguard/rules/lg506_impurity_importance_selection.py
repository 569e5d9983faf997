from collections.abc import Iterator

from leakguard.model.events import Kind, Trait
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for use, train in study.uses_in_models(Kind.SELECTION):
        if Trait.IMPURITY in use.step.traits:
            yield Violation(
                use.step.site,
                "Features are chosen by impurity importance",
                "Rank them with sklearn.inspection.permutation_importance on validation rows.",
                [messages.train_step(train)],
            )


RULE = Rule(
    "LG506",
    what="""
        Features are dropped by `feature_importances_` rather than by permutation importance.
    """,
    why="""
        Impurity importance favours columns with many values, and correlated columns share it, so
        useful ones get dropped.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        forest = RandomForestRegressor().fit(X_train, y_train)
        keep = X.columns[forest.feature_importances_ > 0.01]
        model = Ridge().fit(X_train[keep], y_train)
        print(model.score(X_test[keep], y_test))
    """,
    good="""
        df = pd.read_csv("homes.csv")
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        X_fit, X_valid, y_fit, y_valid = train_test_split(X_train, y_train)
        forest = RandomForestRegressor().fit(X_fit, y_fit)
        keep = X.columns[permutation_importance(forest, X_valid, y_valid).importances_mean > 0.01]
        model = Ridge().fit(X_train[keep], y_train)
        print(model.score(X_test[keep], y_test))
    """,
    check=check,
    severity="warning",
)
