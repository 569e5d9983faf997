import json

import pytest

from leakguard import rules
from leakguard.model.codes import NAMES
from tests.cli.programs import REPOSITORY
from tests.cli.test_rule_examples import tables


def write_data(project, code):
    if name := {"LG208": "listings.csv", "LG304": "members.csv"}.get(code):
        project.write(name, tables()[name].to_csv(index=False))


@pytest.mark.parametrize("code", NAMES)
def test_the_bad_example_fires(project, code):
    write_data(project, code)
    project.write("example.py", rules.load(code).bad)
    assert code in project.codes("--extend-select", code, "--no-cache")


@pytest.mark.parametrize("code", NAMES)
def test_the_good_example_is_clean(project, code):
    write_data(project, code)
    project.write("example.py", rules.load(code).good)
    assert project.codes("--extend-select", code, "--no-cache") == []


def test_the_page_of_rules_is_current(project):
    page = project.run("rule", "--all", "--output-format", "markdown").out
    advice = "run: leakguard rule --all --output-format markdown > docs/rules.md"
    assert (REPOSITORY / "docs/rules.md").read_text(encoding="utf-8") == page, advice


def test_a_rule_is_explained_by_code_or_name(project):
    done = project.run("rule", "lg202")
    assert done == project.run("rule", "group-overlap")
    assert done.out.startswith("LG202 group-overlap (on by default, high impact)")
    rule = rules.load("LG202")
    for part in (rule.what, rule.why, rule.bad, rule.good):
        assert " ".join(part.split()) in " ".join(done.out.split())
    assert (
        json.loads(project.run("rule", "LG501", "--output-format", "json").out)["default"] is False
    )


def test_every_rule_is_listed(project):
    listing = project.run("rule").out
    assert all(f"{code}  {name}\n" in listing for code, name in NAMES.items())


def test_a_mistyped_rule_gets_a_suggestion(project):
    done = project.run("rule", "fit-before-splt")
    assert done.status == 2
    assert "did you mean `fit-before-split`?" in done.err
