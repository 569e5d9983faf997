"""Every Python name that the user docs show, today or in release 0.1.0, can be imported."""

import re
from pkgutil import resolve_name

import pytest

import leakguard
from tests.cli.programs import REPOSITORY

RELEASED = {
    "leakguard.LeakageError",
    "leakguard.UsageError",
    "leakguard.audit",
    "leakguard.check",
    "leakguard.guard",
    "leakguard.model_selection.GroupTimeSeriesSplit",
    "leakguard.runtime.LeakageWarning",
}
# File names, and a setting of the VS Code extension.
NOT_PYTHON = {f"leakguard.{it}" for it in ("toml", "sarif", "json", "xml", "vsix", "path")}


def documented_names():
    pages = [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    names = set(re.findall(r"(?<![\w./-])leakguard(?:\.\w+)+", text)) - NOT_PYTHON
    for module, imported in re.findall(r"from (leakguard[\w.]*) import (\w+(?:, \w+)*)", text):
        names.update(f"{module}.{name}" for name in imported.split(", "))
    return names


def test_the_docs_are_searched():
    assert {"leakguard.Session", "leakguard.check"} <= documented_names()


@pytest.mark.parametrize(
    "name", sorted(RELEASED | documented_names() | {f"leakguard.{it}" for it in dir(leakguard)})
)
def test_a_public_name_can_be_imported(name):
    assert resolve_name(name)
