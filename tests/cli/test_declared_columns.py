"""A declared column that nothing has gets a warning."""

import pandas as pd
import pytest

from tests.cli.programs import IMPORTS, SCORE, SPLIT

LOAD = 'df = pd.read_csv("rows.csv", sep=";")\nX, y = df.drop(columns="amount"), df["amount"]\n'
PROGRAM = IMPORTS + LOAD + SPLIT + SCORE


def warnings(project, declared, *arguments):
    project.configure(f"[tool.leakguard.data]\n{declared}")
    cold, cached = (project.run("check", *arguments).err for _ in range(2))
    assert cold == cached
    return cold


def test_a_column_that_neither_code_nor_data_has(project):
    project.write("train.py", PROGRAM)
    project.write("rows.csv", "user_id;amount\n1;2\n")
    assert warnings(project, 'groups = ["userid"]') == (
        "warning: `userid` is declared under `groups`, but no program or data file has it; "
        "did you mean `user_id`?\n"
    )
    assert warnings(project, 'groups = ["user_id"]\nbalanced = ["amount"]') == ""
    assert "`day` is declared under `not-time`" in warnings(project, 'not-time = ["day"]')
    project.write("rows.csv", "day;amount\n1;2\n")
    assert warnings(project, 'not-time = ["day"]') == ""


def test_a_parquet_file_s_columns_count(project):
    pytest.importorskip("pyarrow")
    project.write("train.py", PROGRAM.replace('csv("rows.csv", sep=";")', 'parquet("a.parquet")'))
    pd.DataFrame({"user_id": [1], "amount": [2]}).to_parquet("a.parquet")
    assert warnings(project, 'groups = ["user_id"]') == ""
    assert "no program or data file has it" in warnings(project, 'groups = ["shop"]')


def test_without_the_data_only_a_likely_misspelling_is_named(project):
    project.write("train.py", PROGRAM)
    assert warnings(project, 'groups = ["user_id"]') == ""
    assert "did you mean `amount`?" in warnings(project, 'imbalanced = ["Amount"]')


def test_a_part_of_the_project_cannot_tell(project):
    project.write("train.py", PROGRAM)
    project.write("other.py", "")
    project.write("rows.csv", "amount\n2\n")
    assert warnings(project, 'groups = ["user_id"]', "train.py") == ""
