"""The findings that ordinary smoke tests have, and that only the strict mode fails."""

from __future__ import annotations

from leakguard.model.findings import Finding


def is_usual(finding: Finding) -> bool:
    match finding.code:
        case "LG204":  # a training score, or a score of `head(100)`, but not of a split's test side
            return finding.provisional or all(label.role != "split" for label in finding.trace)
        case "LG401":  # accuracy alone
            return finding.provisional
        case "LG301":
            from leakguard.runtime.detectors.label_leakage import suggests_toy_label

            return suggests_toy_label(finding.message)
        case "LG208" | "LG304":  # repeated rows and an easy label, unless a column is declared
            return finding.severity == "warning"
    return False
