"""Files that are no Python scripts: what they stand for, and when they count as checked."""

import json

import pytest

from tests.cli.programs import CLEAN, IMPORTS, LEAKY, NOTEBOOK, SCORE, SPLIT

READERS = {
    "config.yaml": ('yaml.safe_load(open("config.yaml"))', "features: {}"),
    "conf/a.json": ('json.load(open("conf/" + "a.json"))', '{{"features": {}}}'),
    "pyproject.toml": ('tomllib.load(open("pyproject.toml", "rb"))', "features = {}"),
}


def reader(load):
    return IMPORTS + (
        f'import json, tomllib, yaml\ndf = pd.read_csv("rows.csv")\nsettings = {load}\n'
        'X, y = df[settings["features"]], df["spend"]\n' + SPLIT + SCORE
    )


@pytest.mark.parametrize("name", READERS)
def test_a_settings_file_stands_for_the_programs_that_read_it(project, name):
    load, text = READERS[name]
    project.write("train.py", reader(load))
    project.write("unrelated.py", LEAKY)
    project.write(name, text.format('["fee"]'))
    assert project.run("check", name) == (
        0,
        "Followed 1 of 1 evaluation in 1 file: no findings.\n",
        "",
    )
    project.write(name, text.format('["fee", "spend"]'))
    assert project.codes(name) == ["LG301"]


@pytest.mark.parametrize("content", [b"features: [spend", "features: [spend]".encode("utf-16")])
def test_settings_that_cannot_be_parsed_are_not_counted(project, content):
    project.write("train.py", reader(READERS["config.yaml"][0]))
    (project.root / "config.yaml").write_bytes(content)
    assert "Skipped config.yaml: empty, or in a form" in project.run("check", "config.yaml").out


def test_it_may_be_read_by_an_imported_module(project):
    project.write("conf.py", 'import yaml\nALL = yaml.safe_load(open("config.yaml"))\n')
    project.write("train.py", "import conf\n" + reader("conf.ALL"))
    project.write("config.yaml", "features: [spend]")
    assert project.codes("config.yaml") == ["LG301"]


def test_it_may_be_read_by_an_earlier_stage_with_no_model(project):
    project.write(
        "prepare.py",
        'import pandas as pd, yaml\ndf = pd.read_csv("raw.csv")\n'
        'df["copy"] = df[yaml.safe_load(open("config.yaml"))["source"]]\ndf.to_csv("rows.csv")\n',
    )
    project.write("train.py", reader('{"features": ["copy"]}'))
    project.write("config.yaml", "source: fee")
    assert project.codes("config.yaml") == []
    project.write("config.yaml", "source: spend")
    assert project.codes("config.yaml") == ["LG301"]


@pytest.mark.parametrize("name", ["ci.yml", "a.sql", "rows.csv", "pyproject.toml", "notes.txt"])
def test_a_file_that_nothing_reads_is_not_counted_and_fails_nothing(project, name):
    project.write("train.py", LEAKY)
    project.write("broken.py", "import sklearn\ndef f(:\n")
    project.write(name, "{ neither code nor settings")
    done = project.run("check", name)
    assert (done.status, done.err) == (0, "")
    assert done.out.startswith("Checked 0 files")
    assert f"Skipped {name}: not " in done.out


def test_a_script_is_checked_under_any_other_suffix(project):
    project.write("train.txt", LEAKY)
    assert project.codes("train.txt") == ["LG101"]


@pytest.mark.parametrize("name", ["pyproject.toml", "ci/accepted.json"])
def test_our_configuration_and_baseline_stand_for_the_whole_project(project, name):
    project.configure('baseline = "ci/accepted.json"\nexclude = ["ci/"]')
    project.write("ci/accepted.json", '{"version": 2, "findings": []}')
    project.write("src/train.py", LEAKY)
    assert project.codes("--force-exclude", name) == ["LG101"]


def test_standard_input_cannot_stand_in_for_settings(project):
    done = project.run("check", "--stdin-filename", "config.yaml", stdin="a: 1")
    assert (done.status, "not for" in done.err) == (2, True)


def test_a_notebook_with_no_python_is_not_counted(project):
    project.write("train.py", CLEAN)
    project.write("empty.ipynb", "")
    cells = [{"cell_type": "code", "source": "fit <- lm(y ~ x)"}]
    metadata = {"kernelspec": {"language": "R"}}
    project.write("r.ipynb", json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4}))
    done = project.run("check")
    assert (done.status, done.out.startswith("Followed 1 of 1 evaluation in 1 file:")) == (0, True)
    assert "Skipped empty.ipynb, r.ipynb: empty, or not in Python." in done.out


def test_a_named_file_of_unit_tests_is_listed_as_skipped(project):
    project.write("train.py", CLEAN)
    project.write("test_train.py", "def test_sum():\n    assert 1 + 1 == 2\n")
    done = project.run("check", "train.py", "test_train.py")
    assert (done.status, done.out.startswith("Followed 1 of 1 evaluation in 1 file:")) == (0, True)
    assert "Skipped test_train.py: unit tests, which the pytest plugin judges." in done.out
    assert "Skipped" not in project.run("check").out


@pytest.mark.parametrize("name", ["prices.py", "prices.ipynb.txt", "prices"])
def test_a_notebook_under_another_name_does_not_pass(project, name):
    project.write(name, NOTEBOOK)
    [finding] = project.findings(name)
    assert (finding["code"], "does not end in .ipynb" in finding["message"]) == ("LG001", True)
