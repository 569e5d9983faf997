"""SARIF 2.1.0, within the limits of GitHub's code scanning."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from leakguard import rules
from leakguard.model.display.style import Style
from leakguard.model.display.text import printable
from leakguard.model.findings import Edit, Finding, Fix, Span
from leakguard.model.version import __version__
from leakguard.project.fingerprints import fingerprints
from leakguard.report import manual
from leakguard.report.json import dump
from leakguard.report.repository import Repository, headline

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LONGEST_DESCRIPTION = 1024

Object = dict[str, object]


def render(findings: Sequence[Finding], style: Style) -> str:
    repository = Repository()
    codes = sorted({finding.code for finding in findings})
    results = [
        _result(finding, repository)
        | {"ruleIndex": codes.index(finding.code), "partialFingerprints": {"statement/v1": mark}}
        for finding, mark in zip(findings, fingerprints(findings, repository.path), strict=True)
    ]
    driver = {"name": "leakguard", "version": __version__, "rules": [_rule(code) for code in codes]}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return dump({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(code: str) -> Object:
    rule = rules.load(code)
    return {
        "id": code,
        "name": rule.name,
        "shortDescription": {"text": manual.summary(code)[:_LONGEST_DESCRIPTION]},
        "fullDescription": {"text": rule.what[:_LONGEST_DESCRIPTION]},
        "help": {"text": manual.explain(code, Style()), "markdown": manual.markdown(code)},
        "properties": {"tags": ["correctness", "machine-learning"]},
    }


def _result(finding: Finding, repository: Repository) -> Object:
    notes = [" ".join(text.split()) for text in (*finding.evidence, finding.why, finding.remedy)]
    lines = [headline(finding.span, finding.message), *map(printable, filter(None, notes))]
    result: Object = {
        "ruleId": finding.code,
        "level": finding.severity,
        "message": _message("\n".join(lines)),
        "locations": [_location(finding.span, repository)],
    }
    if finding.trace:
        stops = [
            {
                "location": _location(label.span, repository)
                | {"message": _message(headline(label.span, label.message))}
            }
            for label in finding.trace
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": stops}]}]
    # An edit to a cell is not an edit to the notebook's JSON, which is what SARIF would describe.
    if finding.fix and all(edit.span.cell is None for edit in finding.fix.edits):
        result["fixes"] = [_fix(finding.fix, repository)]
    return result


def _message(text: str) -> Object:
    """SARIF reads `{0}` as a placeholder and `[text](target)` as a link."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _fix(fix: Fix, repository: Repository) -> Object:
    by_file: dict[str, list[Edit]] = {}
    for edit in fix.edits:
        by_file.setdefault(edit.span.filename, []).append(edit)
    changes = [
        {
            "artifactLocation": _artifact(filename, repository),
            "replacements": [
                {"deletedRegion": _region(span, repository), "insertedContent": {"text": content}}
                for span, content in edits
            ],
        }
        for filename, edits in by_file.items()
    ]
    return {"description": _message(printable(fix.message)), "artifactChanges": changes}


def _location(span: Span, repository: Repository) -> Object:
    artifact = _artifact(span.filename, repository)
    return {"physicalLocation": {"artifactLocation": artifact, "region": _region(span, repository)}}


def _artifact(filename: str, repository: Repository) -> Object:
    path = repository.path(filename)
    return {"uri": Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))}


def _region(span: Span, repository: Repository) -> Object:
    names = ("startLine", "startColumn", "endLine", "endColumn")
    return dict(zip(names, repository.region(span), strict=True))
