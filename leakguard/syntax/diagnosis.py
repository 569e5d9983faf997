"""Names the cause of code that does not parse."""

from __future__ import annotations

import re

from leakguard.model.findings import Span
from leakguard.syntax.nesting import BrokenCode
from leakguard.syntax.source import CellSource

_CONFLICT = r"(?m)^(?:<{7}|>{7}) "
_PYTHON_2 = r"""\s*(?:.*:\s*)?(?:(?:print|exec)\s*(?:["']|>>|\s[\w\[])|raise \w+\s*,)|.*`\w+`"""


def diagnose(source: CellSource, error: BrokenCode) -> tuple[Span, str]:
    text = source.cell.text
    start, cause = min(error.offset, len(text)), str(error)
    line = text[text.rfind("\n", 0, start) + 1 :].partition("\n")[0]
    if conflict := re.search(_CONFLICT, text):
        start, cause = conflict.start(), "it has unresolved merge conflict markers"
    elif "limit of" not in cause:
        python_2 = re.match(_PYTHON_2, line[:200])
        cause = "this is Python 2, not Python 3" if python_2 else f"syntax error: {cause}"
    end = text.find("\n", start)
    what = "file" if source.cell.number is None else "cell"
    return source.span(
        start, len(text) if end < 0 else end
    ), f"this {what} was not checked: {cause}"
