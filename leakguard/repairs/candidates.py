"""Which findings are worth planning a repair for, judged without parsing."""

from __future__ import annotations

import re

from leakguard.model.findings import Finding

_FITS = r"\.fit(?:_transform)?\b|\b(?:minmax_|maxabs_|robust_)?scale\("
_SUMMARY = r"(?:nan)?(?:mean|median|std|var|min|max)|mode|quantile|percentile|ptp"
_BY_ELEMENT = (
    r"fillna|replace|clip|round|abs|sub|div|subtract|divide|log|log1p|sqrt|float32|dropna|astype"
    r"|to_numpy|copy|ravel|flatten|reshape|squeeze|array|asarray|DataFrame|Series"
)
# An assignment or a change in place, whose calls are all summaries or work element by element.
_STATISTICS = rf"^(?!\s*return\b)(?![\s\S]*(?:[-/]=|\b(?!(?:{_SUMMARY}|{_BY_ELEMENT})\()\w+\())"
# A fit on several tables at once is followed by a transform of each, which no repair moves.
_POOLED = r"list\(.*\) *\+|\.fit\(\(?(?:pd\.concat|np\.vstack)"
# What a statement must show for a repair to be worth parsing its file. Most findings end here.
_SIGNS = {
    **dict.fromkeys(("LG101", "LG103", "LG104", "LG105", "LG107"), _FITS),
    **dict.fromkeys(("LG203", "LG403"), r"\.fit_(?:re)?sample\b"),
    "LG102": _STATISTICS,
    **dict.fromkeys(("LG106", "LG201", "LG202", "LG402"), ""),
}
_MOVES = frozenset({"LG101", "LG102", "LG103", "LG104", "LG107", "LG203"})


def may_be_repaired(finding: Finding) -> bool:
    sign = _SIGNS.get(finding.code)
    statement = re.sub(r"#[^'\"\n]*$", "", "\n".join(finding.statement.lines), flags=re.MULTILINE)
    if sign is None or not re.search(sign, statement) or re.search(_POOLED, statement):
        return False
    if finding.code == "LG106":
        steps = ("".join(it.span.lines) for it in finding.trace if it.role == "step")
        sign = rf"\.(?:fit\w*|transform|value_counts|{_SUMMARY})\("
        return ".merge(" not in statement and bool(re.search(sign, statement + "".join(steps)))
    if finding.code in ("LG201", "LG202"):
        return "`" in finding.message + finding.remedy[:9]  # the column is known
    if finding.code not in _MOVES:
        return True
    step = finding.statement
    for split in (label.span for label in finding.trace if label.role == "split"):
        code = "\n".join(split.lines)
        follows = (split.cell or 0, split.row) >= (step.cell or 0, step.row)
        if split.filename == step.filename and "validation_split" not in code:
            return finding.code != "LG102" if is_cut_by_library(finding) else follows
    return False


def is_cut_by_library(finding: Finding) -> bool:
    """Whether the finding's split is the folds of a call that takes a model."""
    splits = (label.span.lines for label in finding.trace if label.role == "split")
    return any(re.search(r"cross_val|learning_curve|\.fit\(", "".join(it)) for it in splits)
