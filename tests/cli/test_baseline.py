import json
import os
from textwrap import indent

import pytest

from tests.cli.programs import (
    CALLER,
    CLEAN,
    HELPER,
    IMPORTS,
    LEAKY,
    LOAD,
    NOTEBOOK,
    REPOSITORY,
    SCALE,
    SCORE,
    SPLIT,
    TWO_FAULTS,
    notebook,
    script,
)

NAME = "leakguard-baseline.json"


def entries(project):
    records = json.loads((project.root / NAME).read_text())["findings"]
    return [(record["file"], record["code"]) for record in records]


def function(name):
    return f"def {name}():\n" + indent(LOAD + SCALE + "\n" + SPLIT + SCORE, "    ")


def test_the_file_is_versioned_sorted_and_readable(project):
    project.write("b/train.py", LEAKY)
    project.write("a.py", TWO_FAULTS)
    assert project.run("check", "--write-baseline") == (0, f"Wrote 3 findings to {NAME}.\n", "")
    document = json.loads((project.root / NAME).read_text())
    assert document["version"] == 2
    assert document["findings"][0]["statement"] == SCALE
    assert entries(project) == [("a.py", "LG101"), ("a.py", "LG402"), ("b/train.py", "LG101")]
    done = project.run("check", "--baseline", NAME)
    assert done.status == 0
    assert "The baseline hides 3 findings." in done.out


def test_it_survives_moved_lines_and_reformatting(project):
    project.write("train.py", script("X['area']=X['area'].fillna(X['area'].quantile(.50))"))
    project.run("check", "--write-baseline")
    step = 'X["area"] = (\n    X["area"]  # gaps\n    .fillna(\n X["area"].quantile(0.5),\n)\n)'
    project.write(
        "train.py", "# Prices\n\n" + script(step).replace("(X, y)", "(X, y, test_size=9)")
    )
    assert project.codes() == ["LG102"]
    assert project.codes("--baseline", NAME) == []


def test_it_survives_inserted_cells_and_a_renamed_function(project):
    project.write("a.ipynb", NOTEBOOK)
    project.write("b.py", IMPORTS + function("old"))
    project.run("check", "--write-baseline")
    project.write("a.ipynb", notebook("## A", "## B", IMPORTS, LOAD, SCALE, SPLIT + SCORE))
    project.write("b.py", IMPORTS + function("new"))
    assert project.codes("--baseline", NAME) == []


def test_a_new_finding_of_the_same_kind_is_reported(project):
    project.write("train.py", IMPORTS + function("old"))
    project.run("check", "--write-baseline")
    project.write("train.py", IMPORTS + function("new") + function("old"))
    assert project.rows("--baseline", NAME) == [("LG101", 9)]
    project.write("train.py", script(SCALE.replace("()", "(with_mean=False)")))
    assert project.rows("--baseline", NAME) == [("LG101", 8)]


def test_a_configured_baseline_holds_from_any_folder(project, monkeypatch):
    project.configure('baseline = "ci/accepted.json"')
    project.write("src/train.py", LEAKY)
    assert "make it with --write-baseline" in project.run("check").err
    project.run("check", "--write-baseline")
    monkeypatch.chdir("src")
    assert project.codes() == []
    assert project.codes("--no-baseline") == ["LG101"]


def test_each_project_gets_the_baseline_that_it_configures(project):
    for folder in ("one", "two"):
        project.write(f"{folder}/leakguard.toml", 'baseline = "old.json"')
        project.write(f"{folder}/train.py", LEAKY)
    project.run("check", "--write-baseline")
    assert project.codes() == []
    assert not (project.root / NAME).exists()


