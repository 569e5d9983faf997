"""What a rule is, and how its faults become findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from textwrap import dedent
from typing import TYPE_CHECKING, NamedTuple

from leakguard.model.codes import NAMES
from leakguard.model.events import Basis, Evidence, Site
from leakguard.model.findings import Finding, Label, Role, Severity
from leakguard.model.requests import RepairRequest, Requests

if TYPE_CHECKING:
    from leakguard.rules.study import Study


class TraceStep(NamedTuple):
    role: Role
    site: Site
    message: str
    guess: str | None = None  # what only names suggest here


class Violation(NamedTuple):
    site: Site
    message: str
    remedy: str
    trace: Iterable[TraceStep] = ()
    evidence: Iterable[Evidence] = ()
    provisional: bool = False
    severity: Severity | None = None  # in place of the rule's
    repair: RepairRequest | None = None
    columns: Iterable[str] = ()  # those at fault, if they are not those that the site learns from


class Rule:
    def __init__(
        self,
        code: str,
        *,
        what: str,
        why: str,
        bad: str,
        good: str,
        check: Callable[[Study], Iterable[Violation]] | None = None,
        severity: Severity = "error",
    ) -> None:
        self.code = code
        self.name = NAMES[code]
        self.what = " ".join(what.split())
        self.why = " ".join(why.split())
        self.bad = dedent(bad).strip("\n") + "\n"
        self.good = dedent(good).strip("\n") + "\n"
        self.check = check
        self.severity = severity

    def findings(self, study: Study, requests: Requests | None = None) -> Iterator[Finding]:
        """The repairs that the rule asks for are added to `requests`."""
        sites, statements = set(), set()
        for fault in self.check(study) if self.check else ():
            if fault.repair and requests is not None:
                requests.setdefault((self.code, fault.site.statement()), []).append(fault.repair)
            if fault.site in sites:
                continue
            sites.add(fault.site)
            if (statement := fault.site.statement()) not in statements:
                statements.add(statement)
                columns = fault.columns or study.columns.get(fault.site, ())
                yield self._finding(fault)._replace(columns=tuple(sorted(columns)))

    def _finding(self, fault: Violation) -> Finding:
        stops = list(fault.trace)
        guesses = dict.fromkeys(stop.guess for stop in stops if stop.guess)
        evidence = [*fault.evidence, *(Evidence(Basis.NAME, guess) for guess in guesses)]
        stops += [TraceStep("evidence", item.site, item.text) for item in evidence if item.site]
        stops = list(map(_in_query, stops))
        named_only = any(item.basis is Basis.NAME for item in evidence)
        return Finding(
            code=self.code,
            name=self.name,
            severity="warning" if named_only else fault.severity or self.severity,
            message=_sentence(fault.message),
            span=fault.site.span(),
            statement=fault.site.statement(),
            trace=tuple(Label(stop.role, stop.site.span(), stop.message) for stop in stops),
            evidence=tuple(text for item in evidence for text in (item.text, item.hint) if text),
            why=self.why,
            remedy=fault.remedy,
            provisional=fault.provisional,
        )


def _in_query(stop: TraceStep) -> TraceStep:
    """A stop inside a query is shown at its line of SQL."""
    line: Site | None = getattr(stop.site, "query", None)
    return stop._replace(site=line) if line else stop


def _sentence(text: str) -> str:
    """Start with a capital, but leave a name such as `zscore` as it is spelled."""
    return text[0].upper() + text[1:] if text.startswith(("the ", "a ")) else text
