from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study, in_order


def check(study: Study) -> Iterator[Violation]:
    for score, prediction, seen in study.scorings:
        if seen is not False or prediction.repeated:
            continue
        train = prediction.train
        in_training = {use.step.name for use in train.lineage if use.step.kind is Kind.AUGMENTATION}
        for use in in_order(prediction.lineage):
            if use.step.kind is Kind.AUGMENTATION and use.step.name in in_training:
                yield Violation(
                    use.site,
                    f"The held-out rows get the training rows' random {use.step.name}",
                    "Give the held-out rows a data set or generator of their own, with only the "
                    "fixed transforms. Subsets of one data set share its transform.",
                    [
                        TraceStep("step", use.step.site, "the augmentation is set up here"),
                        messages.train_step(train),
                        messages.score_step(score)._replace(guess=prediction.guess),
                    ],
                )


RULE = Rule(
    "LG406",
    what="""
        Scored held-out rows get the training side's random augmentation, as when both sides are
        cut from one data set or generator. Averaging several augmented passes is deliberate.
    """,
    why="""
        The score changes from pass to pass, and describes distorted inputs that the model will
        not meet in use.
    """,
    bad="""
        flipped = keras.preprocessing.image.ImageDataGenerator(horizontal_flip=True)
        X_train, X_test, y_train, y_test = train_test_split(images, y)
        model = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(1)])
        model.compile("adam", "mse")
        model.fit(flipped.flow(X_train, y_train))
        print(model.evaluate(flipped.flow(X_test, y_test)))
    """,
    good="""
        flipped = keras.preprocessing.image.ImageDataGenerator(horizontal_flip=True)
        X_train, X_test, y_train, y_test = train_test_split(images, y)
        model = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(1)])
        model.compile("adam", "mse")
        model.fit(flipped.flow(X_train, y_train))
        print(model.evaluate(X_test, y_test))
    """,
    check=check,
    severity="warning",
)
