"""Draw the lines of one file or cell, with their spans underlined and labelled."""

from collections.abc import Iterator
from typing import NamedTuple

from leakguard.model.display.style import Style
from leakguard.model.display.text import BLUE, glyphs, paint, printable, width_of, wrap
from leakguard.model.findings import Span

_TAB = 4
_HEAD, _TAIL = 3, 2  # the rows that are kept of a long span
_CUT = "..."
_NARROWEST_LABEL = 30


class Underline(NamedTuple):
    span: Span
    message: str
    stroke: str
    color: str


class _Line:
    """A source line as it is printed, cut down around `focus` if it is too wide."""

    def __init__(self, source: str, dedent: int, focus: int, room: int, encoding: str) -> None:
        code = source.strip(" \t\f")
        self._start = len(source) - len(source.lstrip(" \t\f"))
        self._lead = " " * min(_indent_of(source) - dedent, room // 2)
        room -= len(self._lead)
        focus -= self._start
        if focus > room // 2 and (len(code) > room or width_of(code) > room):
            skipped = max(0, min(focus - room // 4, len(code) - room // 2))
            code, self._start = code[skipped:], self._start + skipped
            self._lead += _CUT
            room -= len(_CUT)
        shown = glyphs(code[: 2 * room].replace("\t", " "), encoding)
        self._ends = [len(self._lead)]
        for glyph in shown:
            self._ends.append(self._ends[-1] + width_of(glyph))
        limit = len(self._lead) + room
        if len(shown) < len(code) or self._ends[-1] > limit:
            self._ends = [end for end in self._ends if end <= limit - len(_CUT)]
            shown = [*shown[: len(self._ends) - 1], _CUT]
        self.text = self._lead + "".join(shown)

    def offset(self, column: int) -> int:
        """How far to the right a source column is printed."""
        return self._ends[max(0, min(column - 1 - self._start, len(self._ends) - 1))]


def _indent_of(source: str) -> int:
    return len(source[: len(source) - len(source.lstrip(" \t"))].expandtabs(_TAB))


def draw(marks: list[Underline], margin: int, style: Style) -> Iterator[str]:
    """`margin` is the width of the row numbers."""
    bar = " " * margin + paint(" |", BLUE, style)
    drawn = [mark for mark in marks if mark.span.lines]
    if drawn:
        yield bar
        yield from _Excerpt(drawn, margin, style).lines()
    for mark in marks:
        if mark.message and not mark.span.lines:
            yield f"{bar} line {mark.span.row}: {printable(mark.message, style.encoding)}"
    if drawn:
        yield bar


class _Excerpt:
    def __init__(self, marks: list[Underline], margin: int, style: Style) -> None:
        self._margin = margin
        self._style = style
        self._flat: list[Underline] = []
        self._tall: list[Underline] = []  # joined by a line in the gutter, so they may not overlap
        self._source: dict[int, str] = {}
        for mark in marks:
            self._add(mark)
        taken = margin + len(" | ") + (2 if self._tall else 0)
        self._room = max(40, style.width - taken)
        self._label_room = max(40, style.prose_width - taken)

    def _add(self, mark: Underline) -> None:
        span = mark.span
        last = span.row + len(span.lines) - 1
        if last > span.row and not any(
            other.span.row <= last and span.row <= other.span.end_row for other in self._tall
        ):
            self._tall.append(mark._replace(span=span._replace(end_row=last)))
            rows = list(enumerate(span.lines, span.row))
            self._source.update(
                rows if len(rows) <= _HEAD + _TAIL + 1 else rows[:_HEAD] + rows[-_TAIL:]
            )
            return
        if span.end_row > span.row:
            mark = mark._replace(span=span._replace(end_column=len(span.lines[0]) + 1))
        self._flat.append(mark)
        self._source[span.row] = span.lines[0]

    def lines(self) -> Iterator[str]:
        indents = [_indent_of(text) for text in self._source.values() if text.strip()]
        dedent = max(0, min(indents, default=0) - _TAB)
        previous = None
        for row, source in sorted(self._source.items()):
            tall = next((m for m in self._tall if m.span.row <= row <= m.span.end_row), None)
            flat = [mark for mark in self._flat if mark.span.row == row]
            opens = tall is not None and tall.span.row == row
            focus = min(
                (m.span.column for m in (*flat, *self._tall) if m.span.row == row), default=1
            )
            line = _Line(source, dedent, focus - 1, self._room, self._style.encoding)
            if previous is not None and row > previous + 1:
                joint = "" if opens else self._gutter(tall)
                yield f"{paint(_CUT.ljust(self._margin + 2), BLUE, self._style)} {joint}".rstrip()
            previous = row
            yield from self._row(row, line, flat, tall)

    def _row(
        self, row: int, line: _Line, flat: list[Underline], tall: Underline | None
    ) -> Iterator[str]:
        gutter = self._gutter(tall)
        if tall is None or row > tall.span.row:
            yield self._numbered(row, gutter + line.text)
        elif not tall.span.lines[0][: tall.span.column - 1].strip():
            yield self._numbered(row, f"{paint('/', tall.color, self._style)} {line.text}")
        else:
            yield self._numbered(row, "  " + line.text)
            hook = "_" * (line.offset(tall.span.column) + 1) + tall.stroke
            yield self._numbered("", " " + paint(hook, tall.color, self._style))
        for mark in flat:
            start = line.offset(mark.span.column)
            strokes = mark.stroke * max(1, line.offset(mark.span.end_column) - start)
            for text in self._labelled(mark, start, strokes):
                yield self._numbered("", gutter + text)
        if tall is not None and row == tall.span.end_row:
            hook = "|" + "_" * max(1, line.offset(tall.span.end_column)) + tall.stroke
            for text in self._labelled(tall, 0, hook):
                yield self._numbered("", text)

    def _labelled(self, mark: Underline, start: int, strokes: str) -> Iterator[str]:
        """The underline, with its message beside it if that fits, or else below it."""
        message = printable(mark.message, self._style.encoding)
        room = self._label_room
        if not message or start + len(strokes) + 1 + width_of(message) <= room:
            yield " " * start + paint(f"{strokes} {message}".rstrip(), mark.color, self._style)
            return
        yield " " * start + paint(strokes, mark.color, self._style)
        wanted = min(width_of(message), max(_NARROWEST_LABEL, room * 2 // 3))
        indent = min(start, room - wanted)
        for text in wrap(message, room - indent):
            yield " " * indent + paint(text, mark.color, self._style)

    def _gutter(self, tall: Underline | None) -> str:
        if tall is not None:
            return paint("|", tall.color, self._style) + " "
        return "  " if self._tall else ""

    def _numbered(self, row: int | str, text: str) -> str:
        return f"{paint(f'{row:>{self._margin}} |', BLUE, self._style)} {text}".rstrip()
