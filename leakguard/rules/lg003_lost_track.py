from collections.abc import Iterator

from leakguard.model.events import Gap
from leakguard.rules.rule import Rule, TraceStep, Violation
from leakguard.rules.study import Study


def check(study: Study) -> Iterator[Violation]:
    for evaluation in study.evaluations:
        for gap in evaluation.gaps:
            trace = [TraceStep("use", gap.site, "the trail ends here")]
            if evaluation.site != gap.site:
                message = "a leak could reach this unseen"
                trace.append(
                    TraceStep("train" if evaluation.train else "score", evaluation.site, message)
                )
            yield Violation(gap.site, f"Lost track: {gap.reason}", remedy(gap), trace)


def remedy(gap: Gap) -> str:
    accept = "Or check it with `leakguard run`, and accept it with `# leakguard: ignore[LG003]`."
    if gap.name and "." in gap.name.strip("."):
        return (
            f"Give `{gap.name}` a role under `[tool.leakguard.describe]`: `loader` if it reads "
            "rows, `transformer` if it learns from them, `stateless-transformer` if it changes "
            f"each row alone. {accept}"
        )
    return f"Let the check see the code that loads, splits and fits these rows. {accept}"


RULE = Rule(
    "LG003",
    what="""
        A model is trained or scored, but its rows could not be followed from their source to the
        score. The summary always counts these; as a finding it is off by default.
    """,
    why="""
        A leak could pass unseen, so "no findings" says nothing about this evaluation.
    """,
    bad="""
        X, y = load_diabetes(return_X_y=True)
        X = np.apply_along_axis(np.argsort, 0, X)
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        print(Ridge().fit(X_train, y_train).score(X_test, y_test))
    """,
    good="""
        X, y = load_diabetes(return_X_y=True)
        X_train, X_test, y_train, y_test = train_test_split(X, y)
        print(Ridge().fit(X_train, y_train).score(X_test, y_test))
    """,
    check=check,
    severity="warning",
)
