"""Recognise a finding again after its code was moved or reformatted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from leakguard.model.findings import Finding, Span
from leakguard.syntax.tokens import tokens


def code_in(span: Span) -> str:
    """The text of a span on one line, without its comments."""
    lines = list(span.lines)
    if lines:
        lines[-1] = lines[-1][: span.end_column - 1]
        lines[0] = lines[0][span.column - 1 :]
    text = "\n".join(lines)
    words: list[str] = []
    end = 0
    for token in tokens(text):
        if token.lastgroup in ("comment", "newline"):
            continue
        if words and token.start() > end and words[-1] not in "([{" and token[0] not in ")]}":
            words.append(" ")
        words.append(token[0])
        end = token.end()
    return " ".join("".join(words).split())


def shape(code: str) -> str:
    """Code without what a formatter may change: spaces, quotes, parentheses and commas."""
    parts: list[str] = []
    for token in tokens(code):
        if token.lastgroup == "string":
            parts += token["quoted"].translate(dict.fromkeys(b"\"'\\")).split()
        elif token.lastgroup == "number":
            parts.append(repr(float(token[0].replace("_", ""))))
        elif token[0] not in "(),":
            parts.append(token[0])
    return "".join(parts)


def subject_of(finding: Finding) -> str:
    """The code that a finding stands on. LG002 stands on a comment, so its message serves."""
    return finding.message if finding.code == "LG002" else code_in(finding.statement)


def fingerprints(findings: Sequence[Finding], path_of: Callable[[str], str]) -> Iterator[str]:
    """A lasting id for each finding. Twins are numbered, because hosts merge equal ids."""
    from hashlib import sha256

    seen: Counter[tuple[str, str, str]] = Counter()
    for finding in findings:
        key = path_of(finding.span.filename), finding.code, shape(subject_of(finding))
        seen[key] += 1
        yield sha256(ascii((*key, seen[key])).encode()).hexdigest()[:32]
