import pytest

from tests.cli.programs import (
    CALLER,
    CLEAN,
    HELPER,
    IMPORTS,
    LEAKY,
    LOAD,
    SCALE,
    SCORE,
    SPLIT,
    TWO_FAULTS,
    notebook,
    script,
)

IGNORE = "# leakguard: ignore[LG101]"


@pytest.mark.parametrize(
    "step",
    [
        f"{SCALE}  {IGNORE}",
        f"{SCALE}  {IGNORE} the range is fixed by the sensor",
        f"{SCALE}  #leakguard:ignore[ fit-before-split ]",
        f"{SCALE}  # type: ignore  {IGNORE}",
        f"{SCALE}  # noqa: E501, LG101",
        f"{SCALE}  # NOQA:LG101",
        f"{IGNORE}\n{SCALE}",
        f"{IGNORE} a reason that runs\n# over two lines\n{SCALE}",
        f"X = StandardScaler().fit_transform(\n    X\n)  {IGNORE}",
        f"X = StandardScaler().fit_transform(\n\n    {IGNORE}\n    X\n)",
        f"X = StandardScaler() \\\n    .fit_transform(X)  {IGNORE}",
        f"if len(X):\n\t{IGNORE}\n\t{SCALE}",
        f"{SCALE}\n\n# leakguard: ignore-file[LG101] a demonstration",
    ],
)
def test_a_comment_suppresses(project, step):
    project.write("train.py", script(step))
    assert project.codes() == []


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (f"{SCALE}  # noqa", ["LG101"]),
        (f"{SCALE}  # noqa: E501", ["LG101"]),
        (f"{SCALE}  # leakguard: this looks wrong", ["LG101"]),
        (f'{SCALE}; text = "{IGNORE}"', ["LG101"]),
        (f'text = """\n{IGNORE}"""\n{SCALE}', ["LG101"]),
        (f"{SCALE}  # leakguard: ignore", ["LG101", "LG002"]),
        (f"{SCALE}  # leakguard: ignore[LG102]", ["LG101", "LG002"]),
        (f"{IGNORE}\n\n{SCALE}", ["LG002", "LG101"]),
        (f"size = 1  {IGNORE}\n{SCALE}", ["LG002", "LG101"]),
        (f"{SCALE}\n{IGNORE}", ["LG101", "LG002"]),
    ],
)
def test_other_comments_do_not(project, step, expected):
    project.write("train.py", script(step))
    assert project.codes() == expected


def test_a_file_suppression_covers_only_its_rules(project):
    project.write("train.py", "# leakguard: ignore-file[LG101]\n" + TWO_FAULTS)
    assert project.codes() == ["LG402"]


def test_a_comment_in_a_notebook_stays_in_its_cell(project):
    cells = [IMPORTS + LOAD + "!echo don't (", f"%time {SCALE}  {IGNORE}", SPLIT + SCORE]
    project.write("a.ipynb", notebook(*cells))
    assert project.codes() == []
    project.write("a.ipynb", notebook(f"size = 1  {IGNORE}\n{IMPORTS}{LOAD}", SCALE, SPLIT + SCORE))
    assert [(found["code"], found["cell"]) for found in project.findings()] == [
        ("LG002", 1),
        ("LG101", 2),
    ]


def test_a_helpers_comment_holds_whichever_file_is_checked(project):
    project.write("features.py", HELPER.rstrip() + f"  {IGNORE}\n")
    project.write("train.py", CALLER)
    assert project.codes("features.py") == project.codes("train.py") == []


def test_a_stale_comment_is_reported_where_it_stands(project):
    project.write("plain.py", f"size = 1  {IGNORE} why\n")
    for _ in ("cold", "cached"):
        [finding] = project.findings()
        assert finding["message"] == "there is no LG101 to suppress here"
        assert finding["location"] == {"row": 1, "column": 11}


def test_only_the_stale_part_of_a_comment_is_reported(project):
    project.write("train.py", script(f"{SCALE}  # leakguard: ignore[LG101, LG103, LG1O2]"))
    assert sorted(finding["message"] for finding in project.findings()) == [
        "there is no LG103 to suppress here",
        "unknown rule `LG1O2`; did you mean `LG102` (statistic-before-split)?",
    ]


@pytest.mark.parametrize(
    ("program", "flags"),
    [
        (script(f"pass  {IGNORE}"), "--ignore LG101"),
        (script(f"pass  {IGNORE}"), "--ignore LG002"),
        (script("pass  # leakguard: ignore[LG504]"), ""),
        (script("pass  # leakguard: ignore[LG101, LG002]"), ""),
        (script(f"pass  {IGNORE} runtime: a plugin scales them"), ""),
        (script("# leakguard: ignore[LG202]"), ""),
        (script("# leakguard: ignore[LG202]"), "--no-data"),
        (CLEAN.replace("y_train)", "y_train)  # leakguard: ignore[LG102]"), ""),
    ],
)
def test_a_comment_is_not_stale_if_its_rule_was_not_decided(project, program, flags):
    project.write("train.py", program)
    assert project.codes(*flags.split()) == []


def test_a_comment_about_the_data_is_stale_once_the_data_shows_it(project):
    project.write("train.py", script("# leakguard: ignore[LG202]"))
    rows = "".join(f"{index},{index % 5},{index * 7}\n" for index in range(200))
    project.write("houses.csv", "area,rooms,price\n" + rows)
    assert project.codes() == ["LG002"]


def test_a_broken_caller_makes_no_comment_stale(project):
    project.write("features.py", HELPER.rstrip() + f"  {IGNORE}\n")
    project.write("train.py", CALLER + "print(\n")
    assert project.codes() == ["LG001"]


def test_a_file_that_cannot_be_parsed_can_be_waived(project):
    project.write("old.py", "# leakguard: ignore-file[LG001] Python 2\n" + LEAKY + "print 'x'\n")
    assert "LG001" not in project.codes()
