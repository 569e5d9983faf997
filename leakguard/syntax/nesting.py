"""Refuses code that is nested past the limits, before libcst can overflow its stack on it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple

from leakguard.syntax.limits import MAX_ARMS, MAX_BRACKETS, MAX_CHAIN, MAX_INDENTS, MAX_OPERATIONS

if TYPE_CHECKING:
    from leakguard.syntax.source import Line

STRING = r"""(?:
    \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
  | "(?!"")(?:[^"\\\n]++|\\.)*+" | '(?!'')(?:[^'\\\n]++|\\.)*+' )"""
TOO_MANY_BRACKETS = f"brackets are nested deeper than the limit of {MAX_BRACKETS}"

STRING_OR_COMMENT = re.compile(rf"({STRING})|\#[^\n]*", re.VERBOSE | re.DOTALL)
_PARAMETERS = re.compile(r"\blambda\b[^:]*")
# A bracket after a value is a call or a subscript, and so a link as well as a bracket.
_LINK = re.compile(
    r"""(?<=[\w)\]}"])(?=[\s\\]*+[(\[])|[()\[\]{},]|\*\*|//|<<|>>|[-+*/%@&|^~<>="]|\.(?!\d)
      |\b(?:and|or|not|if|for|in|is|lambda|await|yield)\b""",
    re.VERBOSE,
)
_ARM = re.compile(r"(?:elif|case)\b")


class BrokenCode(Exception):
    def __init__(self, cause: str, offset: int) -> None:
        super().__init__(cause)
        self.offset = offset  # in the cell's text


def check_expression(code: str, offset: int) -> None:
    """Bound the depth of an expression's tree from above, by its operators and brackets."""
    bare = STRING_OR_COMMENT.sub(lambda found: '"' if found[1] else "", code)
    bare = _PARAMETERS.sub(lambda found: found[0].replace(",", ""), bare)  # they end no item
    tokens = _LINK.findall(bare)
    if len(tokens) > MAX_OPERATIONS:
        cause = f"a statement has more than the limit of {MAX_OPERATIONS:,} items and operations"
        raise BrokenCode(cause, offset)
    outer: list[tuple[int, int, int]] = []
    links = inner = deepest = 0  # of this item, of the brackets in it, and of earlier items
    for token in tokens:
        if token in ("(", "[", "{"):
            outer.append((links, inner, deepest))
            links = inner = deepest = 0
            if len(outer) > MAX_BRACKETS:
                raise BrokenCode(TOO_MANY_BRACKETS, offset)
        elif token in (")", "]", "}") and outer:
            closed = max(deepest, links + inner)
            links, inner, deepest = outer.pop()
            inner = max(inner, closed)
        elif token == ",":
            links, inner, deepest = 0, 0, max(deepest, links + inner)
        else:
            links += 1
        if links + inner > MAX_CHAIN:
            cause = f"an expression chains more than the limit of {MAX_CHAIN:,} operations"
            raise BrokenCode(cause, offset)


class _Block(NamedTuple):
    width: int  # of its indentation, with tabs to every eighth column
    length: int  # of the same in characters, which Python wants to agree with `width`
    arms_around: int
    arms: int


def check_blocks(lines: list[Line]) -> None:
    """Also turns tabs into spaces, since libcst refuses mixtures that Python accepts."""
    blocks = [_Block(-1, -1, 0, 0)]
    for line in lines:
        length, line.indent = len(line.indent), line.indent.expandtabs()
        width = len(line.indent)
        while blocks[-1].width > width:
            blocks.pop()
        last = blocks[-1]
        if last.width == width:
            blocks.pop()
            around, arms, consistent = last.arms_around, last.arms, length == last.length
        else:
            around, arms, consistent = last.arms_around + last.arms, 0, length > last.length
        if _ARM.match(line.code):
            arms += 1
        elif not line.code.startswith("else"):
            arms = 0
        blocks.append(_Block(width, length, around, arms))
        if not consistent:
            raise BrokenCode("inconsistent use of tabs and spaces in indentation", line.start)
        if around + arms > MAX_ARMS:
            raise BrokenCode(f"a branch has more than the limit of {MAX_ARMS:,} arms", line.start)
        if len(blocks) > MAX_INDENTS + 2:
            cause = f"blocks are nested deeper than the limit of {MAX_INDENTS}"
            raise BrokenCode(cause, line.start)
