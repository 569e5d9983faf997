"""What a mutant is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import dedent, indent
from typing import Literal, NamedTuple

import pandas as pd


class Edit(NamedTuple):
    file: str
    old: str  # must occur exactly once
    new: str


@dataclass(frozen=True)
class Mutant:
    summary: str
    edits: list[Edit]
    # The score that the fault is expected to distort.
    metric: str = "ROC AUC"
    reported_on: Literal["test", "validation"] = "test"
    # What production would have to do to `new` rows, as an expression at the end of `run`.
    serving: str = "new"
    # What is wrong with the rows, if the fault lies in them.
    spoil: Callable[[pd.DataFrame], pd.DataFrame] | None = None


def insert(before: str, code: str, file: str = "experiment.py") -> Edit:
    """Put statements ahead of one in a function's body."""
    return replace(before, f"{dedent(code).strip()}\n{before}", file)


def replace(statement: str, code: str, file: str = "experiment.py") -> Edit:
    """Put statements in the place of one in a function's body."""
    return Edit(file, statement, indent(dedent(code).strip(), "    ").lstrip())


def add_import(statement: str, file: str = "experiment.py") -> Edit:
    return Edit(file, "import pandas as pd\n", f"import pandas as pd\n{statement}\n")
