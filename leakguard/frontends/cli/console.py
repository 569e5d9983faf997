"""What the terminal can do, and the lines for it that are not findings."""

from __future__ import annotations

import os
import sys
import time
from typing import TextIO

from leakguard.model.display.style import LOG_WIDTH, Style
from leakguard.model.display.text import CYAN, SEVERITY_COLORS, paint, printable

_NARROWEST = 50
_QUIET_SECONDS, _REDRAW_SECONDS = 0.5, 0.1


def _width(stream: TextIO) -> int:
    columns = os.get_terminal_size(stream.fileno()).columns if stream.isatty() else 0
    return max(_NARROWEST, columns or LOG_WIDTH)


def style_for(stream: TextIO, color: str = "auto") -> Style:
    colored = color == "always" or (color == "auto" and _wants_color(stream))
    return Style(colored, _width(stream), stream.encoding or "utf-8")


def _wants_color(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return os.environ.get("FORCE_COLOR", "0") not in ("", "0") or _obeys_escapes(stream)


def _obeys_escapes(stream: TextIO) -> bool:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return False
    # The old Windows console prints escapes as they are, and sets none of these.
    return os.name != "nt" or any(map(os.environ.get, ("WT_SESSION", "TERM_PROGRAM", "TERM")))


def complain(level: str, message: str, color: str = "auto") -> None:
    """An error, a warning or a note, on standard error."""
    style = style_for(sys.stderr, color)
    title = paint(level, SEVERITY_COLORS.get(level, CYAN), style)
    print(f"{title}: {printable(message, style.encoding)}", file=sys.stderr)


class Progress:
    """A counter on the terminal, which appears once a run has grown long."""

    def __init__(self, *, quiet: bool) -> None:
        self._enabled = not quiet and _obeys_escapes(sys.stderr)
        self._due = time.monotonic() + _QUIET_SECONDS
        self._shown = False

    def __call__(self, done: int, total: int) -> None:
        if self._enabled and (now := time.monotonic()) >= self._due:
            self._due = now + _REDRAW_SECONDS
            self._shown = True
            bar = ("=" * (20 * done // max(total, 1))).ljust(20)
            self._show(f"Checking [{bar}] {done:,}/{total:,}")

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._show("")

    def _show(self, text: str) -> None:
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
