from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for leak, inner in study.unsupervised_leaks:
        if leak.kind is Kind.TRANSFORMER and not inner:
            step = leak.use.step
            train, test = messages.sides(leak.holdout)
            yield Violation(
                step.site,
                f"{step.name} is fitted on {messages.learned_from(leak)}",
                messages.in_pipeline(step, leak.holdout)
                if leak.holdout.folds
                else f"Split first, fit {messages.subject(step)} on {train} alone, "
                f"and only transform {test}.",
                messages.leak_trace(leak, "it learns from held-out rows here"),
                repair=study.learn_from_training(leak),
            )


RULE = Rule(
    "LG101",
    what="""
        A transformer that learns from data (a scaler, imputer, PCA, binning, a text vectorizer)
        is fitted on rows that include held-out ones, and its output is trained on.
    """,
    why="""
        The training features carry what was learned from the held-out rows. New data gets no such
        help, so the score is better than the model.
    """,
    bad="""
        X = StandardScaler().fit_transform(X)
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = make_pipeline(StandardScaler(), Ridge()).fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
)
