"""Drop the findings that a comment or `per-file-ignores` covers, and report stale comments."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from leakguard import rules
from leakguard.config.lookup import Configuration
from leakguard.config.selection import code_of, unknown_rule
from leakguard.model.findings import Finding, Span
from leakguard.syntax.document import Unreadable, read_document

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.syntax.comments import Suppression

_REST_ON_DATA = frozenset({"LG201", "LG202", "LG302", "LG401", "LG501", "LG503", "LG507"})
# Where only the numbers betray one of these, the runtime checker reports it at the model's fit.
_BETRAYED_BY_NUMBERS = frozenset({"LG102", "LG104", "LG105"})


def unsuppressed(findings: Iterable[Finding], configuration: Configuration) -> list[Finding]:
    return Suppressions(configuration).apply(findings)


class Suppressions:
    """The comments of the files that one check meets, and which of them were needed."""

    def __init__(
        self, configuration: Configuration, overrides: Mapping[str, str | bytes] | None = None
    ) -> None:
        self._configuration = configuration
        self._overrides = overrides or {}
        self._comments: dict[str, list[Suppression]] = {}
        self._by_code: dict[tuple[str, str | None], list[Suppression]] = {}
        self._used: set[tuple[Span, str]] = set()

    def rule_out(self, paths: Iterable[str]) -> None:
        """Spare reading these files, which are known to hold no suppression."""
        self._comments.update((path, []) for path in paths)

    def apply(self, findings: Iterable[Finding]) -> list[Finding]:
        return [
            finding
            for finding in findings
            if finding.code in self._codes(finding.span.filename)
            and not self._covers(finding.code, finding.statement)
        ]

    def accepts_gap(self, statement: Span) -> bool:
        """Whether LG003 is suppressed here, even while that rule is off."""
        path = statement.filename
        settings = self._configuration.settings_for(os.path.dirname(path))
        ignored = not settings._replace(codes=frozenset({"LG003"})).codes_for(path)
        return ignored or self._covers("LG003", statement)

    def stale(self, paths: Iterable[str], unfinished: set[str], *, all_data: bool) -> list[Finding]:
        """LG002, after `apply`. `unfinished` files have LG001; `all_data` says none was missed."""
        findings: list[Finding] = []
        for path in paths:
            codes = self.decidable(path, all_data=all_data)
            for comment in self._comments_in(path) if "LG002" in codes else ():
                # A file that was not analysed may be the one that calls this function.
                unseen = path in unfinished or (bool(unfinished) and comment.callable_elsewhere)
                findings += self._faults(comment, frozenset() if unseen else codes)
        return self.apply(findings)

    def decidable(self, path: str, *, all_data: bool) -> frozenset[str]:
        """The rules whose silence in this file means that there is nothing to find."""
        use_data = self._configuration.settings_for(os.path.dirname(path)).use_data
        return self._codes(path) if all_data and use_data else self._codes(path) - _REST_ON_DATA

    def _faults(self, comment: Suppression, decided: frozenset[str]) -> Iterator[Finding]:
        if not comment.words:
            remedy = "Name the rule in brackets, as in `# leakguard: ignore[LG101] reason`."
            yield _finding(comment, "this suppression names no rule, so it does nothing", remedy)
        if comment.for_runtime:
            decided = frozenset()
        elif comment.at_fit:
            decided -= _BETRAYED_BY_NUMBERS
        unused = []
        for word in comment.words:
            if (code := code_of(word)) is None:
                yield _finding(comment, str(unknown_rule(word)), "Correct it, or remove it.")
            elif code in decided - {"LG002"} and (comment.span, code) not in self._used:
                unused.append(word)
        if unused:
            where = "in this file" if comment.rows is None else "here"
            remedy = (
                "Remove it. If it is meant for a finding of the runtime checker, start its reason "
                "with `runtime`."
            )
            yield _finding(
                comment, f"there is no {' or '.join(unused)} to suppress {where}", remedy
            )

    def _codes(self, path: str) -> frozenset[str]:
        return self._configuration.settings_for(os.path.dirname(path)).codes_for(path)

    def _covers(self, code: str, statement: Span) -> bool:
        path = statement.filename
        self._comments_in(path)
        covering = [
            (comment.span, code)
            for comment in self._by_code.get((path, code), ())
            if comment.covers(statement)
        ]
        self._used.update(covering)
        return bool(covering)

    def _comments_in(self, path: str) -> list[Suppression]:
        if path not in self._comments:
            self._comments[path] = _read(path, self._overrides.get(path))
            for comment in self._comments[path]:
                for word in comment.words:
                    self._by_code.setdefault((path, code_of(word)), []).append(comment)
        return self._comments[path]


def _read(path: str, content: str | bytes | None) -> list[Suppression]:
    try:
        cells = read_document(path, content).cells
    except Unreadable:
        return []
    marked = [cell for cell in cells if "leakguard:" in cell.text or "LG" in cell.text]
    if not marked:
        return []
    from leakguard.syntax.comments import suppressions_in

    return [comment for cell in marked for comment in suppressions_in(path, cell)]


def _finding(comment: Suppression, message: str, remedy: str) -> Finding:
    rule = rules.load("LG002")
    span = comment.span
    return Finding(
        rule.code, rule.name, rule.severity, message, span, span, why=rule.why, remedy=remedy
    )
