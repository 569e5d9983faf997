from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study, reported_site


def check(study: Study) -> Iterator[Violation]:
    for leak, inner in study.unsupervised_leaks:
        if inner:
            step = leak.use.step
            verb = "is taken over" if step.kind is Kind.STATISTIC else "is fitted on"
            yield Violation(
                reported_site(leak.use),
                f"{step.name} {verb} {messages.learned_from(leak)}",
                messages.in_pipeline(step, leak.holdout),
                messages.leak_trace(leak, "it learns from the whole training part here"),
                repair=study.learn_from_training(leak),
            )


RULE = Rule(
    "LG107",
    what="""
        The outer test set is safe, but a transformer or statistic was fitted on the whole
        training part before folds were cut from it.
    """,
    why="""
        Each validation fold has helped to prepare its own training rows. The test score stands,
        but the fold scores, and what is chosen by them, are optimistic.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        scaler = StandardScaler()
        X_train = scaler.fit_transform(X_train)
        search = GridSearchCV(SVR(), {"C": [1, 10]}).fit(X_train, y_train)
        print(search.score(scaler.transform(X_test), y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = make_pipeline(StandardScaler(), SVR())
        search = GridSearchCV(model, {"svr__C": [1, 10]}).fit(X_train, y_train)
        print(search.score(X_test, y_test))
    """,
    check=check,
    severity="warning",
)
