"""Tell code, strings and comments apart in text that need not be a whole, valid program.

The standard tokenizer stops at a magic, at a broken cell and at a statement cut from its block.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""
      (?P<comment>\#[^\n]*)
    | (?P<string>(?P<prefix>[rRbBuUfFtT]{0,2})(?P<quoted>
          \"{3}(?:[^"\\]|\\.|"(?!""))*+(?:\"{3}|\\?\Z)
        | '{3}(?:[^'\\]|\\.|'(?!''))*+(?:'{3}|\\?\Z)
        | "(?:[^"\\\n]|\\.)*+"?
        | '(?:[^'\\\n]|\\.)*+'?
      ))
    | (?P<number>(?:\d[\d_]*+\.?[\d_]*+|\.\d[\d_]*+)(?:[eE][-+]?\d+)?(?!\w))
    | (?P<word>\w+)
    | (?P<newline>\\?\n)
    | (?P<symbol>\S)
    """,
    re.VERBOSE | re.DOTALL,
)


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Each match's `lastgroup` is its kind."""
    return _TOKEN.finditer(text)
