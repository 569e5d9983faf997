"""The gaps and audits of a check, once suppressions and baselines are applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from leakguard.model.findings import Caveat, Finding
from leakguard.project.execution.jobs import identity

if TYPE_CHECKING:
    from leakguard.model.audit import EvaluationAudit


def in_order(caveats: Iterable[Caveat]) -> list[Caveat]:
    """By place, and each once."""
    return sorted(
        set(caveats), key=lambda it: (it.span.filename, it.span.cell or 0, it.span[2:6], it.reason)
    )


def settled(
    audits: Iterable[EvaluationAudit],
    reported: list[Finding],
    is_accepted: Callable[[Finding], bool],
) -> Iterator[EvaluationAudit]:
    """The audits with their findings' repairs, and with the accepted findings set apart."""
    from leakguard.model.audit import merge_audits

    fixes = {identity(finding): finding.fix for finding in reported}
    for audit in merge_audits(audits):
        standing = (it for it in audit.findings if not is_accepted(it))
        yield audit._replace(
            findings=tuple(it._replace(fix=fixes.get(identity(it))) for it in standing),
            accepted=tuple(filter(is_accepted, audit.findings)),
        )