def test_a_partial_run_keeps_what_it_did_not_decide(project):
    project.write("a.py", TWO_FAULTS)
    project.write("b.py", LEAKY)
    gone = project.write("gone.py", LEAKY)
    project.write("features.py", HELPER)
    project.write("train.py", CALLER)
    project.run("check", "--write-baseline")
    gone.unlink()
    project.write("a.py", CLEAN)
    project.run("check", "--select", "LG1", "train.py", "--write-baseline", "a.py")
    assert entries(project) == [("a.py", "LG402"), ("b.py", "LG101"), ("features.py", "LG101")]
    assert (project.root / "a.py").read_text() == CLEAN


def test_accepting_an_unchecked_file_is_said_aloud(project):
    project.write("train.py", LEAKY)
    project.run("check", "--write-baseline")
    project.write("train.py", "print(\n" + LEAKY)
    assert "could not be checked" in project.run("check", "--write-baseline").err
    assert ("train.py", "LG101") in entries(project)
    assert "code that was not checked" in project.run("check", "--baseline", NAME).out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<<<<<<< HEAD\n{}", "it is not JSON"),
        ('{"name": "settings"}', "is not a baseline"),
        ('{"version": 3, "findings": []}', "upgrade leakguard"),
        ('{"version": 1, "findings": [{"file": 3}]}', "malformed: `file` must be a string"),
        ('{"version": 2, "findings": [{"file": "a", "code": "b"}, 7]}', "entry 2 of the baseline"),
        ('{"version": 2, "findings": [{"file": "a.py"}]}', "entry 1 (for a.py) of"),
        ('{"version": 2, "findings": [{"columns": "zip"}]}', "`columns` must be a list"),
    ],
)
@pytest.mark.parametrize("flag", ["--baseline", "--write-baseline"])
def test_another_file_is_neither_used_nor_overwritten(project, flag, text, cause):
    project.write("train.py", CLEAN)
    path = project.write("other.json", text)
    done = project.run("check", flag, "other.json")
    assert done.status == 2
    assert cause in done.err
    assert path.read_text() == text


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_only_a_regular_file_is_replaced(project):
    project.write("train.py", LEAKY)
    os.mkfifo("pipe")
    assert "not a regular file" in project.run("check", "--write-baseline", "pipe").err
    assert (project.root / "pipe").is_fifo()


