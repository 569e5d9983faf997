"""A rule's own text, laid out for the terminal, for SARIF and for docs/rules.md."""

from __future__ import annotations

import re
from textwrap import indent

from leakguard import rules
from leakguard.model.codes import DEFAULT, NAMES
from leakguard.model.display.style import Style
from leakguard.model.display.text import BOLD, GREEN, RED, paint, paint_code, wrap
from leakguard.model.findings import impact_of

_FAMILIES = {
    "LG1": "Steps that learn from held-out rows",
    "LG2": "Splits that let rows through",
    "LG3": "Features that give the label away",
    "LG4": "Misleading scores",
    "LG5": "Advice, off by default",
    "LG0": "About the check itself",
}
_INTRODUCTION = """\
# Rules

<!-- Generated: leakguard rule --all --output-format markdown > docs/rules.md -->

`leakguard rule CODE` prints any section of this page. A code means the same fault whether the
analyzer or the runtime checker found it, and a rule's name works wherever its code does.

**Held-out rows** are the rows that a model is judged on: the test or validation side of a split,
each fold of a cross-validation or a search, or a separately loaded test set that is scored.

LG107, the advice, and a finding whose only evidence is a name are warnings; the rest are errors.
Both fail a check unless you pass `--fail-on error`. `--extend-select LG5` turns the advice on.

A rule's **impact** is low if its fault seldom moves a score by much: LG101, LG102, LG107 and the
advice. `--fail-on high` reports those and lets them pass.
"""


def summary(code: str) -> str:
    """The first sentence of what the rule finds."""
    return re.split(r"(?<=\.) (?=[A-Z`])", rules.load(code).what)[0]


def index(style: Style) -> str:
    lines = []
    for prefix, title in _FAMILIES.items():
        lines.append(paint(title, BOLD, style))
        lines += [f"  {paint(code, RED, style)}  {NAMES[code]}" for code in _family(prefix)]
        lines.append("")
    return "\n".join([*lines, "`leakguard rule CODE` explains one.\n"])


def explain(code: str, style: Style) -> str:
    rule = rules.load(code)
    blocks = [f"{paint(f'{code} {rule.name}', BOLD, style)} ({_state(code)}, {_impact(code)})"]
    for title, prose in (("What it finds", rule.what), ("Why it matters", rule.why)):
        lines = paint_code(wrap(prose, style.prose_width - 4), style)
        blocks.append(paint(title, BOLD, style) + "\n" + indent("\n".join(lines), "    "))
    for title, color, example in (("Bad", RED, rule.bad), ("Good", GREEN, rule.good)):
        blocks.append(paint(title, color, style) + "\n" + indent(example.rstrip(), "    "))
    return "\n\n".join(blocks) + "\n"


def markdown(code: str) -> str:
    rule = rules.load(code)
    blocks = [
        f"## {code} {rule.name}",
        _filled(f"{rule.what} It is {_state(code)}, with {_impact(code)}.", Style().prose_width),
        _filled(f"**Why it matters.** {rule.why}", Style().prose_width),
    ]
    for title, example in (("Bad", rule.bad), ("Good", rule.good)):
        blocks += [f"{title}:", f"```python\n{example.rstrip()}\n```"]
    return "\n\n".join(blocks) + "\n"


def page() -> str:
    codes = [code for prefix in _FAMILIES for code in _family(prefix)]
    rows = [
        f"| [{code}](#{code.lower()}-{NAMES[code]}) | {NAMES[code]} | {impact_of(code)} "
        f"| {summary(code)} |"
        for code in codes
    ]
    table = "\n".join(["| Code | Name | Impact | Finds |", "| --- | --- | --- | --- |", *rows, ""])
    return "\n".join([_INTRODUCTION, table, *map(markdown, codes)])


def _family(prefix: str) -> list[str]:
    return sorted(code for code in NAMES if code.startswith(prefix))


def _state(code: str) -> str:
    return "on by default" if code in DEFAULT else "off by default"


def _impact(code: str) -> str:
    return f"{impact_of(code)} impact"


def _filled(prose: str, width: int) -> str:
    return "\n".join(wrap(prose, width))
