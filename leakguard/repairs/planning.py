"""Attaches repairs to findings. The code that plans one is imported only for a candidate."""

from __future__ import annotations

from leakguard.repairs.candidates import may_be_repaired

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from leakguard.model.findings import Finding, Fix
    from leakguard.syntax.document import Document

    Reader = Callable[[str], Document]
    Codes = Callable[[str], frozenset[str]]  # the rules that are selected for a file


def with_fixes(
    findings: list[Finding], asked: object, codes: frozenset[str], read: Reader
) -> list[Finding]:
    """The findings, each with its repair if one is safe."""
    planned = dict(_plans(findings, read, lambda _: codes))
    return [
        finding if isinstance(fix := planned.get(number, ""), str) else finding._replace(fix=fix)
        for number, finding in enumerate(findings)
    ]


def obstacles(findings: list[Finding], read: Reader, codes: Codes) -> list[tuple[Finding, str]]:
    """What stands in the way of each repair that was considered."""
    plans = _plans(findings, read, codes)
    return [(findings[number], plan) for number, plan in plans if isinstance(plan, str)]


def _plans(findings: list[Finding], read: Reader, codes: Codes) -> Iterator[tuple[int, Fix | str]]:
    by_file: dict[str, list[int]] = {}
    for number, finding in enumerate(findings):
        if may_be_repaired(finding):
            by_file.setdefault(finding.span.filename, []).append(number)
    for path, numbers in by_file.items():
        from leakguard.repairs.repairs import Repairs
        from leakguard.repairs.script import Unsafe

        repairs: Repairs | None = None
        by_span: dict[object, list[Finding]] = {}
        for number in numbers:
            by_span.setdefault(findings[number].span, []).append(findings[number])
        for number in numbers:
            finding = findings[number]
            try:
                repairs = repairs or Repairs(read(path), codes(path))
                yield number, repairs.fix_for(finding, by_span[finding.span])
            except Unsafe as obstacle:
                yield number, str(obstacle)
            except Exception as error:  # a fault here must cost the repair, not the finding
                yield number, f"an internal error in leakguard ({type(error).__name__}: {error})"
            if not repairs:  # the file cannot be repaired at all
                break