def test_a_failed_write_leaves_the_old_baseline_whole(project, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    project.write("a.py", LEAKY)
    project.run("check", "--write-baseline")
    project.write("b.py", LEAKY)
    monkeypatch.setattr(os, "fsync", full_disk)
    assert "No space left" in project.run("check", "--write-baseline").err
    assert entries(project) == [("a.py", "LG101")]
    assert not list(project.root.glob("*.tmp"))


def test_a_baseline_written_by_release_0_1_0_accepts_its_findings(project):
    project.write("train.py", TWO_FAULTS)
    project.write("src/fit.py", "def main():\n" + indent(LEAKY, "    "))
    cells = [{"cell_type": "code", "source": LEAKY}]
    project.write("explore.ipynb", json.dumps({"cells": cells, "nbformat": 4}))
    project.write("broken.py", "import sklearn\ndef f(:\n")
    project.write("old.json", (REPOSITORY / "tests/cli/stored/baseline-0.1.0.json").read_text())
    done = project.run("check", "--baseline", "old.json")
    assert (done.status, "The baseline hides 5 findings" in done.out + done.err) == (0, True)
    project.write("new.py", LEAKY)
    assert project.codes("--baseline", "old.json") == ["LG101"]


def loop(*columns, step='df.groupby(name)["spend"].transform("mean")'):
    return IMPORTS + (
        f'df = pd.read_csv("rows.csv")\nNAMES = {list(columns)}\n'
        f"for name in NAMES:\n    df[name] = {step}\n"
        'X, y = df[NAMES], df["spend"]\n' + SPLIT + SCORE
    )


@pytest.mark.parametrize(
    "step",
    [
        'df.groupby(name)["spend"].transform("mean")',
        "df[name].fillna(df[name].median())",
        "StandardScaler().fit_transform(df[[name]])",
        "df[name].shift(-1)",
    ],
)
def test_a_new_column_in_an_accepted_loop_is_reported(project, step):
    project.configure(f'baseline = "{NAME}"\ndata.time = ["day"]')
    project.write("train.py", loop("region", "city", step=step))
    project.run("check", "--write-baseline")
    project.write("train.py", loop("city", step=step))
    assert project.codes() == []
    project.write("train.py", loop("region", "zip", step=step))
    for _ in ("cold", "cached"):
        [finding] = project.findings()
        assert finding["evidence"][-1].endswith("not `zip`")
    assert "stale" not in project.run("check").out


def test_a_new_late_aggregate_in_an_accepted_query_is_reported(project):
    program = """import duckdb
from sklearn.linear_model import Ridge
df = duckdb.connect("shop.db").sql(open("features.sql").read()).df()
a, b = df[df.snapshot_date < "2024-04-01"], df[df.snapshot_date >= "2024-04-01"]
print(Ridge().fit(a[["f", "g"]], a.y).score(b[["f", "g"]], b.y))
"""
    query = """SELECT s.user_id, s.snapshot_date, s.y, sum(o.amount) AS f, {} AS g
FROM snapshots s JOIN orders o USING (user_id) GROUP BY ALL"""
    project.configure(f'baseline = "{NAME}"\ndata.time = ["placed_at"]')
    project.write("train.py", program)
    bounded = "{}(o.amount) FILTER (WHERE o.placed_at < s.snapshot_date)"
    project.write("features.sql", query.format(bounded.format("max")))
    project.run("check", "--write-baseline")
    project.write("features.sql", query.format(bounded.format("avg")))
    assert project.codes() == []
    project.write("features.sql", query.format("max(o.amount) + count(o.placed_at)"))
    [finding] = project.findings()
    assert finding["code"] == "LG305"
    assert "`sum(amount)`, not `count(placed_at)`, `maximum(amount)`" in finding["evidence"][-1]


def test_a_new_giveaway_at_an_accepted_fit_is_reported(project):
    program = """import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
df = pd.read_csv("members.csv")
print(cross_val_score(Ridge(), df[{}], df["spend"]))
"""
    project.configure(f'baseline = "{NAME}"\ndata.after-outcome = ["refund", "fee"]')
    project.write("train.py", "names = ['age', 'refund']\n" + program.format("names"))
    project.run("check", "--write-baseline")
    assert project.codes() == []
    project.write("train.py", "names = ['age', 'refund', 'fee']\n" + program.format("names"))
    assert project.codes() == ["LG304"]


def test_an_entry_of_version_1_accepts_any_column_until_it_is_written_again(project):
    project.configure(f'baseline = "{NAME}"')
    project.write("train.py", loop("region"))
    statement = 'df[name] = df.groupby(name)["spend"].transform("mean")'
    records = [{"file": "train.py", "code": "LG104", "statement": statement}]
    project.write(NAME, json.dumps({"version": 1, "findings": records}))
    done = project.run("check")
    assert (done.status, "would accept a new column" in done.out) == (0, True)
    project.run("check", "--write-baseline")
    [record] = json.loads((project.root / NAME).read_text())["findings"]
    assert record["columns"] == ["region", "spend"]
    assert "would accept a new column" not in project.run("check").out


def test_stale_entries_are_counted_where_the_run_can_tell(project):
    project.configure(f'baseline = "{NAME}"')
    for name in ("a.py", "b.py", "c.py"):
        project.write(name, LEAKY)
    project.run("check", "--write-baseline")
    assert "stale" not in project.run("check", "--select", "LG2").out
    project.write("a.py", CLEAN)
    project.write("b.py", CLEAN)
    assert "1 stale entry" in project.run("check", "a.py").out
    (project.root / "c.py").unlink()
    done = project.run("check")
    assert (done.status, "3 stale entries" in done.out) == (0, True)
