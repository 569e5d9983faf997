"""Reads the marked programs of `programs/`, and writes each one out as a project.

A case goes in the folder of what it tests: `rules/` for a rule's verdict, `libraries/` for one
library's behaviour, `python/` for the language, `projects/` for modules, notebooks and files.

    === name                  starts a case; its text up to the next header is main.py
    === name LG504            also turns on that advice rule
    === name verbatim         adds no imports; otherwise a file gets those of imports.txt it uses
    --- path/in/project.py    starts another file; in an .ipynb, `# %%` starts a cell

`# expect: LG201, LG202` marks the first line of a statement. A severity may follow a code.
"""

import ast
import json
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
PROGRAMS = HERE / "programs"
MARK = re.compile(r"# expect: (.*)")


class Case(NamedTuple):
    topic: str
    name: str
    options: list[str]
    text: str


class Mark(NamedTuple):
    file: str
    cell: int | None
    row: int
    code: str


def read_cases():
    for path in sorted(PROGRAMS.rglob("*.txt")):
        topic = path.relative_to(PROGRAMS).with_suffix("").as_posix()
        _, *parts = re.split(r"^=== (.*)\n", path.read_text("utf-8"), flags=re.M)
        for header, text in zip(parts[::2], parts[1::2], strict=True):
            name, *options = header.split()
            yield Case(topic, name, options, text)


def write_project(case, root):
    """Writes the case below `root`. Returns each mark with its severity, if it states one."""
    main, *parts = re.split(r"^--- (\S+)\n", case.text, flags=re.M)
    files = {"main.py": main} if main.strip() else {}
    files |= dict(zip(parts[::2], parts[1::2], strict=True))
    advice = [option for option in case.options if option != "verbatim"]
    files.setdefault("pyproject.toml", f"[tool.leakguard]\nextend-select = {advice}\n")

    root.mkdir()
    marks = {}
    for name, text in files.items():
        if name.endswith((".py", ".ipynb")) and "verbatim" not in case.options:
            text = imports_for(text) + text
        cells = {None: text}
        if name.endswith(".ipynb"):
            cells = dict(enumerate(text.split("# %%\n"), 1))
            text = notebook(cells.values())
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
        for cell, source in cells.items():
            for row, line in enumerate(source.splitlines(), 1):
                for entry in found[1].split(",") if (found := MARK.search(line)) else ():
                    code, _, severity = entry.strip().partition(" ")
                    marks[Mark(name, cell, row, code)] = severity
    return marks


def notebook(sources):
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [blank | {"source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


@cache
def known_imports():
    lines = {}
    for statement in ast.parse((HERE / "imports.txt").read_text("utf-8")).body:
        for alias in list(statement.names):
            statement.names = [alias]
            lines[alias.asname or alias.name] = ast.unparse(statement) + "\n"
    return lines


def imports_for(text):
    code = re.sub(r'"[^"\n{]*"', "", text)
    used = set(re.findall(r"(?<![\w.])(\w+)\b(?!=)", code))
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"\bimport (.*)", code))))
    return "".join(line for name, line in known_imports().items() if name in used - imported)
