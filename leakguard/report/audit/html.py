"""An audit as one page, which needs no script, no network and no other file."""

from __future__ import annotations

from collections import Counter

import jinja2

from leakguard.model.display.effects import effect_text
from leakguard.model.display.style import Style
from leakguard.model.display.text import printable
from leakguard.model.priority import urgency
from leakguard.model.version import __version__
from leakguard.report import coverage
from leakguard.report.audit import chart, diagram, outline
from leakguard.report.audit.excerpts import excerpts
from leakguard.report.audit.outline import AuditReport


def templates_of(package: str) -> jinja2.Environment:
    """A package's templates, and those of the audit. Whatever they show is escaped."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(it) for it in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(report: AuditReport, style: Style) -> str:
    environment = templates_of(__package__)
    environment.globals.update(
        chart=chart,
        effect_text=effect_text,
        diagram=diagram,
        outline=outline,
        excerpts=excerpts,
        place=outline.spelled_out,
        how_to_close=coverage.how_to_close,
        by_urgency=lambda findings: sorted(findings, key=urgency),
    )
    page = environment.get_template("page.html").render(
        report=report, standings=Counter(map(outline.standing, report.audits)), version=__version__
    )
    # As ASCII, the page reads the same whatever encoding a shell redirects it in.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _visible(value: object) -> object:
    """Control characters, such as those that reverse text, are spelled out. Markup is left be."""
    return printable(value) if type(value) is str else value
