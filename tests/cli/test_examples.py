"""What the README and the examples promise."""

import re
import shutil
from pathlib import Path

from tests.cli.programs import REPOSITORY


def copy_examples(project):
    ignore = shutil.ignore_patterns(".leakguard_cache")
    return shutil.copytree(REPOSITORY / "examples", project.root / "examples", ignore=ignore)


def test_each_example_has_the_faults_that_are_listed_for_it(project):
    examples = copy_examples(project)
    table = re.findall(
        r"^\| `(.+?)/?` .* \| (LG.*) \|$", (examples / "README.md").read_text(), re.M
    )
    listed = {(name, code) for name, codes in table for code in codes.split(", ")}
    found = {
        (Path(finding["filename"]).relative_to(examples).parts[0], finding["code"])
        for finding in project.findings("examples")
    }
    assert found == listed


def test_the_finding_in_the_readme_is_real(project):
    copy_examples(project)
    [shown] = re.findall(r"```text\n(error\[.*?)```", (REPOSITORY / "README.md").read_text(), re.S)
    assert shown in project.run("run", "--measure", "examples/gene_selection.py").out


def test_the_documented_configuration_is_valid(project):
    project.write("empty.py", "")
    blocks = re.findall(
        r"```toml\n(.*?)```", (REPOSITORY / "docs/configuration.md").read_text(), re.S
    )
    assert blocks
    for block in blocks:
        project.write("pyproject.toml", block)
        assert project.run("check").status == 0


def test_every_option_is_documented(project):
    options = set(re.findall(r"--[a-z-]+", project.run("check", "--help").out)) - {"--help"}
    assert options <= set(
        re.findall(r"--[a-z-]+", (REPOSITORY / "docs/configuration.md").read_text())
    )
