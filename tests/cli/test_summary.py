import json

import pytest

import leakguard
from tests.cli.programs import CLEAN, IMPORTS, LEAKY, LOAD, SCORE, SPLIT, script

LOAD_UNSEEN = 'df = acme.store.load("houses")'
LOST = "import acme.store\n" + CLEAN.replace('df = pd.read_csv("houses.csv")', LOAD_UNSEEN)
NAG = "Lost track at lost.py:7 (`acme.store.load`)."
SHARED = f"{IMPORTS}\n\ndef evaluate(X, y):\n" + "".join(
    f"    {line}\n" for line in (SPLIT + SCORE).splitlines()
)
USER = f"{IMPORTS}from shared import evaluate\n{LOAD}evaluate(X, y)\n"


def test_a_gap_is_named_with_how_to_close_it(project):
    project.write("clean.py", CLEAN)
    project.write("lost.py", LOST)
    done = project.run("check")
    first, second, third = done.out.splitlines()
    assert (done.status, first) == (0, "Followed 1 of 2 evaluations in 2 files: no findings.")
    assert second == NAG
    assert "`acme.store.load`" in third
    assert "[tool.leakguard.describe]" in third
    assert project.run("check") == done  # from the cache
    assert project.run("check", "--quiet").out == ""


def test_code_without_a_model_does_not_read_as_followed(project):
    project.write("plain.py", "print('hello')\n")
    assert project.run("check").out == "Checked 1 file and saw no model evaluated: no findings.\n"


def test_a_format_for_machines_still_shows_gaps_on_standard_error(project):
    project.write("clean.py", CLEAN)
    assert project.run("check", "--output-format", "json").err == ""
    project.write("lost.py", LOST)
    done = project.run("check", "--output-format", "json")
    assert json.loads(done.out) == []
    assert NAG in done.err


def test_only_the_first_few_gaps_are_named(project):
    for name in "abcde":
        project.write(f"{name}.py", LOST)
    out = project.run("check").out
    assert out.count("(`acme.store.load`)") == 3
    assert "2 more places; `leakguard explain` lists all" in out


@pytest.mark.parametrize("how", ["comment", "file", "per-file-ignores", "baseline"])
@pytest.mark.parametrize("selected", [[], ["--extend-select", "LG003"]])
def test_an_accepted_gap_is_counted_but_not_named(project, how, selected):
    project.write("lost.py", LOST)
    if how == "comment":
        project.write(
            "lost.py", LOST.replace(LOAD_UNSEEN, LOAD_UNSEEN + "  # leakguard: ignore[LG003] raw")
        )
    elif how == "file":
        project.write("lost.py", LOST + "# leakguard: ignore-file[lost-track] raw rows\n")
    elif how == "per-file-ignores":
        project.configure('per-file-ignores = {"lost.py" = ["LG003"]}')
    else:
        project.configure('baseline = "old.json"\nextend-select = ["LG003"]')
        project.run("check", "--write-baseline")
    done = project.run("check", *selected)
    assert done.status == 0
    assert done.out.startswith("Followed 0 of 1 evaluation in 1 file: no findings.\n")
    assert "Lost track" not in done.out


def test_an_evaluation_counts_once_however_many_scripts_reach_it(project):
    project.write("shared.py", SHARED)
    project.write("a.py", USER)
    project.write("b.py", USER)
    assert project.run("check").out.startswith("Followed 1 of 1 evaluation in 3 files")
    project.write("b.py", "import acme\n" + USER.replace("pd.read_csv", "acme.load"))
    assert project.run("check").out.startswith("Followed 0 of 1 evaluation in 3 files")
    assert project.run("check", "a.py").out.startswith("Followed 1 of 1 evaluation in 1 file")


def test_both_arms_of_a_branch_and_all_rounds_of_a_loop_count_once(project):
    branch = "if input():\n    X = X[:100]\nelse:\n    X = X.sample(50)"
    project.write(
        "train.py", script(branch) + "for _ in range(3):\n    cross_val_score(Ridge(), X, y)\n"
    )
    assert " of 2 evaluations in 1 file" in project.run("check").out


def test_only_the_given_paths_count(project):
    project.write("names.py", "TITLE = 'houses'\n")
    project.write("lost.py", LOST + "import names\nprint(names.TITLE)\n")
    project.write("leaky.py", LEAKY)
    assert (
        "Followed 1 of 1 evaluation in 1 file: 1 error.\n`" in project.run("check", "leaky.py").out
    )
    assert project.run("check", "names.py").out.startswith("Checked 1 file and saw no model")


def test_a_session_reports_evaluations_and_audits(project):
    project.write("lost.py", LOST)
    with leakguard.Session() as session:
        plain = session.check(".")
        audited = session.check(".", audit=True, unsaved={"lost.py": LEAKY})
    assert [(it.name, it.followed) for it in plain.evaluations] == [("Ridge", False)]
    assert ([gap.name for gap in plain.gaps], plain.audits) == (["acme.store.load"], [])
    [audit] = audited.audits
    assert (audit.span.row, audit.followed, audit.findings[0].code) == (10, True, "LG101")
