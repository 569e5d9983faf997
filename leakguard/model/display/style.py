"""How text for people is laid out."""

from typing import NamedTuple

LOG_WIDTH = 140  # where no terminal sets the width


class Style(NamedTuple):
    color: bool = False
    width: int = LOG_WIDTH  # source lines are cut to fit it
    encoding: str = "utf-8"  # characters that it lacks are shown as escapes

    @property
    def prose_width(self) -> int:
        return min(self.width, 100)


PLAIN = Style()
