"""What the audit says at the end of a session, which no filter of warnings can hide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TypedDict

from leakguard.model.display.text import counted, printable
from leakguard.runtime.auditing import AuditResult

_MOST_NAMED = 10


class CheckedTest(TypedDict):
    """Plain data, which xdist sends on."""

    fits: int
    scorings: int
    leaks: bool
    unchecked: list[str]  # the reasons
    tolerated: list[str]  # the codes that the strict mode would fail


class SessionSummary:
    def __init__(self) -> None:
        self._tests: dict[str, CheckedTest] = {}

    def add(self, name: str, test: CheckedTest) -> None:
        self._tests[name] = test

    @property
    def clean(self) -> bool:
        return not any(test["leaks"] or test["unchecked"] for test in self._tests.values())

    def lines(self, *, verbose: bool) -> Iterator[str]:
        tests = self._tests.values()
        fits, scorings = sum(it["fits"] for it in tests), sum(it["scorings"] for it in tests)
        leaking, unchecked = (
            sum(it["leaks"] for it in tests),
            sum(bool(it["unchecked"]) for it in tests),
        )
        verdict = {0: "no test leaks", 1: "1 test leaks"}.get(leaking, f"{leaking:,} tests leak")
        if unchecked:
            verdict += f", but {counted(unchecked, 'test')} could not be checked in full"
        yield f"leakguard checked {AuditResult(fits=fits, scorings=scorings).scope}: {verdict}."
        by_reason = defaultdict(list)
        for name, test in self._tests.items():
            for reason in test["unchecked"]:
                by_reason[reason].append(name)
        shown = list(by_reason.items())[: None if verbose else _MOST_NAMED]
        for reason, names in shown:
            others = f" and {counted(len(names) - 1, 'other test')}" if names[1:] else ""
            yield printable(f"  {names[0]}{others}: {reason}")
        if len(shown) < len(by_reason):
            yield f"  {len(by_reason) - len(shown):,} more, which -v lists."
        if tolerated := [it["tolerated"] for it in tests if it["tolerated"]]:
            codes = ", ".join(sorted({code for found in tolerated for code in found}))
            yield (
                f"--leakguard-strict would also fail {counted(len(tolerated), 'test')}, for "
                f"findings that smoke tests often have ({codes})."
            )
