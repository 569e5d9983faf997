from collections.abc import Iterator

from leakguard.model.events import Kind, Split, Train, Use
from leakguard.model.requests import ReuseTrainingFit
from leakguard.rules import messages
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study, reported_site


def check(study: Study) -> Iterator[Violation]:
    for use, prediction in study.fitted_on_test:
        trace = [messages.train_step(prediction.train), messages.prediction_step(prediction)]
        for holdout in study.holdouts:
            if holdout.train is prediction.train and holdout.rows.overlaps(prediction.rows):
                trace = list(messages.holdout_steps(holdout))
                break
        yield _fault(use, prediction.train, trace)
    for use, holdout in study.refitted_without_model:
        yield _fault(use, holdout.fitted, list(messages.holdout_steps(holdout)))


def _fault(use: Use, training: Train | Split, trace: list[TraceStep]) -> Violation:
    step = use.step
    if step.kind is Kind.STATISTIC:
        message = f"{step.name} is taken over the held-out rows alone"
        remedy = f"Take {step.name} from the training rows, and apply that value here."
    else:
        message = f"{step.name} is fitted on the held-out rows alone"
        remedy = (
            f"Fit {messages.subject(step)} once, on the training rows, "
            "and call only its `transform` here."
        )
    own = messages.step_steps(use, "it learns from the held-out rows alone")
    return Violation(
        reported_site(use), message, remedy, [*own, *trace], repair=ReuseTrainingFit(use, training)
    )


RULE = Rule(
    "LG106",
    what="""
        A transformer or statistic is fitted on the held-out part alone, and applied to it.
    """,
    why="""
        The held-out rows end up on another scale than the model learned, one that depends on the
        batch. The score describes neither the model nor production.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        scaler = StandardScaler()
        X_train = scaler.fit_transform(X_train)
        X_test = scaler.fit_transform(X_test)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        scaler = StandardScaler()
        X_train = scaler.fit_transform(X_train)
        X_test = scaler.transform(X_test)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
)
