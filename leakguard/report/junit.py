"""JUnit XML: a suite for each file, and a failed case for each finding."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from leakguard.model.display.diagnostics import render_findings
from leakguard.model.display.style import Style
from leakguard.model.display.text import place, printable, relative_path
from leakguard.model.findings import Finding


def render(findings: Sequence[Finding], style: Style) -> str:
    by_file: dict[str, list[Finding]] = {}
    for finding in findings:
        by_file.setdefault(printable(relative_path(finding.span.filename)), []).append(finding)
    root = Element("testsuites", _totals("leakguard", len(findings)))
    for path, found in by_file.items():
        suite = SubElement(root, "testsuite", _totals(path, len(found)))
        for finding in found:
            name = f"{finding.code} {finding.name} at {place(finding.span)}"
            row = str(finding.span.row)
            case = SubElement(suite, "testcase", name=name, classname=path, file=path, line=row)
            message = printable(finding.message)
            failure = SubElement(case, "failure", message=message, type=finding.severity)
            failure.text = render_findings([finding], Style()).rstrip()
    if not findings:  # Jenkins fails a build whose report holds no test
        suite = SubElement(root, "testsuite", _totals("leakguard", 0))
        SubElement(suite, "testcase", name="no findings", classname="leakguard")
    indent(root)
    body = tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _totals(name: str, failures: int) -> dict[str, str]:
    return {"name": name, "tests": str(failures or 1), "failures": str(failures), "errors": "0"}
