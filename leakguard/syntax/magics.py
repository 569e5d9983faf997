"""IPython's syntax: which of it runs Python, and what stands in for the rest."""

from __future__ import annotations

import re
from enum import Enum, auto

from leakguard.syntax.layout import name_of_path

_RUN_PYTHON = r"(?:time|timeit|prun|memit|capture|lprun|mprun|snakeviz|px)"
_OPTIONS = r"(?:[ \t]+(?:-[nrpflsTD][ \t]*[\w./]+|--?[a-zA-Z][\w-]*))*"
_BARE = (
    "pip|pip3|conda|cd|ls|ll|pwd|cat|cp|mv|rm|mkdir|rmdir|unzip|wget|env|run|matplotlib|pylab"
    "|load_ext|reload_ext|autoreload|config|time|timeit"
)
_TARGETS = r"(?P<targets>[\w.,\[\]()'\" ]+=[ \t]*)"
_REST = r"(?:[^\n\\]++|\\\n?)*+"
_MAGIC = re.compile(rf"{_TARGETS}?+(?P<magic>[%!?]{_REST})")
# A notebook takes `pip install x` for `%pip install x`.
_AUTOMAGIC = re.compile(
    rf"""(?P<targets>)(?P<magic>(?:{_BARE})[ \t]+
         (?!(?:if|in|is|or|and|not)\b)(?:[\w"'~$]|\.+(?=[/\s])|--?[a-zA-Z]|/\w){_REST})""",
    re.VERBOSE,
)
_TIMED = re.compile(rf"%{{0,2}}(?!capture){_RUN_PYTHON}{_OPTIONS}[ \t]+(?=[^\s\#%!-])")
_RUN = re.compile(r"""%run(?:[ \t]+-\w)*[ \t]+(?:"([^"\n]+)"|'([^'\n]+)'|(\S+))""")
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:\#[^\n]*)?\n)*+[ \t]*(%%?)(\w+)([^\n]*)")
DATABRICKS_HEADER = "# Databricks notebook source"
_COMMENTED_CELL = r"(?m)^\# MAGIC %(run|sql)\b(.*(?:\n\# MAGIC.*)*)"
_EXPORTED = rf"""(?s)get_ipython\(\)\.(\w*magic)\((\s*u?["']{_RUN_PYTHON}\b.*)\)"""
_OTHER_LANGUAGES = frozenset({
    "bash", "sh", "shell", "script", "cmd", "powershell", "html", "HTML", "javascript", "js",
    "latex", "markdown", "md", "svg", "perl", "ruby", "R", "r", "sql", "bigquery", "scala",
    "cython", "configure", "fs", "writefile", "file",
})  # fmt: skip


class Body(Enum):
    """What follows a cell magic."""

    PYTHON = auto()
    SCRIPT = auto()  # Python, but written to a file or run in a process of its own
    UNKNOWN = auto()  # Python if it parses
    OTHER = auto()


def body_of(cell: str) -> Body:
    if not (magic := _CELL_MAGIC.match(cell)):
        return Body.PYTHON
    marks, name, arguments = magic.groups()
    if marks == "%":  # Databricks spells a cell magic with one sign
        if name == "md" or (name in _OTHER_LANGUAGES and not arguments.strip()):
            return Body.OTHER
        return Body.UNKNOWN if name in _OTHER_LANGUAGES else Body.PYTHON
    if re.fullmatch(_RUN_PYTHON, name):
        return Body.PYTHON
    if name in ("python", "python3") or (
        name in ("writefile", "file") and arguments.strip(" \t'\"").endswith(".py")
    ):
        return Body.SCRIPT
    return Body.OTHER if name in _OTHER_LANGUAGES else Body.UNKNOWN


def read_line(text: str, start: int, notebook: bool) -> tuple[str, int, int] | None:
    """If a magic or a shell command starts here: the code that stands for it, how far on the
    Python that it runs starts (0 if it runs none), and where it ends."""
    found = _MAGIC.match(text, start) or (notebook and _AUTOMAGIC.match(text, start))
    if not found:
        return None
    targets, magic = found["targets"] or "", found["magic"]
    if targets.count("(") != targets.count(")") or targets.count("[") != targets.count("]"):
        return None
    if targets.count('"') % 2 or targets.count("'") % 2:
        return None
    if timed := _TIMED.match(magic):
        return targets and targets + " " * timed.end(), len(targets) + timed.end(), found.end()
    if targets:
        return targets + "...", 0, found.end()
    if module := module_run_by(magic):
        return f"from {module} import *", 0, found.end()
    return "pass", 0, found.end()


def uncommented(text: str) -> str:
    """A Databricks source notebook keeps its magics in comments. Other code keeps its place."""
    return re.sub(_COMMENTED_CELL, _code_of_cell, text)


def _code_of_cell(cell: re.Match[str]) -> str:
    """Of SQL cells, only those that make a table or a view can matter to the Python ones."""
    body = re.sub(r"(?m)^# MAGIC", "", cell[2])
    if cell[1] == "run":
        code = f"%run {body.strip()}"
    elif re.search(r"(?i)\bcreate\s", body):
        code = f"spark.sql(r'''{body} ''')"
    else:
        code = cell[0]
    fits = len(code) <= len(cell[0]) and "'''" not in body
    return code.ljust(len(cell[0])) if fits else cell[0]


def module_run_by(magic: str) -> str | None:
    """`%run helpers.py` defines the names that a star import of that file would."""
    run = _RUN.match(magic)
    return run and name_of_path(run[1] or run[2] or run[3])


def exported_cell(code: str) -> str | None:
    """The cell that nbconvert wrote as `get_ipython().run_cell_magic("time", ...)`."""
    if not (call := re.fullmatch(_EXPORTED, code)):
        return None
    import ast
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            *head, last = ast.literal_eval(f"({call[2].rstrip().rstrip(',')},)")
        magic = (
            f"%%{' '.join(head)}\n" + last
            if call[1] == "run_cell_magic"
            else " ".join([*head, last])
        )
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return magic if magic.startswith("%") else f"%{magic}"
