"""From a query's text to sqlglot's trees, with its unknown parts and parameters set aside."""

from __future__ import annotations

import logging
import re
from functools import lru_cache
from itertools import count

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.values import Const, Value

_HOLE = re.compile(r"lg__(\d+)__", re.IGNORECASE)
_PARAMETER = re.compile(
    r"""'[^']*'|"[^"]*"|`[^`]*`|--.*|/\*[\s\S]*?\*/"""
    r"|%\((?P<a>\w+)\)s|(?<![\w:\]])[:@$](?P<b>\w+)|(?P<next>%s|\?)"
)
_UNIT = r"\s*'?(?:second|minute|hour|day|dd|week|month|year)s?\b"
# Dialects order the arguments of their date functions differently, and each parses the others'.
_TELLTALES = (
    (r"\bselect\s+top\b|getdate\(", "tsql"),
    (r"\bdateadd\(", "snowflake"),
    (rf"\bdate_?diff\({_UNIT}", "duckdb"),
    (r"`|\b(?:date|timestamp|datetime)_diff\(", "bigquery"),
    (r"\bdatediff\(|\btimestampdiff\(", "mysql"),
    (r"\bjulianday\(|\bdate(?:time)?\([^()]*, *'", "sqlite"),
)
_COMMON = ("postgres", "duckdb", "bigquery", "snowflake", "spark", "tsql")

logging.getLogger("sqlglot").setLevel(logging.CRITICAL)  # it warns of each unknown statement


class UnsupportedError(Exception):
    """The message says what in a query cannot be followed."""


class ParsedQuery:
    """A query's statements. Each unknown part and parameter has become a name, in its line."""

    def __init__(self, text: str, dialect: str, parameters: Value | None) -> None:
        self._values: list[Value] = []
        self._parameters, self._places = parameters, count()
        self._unbound: dict[str, Value] = {}
        text = re.sub("\0[^\0]*\0", lambda hole: self._name_for(Const(hole[0])), text)
        self.statements = _parse(_PARAMETER.sub(self._bind, text), dialect)

    def _name_for(self, value: Value) -> str:
        self._values.append(value)
        return f"lg__{len(self._values) - 1}__"

    def _bind(self, match: re.Match[str]) -> str:
        if not match.lastgroup:
            return match[0]
        name = str(next(self._places) + 1) if match["next"] else match[match.lastgroup]
        given = self._parameters
        if isinstance(given, Dict) and name in given.store:
            return self._name_for(given.store[name])
        if isinstance(given, Seq) and name.isdecimal() and 0 < int(name) <= len(given.items):
            return self._name_for(given.items[int(name) - 1])
        return self._name_for(self._unbound.setdefault(name, Const(new_symbol())))

    def value_of(self, name: str) -> Value | None:
        """The value that a name stands for, if it is an unknown part or a parameter."""
        hole = _HOLE.fullmatch(name)
        return self._values[int(hole[1])] if hole and int(hole[1]) < len(self._values) else None

    def restored(self, text: str) -> str:
        return _HOLE.sub(lambda hole: (self.value_of(hole[0]) or Const(hole[0])).text(), text)


@lru_cache(maxsize=64)
def _parse(text: str, dialect: str) -> list[exp.Expr]:
    guessed = [name for sign, name in _TELLTALES if re.search(sign, text, re.IGNORECASE)]
    lines = []
    for name in dict.fromkeys(filter(None, (dialect, *guessed, *_COMMON))):
        try:
            return list(filter(None, sqlglot.parse(text, name, error_level=ErrorLevel.IMMEDIATE)))
        except SqlglotError as error:
            lines += [each["line"] for each in getattr(error, "errors", ()) if each.get("line")]
        except (ValueError, LookupError, AttributeError, TypeError, AssertionError):
            continue  # sqlglot builds some functions without checking their arguments
    raise UnsupportedError(
        f"its line {max(lines)} does not parse" if lines else "it does not parse"
    )
