from collections.abc import Iterator

from leakguard.model.events import Split, Train, Trait
from leakguard.rules import messages
from leakguard.rules.holdouts import Scoring
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    validated = {
        s.prediction.train.name for s in study.scorings if not s.seen or _as_if_held_out(study, s)
    }
    labels = [s.prediction.train.label for s in study.scorings if s.seen is False]
    for train in study.log.trains:
        scorings = study.scorings_of[train]
        reported = [s for s in scorings if not s.score.internal]
        yield from _cut_twice(study, train, scorings)
        if not all(s.seen for s in scorings):
            yield from _scored_apart(train, scorings)
            yield from _trained_on_the_test_set(study, train, reported)
            continue
        if not reported or _searched(train):
            continue
        if fault := next(filter(None, (_as_if_held_out(study, s) for s in reported)), None):
            yield fault
        elif train.validated_inside or train.wrapped or study.may_hide_a_split(train):
            continue
        elif train.name not in validated and study.log.complete and not _aside(train, labels):
            yield Violation(
                train.site,
                f"{train.name} is scored only on its own training rows",
                "Hold rows out before this fit and score those, or use cross_val_score.",
                [
                    messages.train_step(train),
                    messages.score_step(reported[0].score, "the same rows are scored here"),
                ],
                provisional=True,
            )


def _cut_twice(study: Study, train: Train, scorings: list[Scoring]) -> Iterator[Violation]:
    """Two random cuts share some rows by chance. No other score makes that deliberate."""
    for scoring in scorings:
        rows = scoring.prediction.rows
        by_chance = scoring.seen and not (rows.within(train.rows) or train.rows.within(rows))
        split = study.split_holding_out(rows) if by_chance else None
        if split and not split.folds:
            yield _overlap(scoring, split)


def _scored_apart(train: Train, scorings: list[Scoring]) -> Iterator[Violation]:
    """An evaluation script of its own, with no honest score, that reads the training rows too."""
    honest = {scoring.score.program for scoring in scorings if not scoring.seen}
    for score, prediction, _ in scorings:
        if score.program not in honest and prediction.rows.within(train.rows) is False:
            yield Violation(
                train.site,
                f"{train.name} is trained on rows that another script scores it on",
                "Save the held-out rows, and let the evaluation read only those.",
                [
                    messages.train_step(train),
                    messages.score_step(score, "all rows are scored here"),
                ],
            )


def _trained_on_the_test_set(
    study: Study, train: Train, reported: list[Scoring]
) -> Iterator[Violation]:
    """An honest score on validation rows does not excuse a fit on the test set."""
    if not (study.log.complete and any(s.seen is False for s in reported)) or _searched(train):
        return
    for scoring in reported:
        rows = scoring.prediction.rows
        if not scoring.seen or any(
            not s.seen and not study.is_held_out(s.prediction.rows) for s in reported
        ):
            continue
        split = study.split_holding_out(rows)
        tested = not split.folds if split else study.called(rows) == "test"
        if tested and not study.has_independent_test_score(rows, train):
            yield _overlap(scoring, split)


def _aside(train: Train, evaluated: list[frozenset[str]]) -> bool:
    """A fit of some other column than the program's models predict, such as a VIF's."""
    return bool(evaluated and train.label) and all(
        label and label.isdisjoint(train.label) for label in evaluated
    )


def _searched(train: Train) -> bool:
    """A search that is scored on the rows it was fitted on is LG205."""
    return any(
        Trait.SEARCH in use.step.traits and use.step.site == train.site for use in train.lineage
    )


def _as_if_held_out(study: Study, scoring: Scoring) -> Violation | None:
    train, rows = scoring.prediction.train, scoring.prediction.rows
    split = study.split_holding_out(rows)
    part_of_training = train.rows.within(rows) is False and not study.on_a_training_side(rows)
    # A set that is cut by value, or has a file of its own, is held out only by its name.
    named = study.called(rows) and (
        not study.called(train.rows) or len(rows.origins()) < len(train.rows.origins())
    )
    return _overlap(scoring, split) if split or part_of_training or named else None


def _overlap(scoring: Scoring, split: Split | None) -> Violation:
    train, rows = scoring.prediction.train, scoring.prediction.rows
    trace = [TraceStep("split", split.site, f"{split.name} holds rows out here")] if split else []
    side = f"`{split.names[0]}`" if split and split.names else "the training rows"
    return Violation(
        train.site,
        f"{train.name} is trained on {messages.shared(train.rows, rows)} that it is then scored on",
        "Build a new model in each fold, and fit it on that fold's training rows alone."
        if split and split.folds
        else f"Fit on {side} alone, and keep the scored rows out of it.",
        [
            *trace,
            messages.train_step(train),
            messages.score_step(scoring.score, "some of the same rows are scored here"),
        ],
    )


RULE = Rule(
    "LG204",
    what="""
        A model is scored as if on held-out rows that it was trained on, or its only score is on
        its training rows.
    """,
    why="""
        The score measures memory. A flexible model gets it near perfect whether or not it has
        learned anything.
    """,
    bad="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X, y)
        print(model.score(X_test, y_test))
    """,
    good="""
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        model = Ridge().fit(X_train, y_train)
        print(model.score(X_test, y_test))
    """,
    check=check,
)
