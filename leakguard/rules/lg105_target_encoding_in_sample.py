from collections.abc import Iterator

from leakguard.model.events import Kind, Trait
from leakguard.model.requests import EncodeOutOfFold
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study, in_order, is_prior, kind_of


def check(study: Study) -> Iterator[Violation]:
    graver = {leak.use.step.site for leak in study.label_leaks}
    predicting = (prediction.train for prediction in study.log.predictions)
    for train in dict.fromkeys([*study.judged_trains(), *predicting]):
        for use in in_order(train.lineage):
            step = use.step
            if (
                kind_of(step, train.label) is Kind.TARGET_ENCODING
                and Trait.CROSS_FITTED not in step.traits
                and not is_prior(step)
                and step.site not in graver
                and use.rows.overlaps(step.rows)
                and train.rows.overlaps(step.rows)
            ):
                yield Violation(
                    step.site,
                    f"{step.name} encodes training rows with their own labels",
                    "Encode the training rows out of fold: scikit-learn's "
                    "TargetEncoder.fit_transform does, while fit(...).transform(...) does not.",
                    [
                        *messages.step_steps(use, "it reads the training labels here"),
                        messages.train_step(train),
                    ],
                    repair=EncodeOutOfFold(use),
                )


RULE = Rule(
    "LG105",
    what="""
        The held-out rows are safe, but the training rows are target-encoded with their own labels
        instead of out of fold.
    """,
    why="""
        In training the feature holds each row's own answer, so the model leans on it far more
        than new rows can bear.
    """,
    bad="""
        df = pd.read_csv("homes.csv")
        X, y = df.drop(columns="price"), df["price"]
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        encoder = TargetEncoder(target_type="continuous").fit(X_train, y_train)
        X_train, X_test = encoder.transform(X_train), encoder.transform(X_test)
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
