from collections.abc import Iterator

from leakguard.model.events import Kind, Trait
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for use, train in study.uses_in_models(Kind.TARGET_ENCODING):
        if Trait.UNSMOOTHED in use.step.traits:
            yield Violation(
                use.step.site,
                f"{use.step.name} is used with no smoothing",
                "Shrink it as `(count * mean + m * prior) / (count + m)`, or use TargetEncoder.",
                [messages.train_step(train)],
            )


RULE = Rule(
    "LG505",
    what="""
        A hand-written target encoding does not shrink small categories to the global mean.
    """,
    why="""
        The mean of a handful of labels is mostly noise, and the model learns it as signal.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        train, test = train_test_split(df)
        train = train.reset_index(drop=True)
        for rest, fold in KFold(5).split(train):
            prices = train.iloc[rest].groupby("town")["price"]
            level = prices.mean()
            train.loc[fold, "level"] = train.loc[fold, "town"].map(level)
        model = Ridge().fit(train[["level"]], train["price"])
    """,
    good="""
        df = pd.read_csv("homes.csv")
        train, test = train_test_split(df)
        train = train.reset_index(drop=True)
        for rest, fold in KFold(5).split(train):
            prices = train.iloc[rest].groupby("town")["price"]
            level = (prices.sum() + 20 * train["price"].mean()) / (prices.count() + 20)
            train.loc[fold, "level"] = train.loc[fold, "town"].map(level)
        model = Ridge().fit(train[["level"]], train["price"])
    """,
    check=check,
    severity="warning",
)
