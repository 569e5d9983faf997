"""The gaps and audits of a check, once suppressions and baselines are applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from leakguard.model.findings import Caveat, Finding
from leakguard.project.execution.jobs import identity

if TYPE_CHECKING:
    from leakguard.model.audit import EvaluationAudit

_GAP_ACCEPTED = "A suppression or a baseline accepts this gap."


def in_order(caveats: Iterable[Caveat]) -> list[Caveat]:
    """By place, and each once."""
    return sorted(
        set(caveats), key=lambda it: (it.span.filename, it.span.cell or 0, it.span[2:6], it.reason)
    )


def settled(
    audits: Iterable[EvaluationAudit],
    reported: list[Finding],
    is_accepted: Callable[[Finding], bool],
    open_gaps: list[Caveat],
) -> list[EvaluationAudit]:
    """The audits with their findings' repairs, and with the accepted findings set apart."""
    from leakguard.model.audit import merge_audits

    fixes = {identity(finding): finding.fix for finding in reported}
    still_open = {gap.span[:4] for gap in open_gaps}
    found = []
    for audit in merge_audits(audits):
        standing = (it for it in audit.findings if not is_accepted(it))
        found.append(
            audit._replace(
                findings=tuple(it._replace(fix=fixes.get(identity(it))) for it in standing),
                accepted=tuple(filter(is_accepted, audit.findings)),
                gaps=tuple(
                    gap if gap.span[:4] in still_open else gap._replace(remedy=_GAP_ACCEPTED)
                    for gap in audit.gaps
                ),
            )
        )
    return found
