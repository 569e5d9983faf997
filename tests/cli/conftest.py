import io
import json
import sys
from typing import NamedTuple

import pytest

from leakguard.frontends.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    """A folder in which the command runs."""

    def __init__(self, root, capsys, monkeypatch):
        self.root = root
        self._capsys = capsys
        self._monkeypatch = monkeypatch

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return path

    def configure(self, text):
        self.write("pyproject.toml", f"[tool.leakguard]\n{text}\n")

    def run(self, *arguments, stdin=""):
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            status = main(arguments)
        except SystemExit as stop:
            status = stop.code
        return Done(status, *self._capsys.readouterr())

    def findings(self, *arguments, stdin=""):
        done = self.run("check", "--output-format", "json", *arguments, stdin=stdin)
        assert done.status in (0, 1), done.err
        return json.loads(done.out)

    def codes(self, *arguments):
        return [finding["code"] for finding in self.findings(*arguments)]

    def rows(self, *arguments):
        return [(found["code"], found["location"]["row"]) for found in self.findings(*arguments)]


@pytest.fixture
def project(tmp_path, capsys, monkeypatch):
    root = tmp_path.resolve() / "project"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return Project(root, capsys, monkeypatch)
