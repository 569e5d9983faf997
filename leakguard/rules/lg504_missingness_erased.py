from collections.abc import Iterator

from leakguard.model.events import Kind
from leakguard.rules import messages
from leakguard.rules.rule import Rule, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    indicated = {train for _, train in study.uses_in_models(Kind.GAP_INDICATOR)}
    for use, train in study.uses_in_models(Kind.FILL):
        if train not in indicated:
            yield Violation(
                use.step.site,
                f"{use.step.name} fills gaps, and no column records them",
                "Add an indicator first: `add_indicator=True`, MissingIndicator, or `isna()`.",
                [messages.train_step(train)],
            )


RULE = Rule(
    "LG504",
    what="""
        Missing values are filled with no indicator column.
    """,
    why="""
        Being missing often means something, and the fill erases it.
    """,
    bad="""
        model = make_pipeline(SimpleImputer(), Ridge())
        print(cross_val_score(model, X, y))
    """,
    good="""
        model = make_pipeline(SimpleImputer(add_indicator=True), Ridge())
        print(cross_val_score(model, X, y))
    """,
    check=check,
    severity="warning",
)
