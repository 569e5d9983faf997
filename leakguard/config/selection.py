"""Read the codes, prefixes and names that users type, and suggest what a typo meant."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from leakguard.config.settings import RuleSelection, UsageError
from leakguard.model.codes import NAMES

_CODES = {name: code for code, name in NAMES.items()}


def code_of(word: str) -> str | None:
    """The rule that a whole code or name stands for."""
    return word.upper() if word.upper() in NAMES else _CODES.get(word.lower())


def parse_selectors(entries: Iterable[str]) -> tuple[str, ...]:
    """Turn entries such as `LG1, group-overlap` into prefixes of codes."""
    if isinstance(entries, str):
        entries = [entries]
    words = (word for entry in entries for word in entry.replace(",", " ").split())
    return tuple(_prefix(word) for word in words)


def parse_selection(
    select: Iterable[str] | None, extend_select: Iterable[str], ignore: Iterable[str]
) -> RuleSelection:
    chosen = None if select is None else parse_selectors(select)
    return RuleSelection(chosen, parse_selectors(extend_select), parse_selectors(ignore))


def _prefix(word: str) -> str:
    upper = word.upper()
    if upper == "ALL" or (len(upper) > 1 and any(code.startswith(upper) for code in NAMES)):
        return upper
    if code := code_of(word):
        return code
    raise unknown_rule(word)


def unknown_rule(word: str) -> UsageError:
    # The letter O for a zero is the likeliest slip, and the one that similarity judges worst.
    guess = code_of(word.upper().replace("O", "0")) or _closest(word, [*NAMES, *_CODES])
    if guess in NAMES and word[:1].isalpha() and word[:1] not in "lL":
        guess = None  # another linter's code
    advice = "`leakguard rule` lists the rules"
    if guess in NAMES:
        advice = f"did you mean `{guess}` ({NAMES[guess]})?"
    elif guess:
        advice = f"did you mean `{guess}`?"
    return UsageError(f"unknown rule `{word}`; {advice}")


def unknown(what: str, word: str, known: Collection[str]) -> UsageError:
    guess = _closest(word, known)
    advice = f"did you mean `{guess}`?" if guess else f"expected one of: {', '.join(known)}"
    return UsageError(f"unknown {what} `{word}`; {advice}")


def _closest(word: str, known: Collection[str]) -> str | None:
    from difflib import SequenceMatcher

    def likeness(candidate: str) -> tuple[float, int]:
        matcher = SequenceMatcher(None, word.lower(), candidate.lower())
        return matcher.ratio(), matcher.find_longest_match().size

    best = max(known, key=likeness)
    return best if likeness(best)[0] >= 0.6 else None
