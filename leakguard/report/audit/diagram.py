"""Lays out an evaluation as two lanes of rows, training and held-out, from source to score."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from os.path import basename
from typing import Literal, NamedTuple

from leakguard.model.audit import AuditedStep, EvaluationAudit, RowsSeen, Stage
from leakguard.model.display.text import printable, width_of, wrap
from leakguard.model.findings import Finding, Span
from leakguard.report.audit import outline

Lane = Literal["training", "held-out", "both"]
BoxKind = Literal["source", "step", "split", "fit", "score", "gap"]

WIDTH, TRAINING_X, HELD_OUT_X = 440, 102, 338
_TOP, _LINE, _PADDING, _SPACE, _SPACE_FOR_ARROW = 34, 16, 9, 18, 54
_ARROW_DROP = 44  # how far below its box a lane must run to meet a leak's arrow
_BOX_WIDTHS: dict[Lane, int] = {"training": 196, "held-out": 196, "both": 432}
_CENTRES: dict[Lane, int] = {"training": TRAINING_X, "held-out": HELD_OUT_X, "both": WIDTH // 2}
# SVG does not wrap text, so lines are broken by a generous width for each character.
_TITLE_CHARACTER, _DETAIL_CHARACTER = 7.9, 6.3
_WITHIN_A_NAME = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[_./-])")
_LONGEST_RUN = 2  # more boxes of a kind in a row become one
_ROWS_CROSS = ("LG1", "LG2")  # the other families are about columns and metrics
_STAYS_ON_ITS_SIDE = ("LG105", "LG106")


class TextLine(NamedTuple):
    style: Literal["title", "detail", "place", "codes"]
    text: str
    y: int


@dataclass(eq=False)
class Box:
    kind: BoxKind
    lane: Lane
    title: str
    detail: str
    span: Span | None
    findings: list[Finding] = field(default_factory=list)
    lines: list[TextLine] = field(default_factory=list)
    y: int = 0
    height: int = 0

    @property
    def width(self) -> int:
        return _BOX_WIDTHS[self.lane]

    @property
    def centre(self) -> int:
        return _CENTRES[self.lane]

    @property
    def x(self) -> int:
        return self.centre - self.width // 2

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def middle(self) -> int:
        return self.y + self.height // 2

    @property
    def leaks(self) -> list[Finding]:
        """The findings by which held-out rows reach the model."""
        return [
            finding
            for finding in self.findings
            if finding.code.startswith(_ROWS_CROSS) and finding.code not in _STAYS_ON_ITS_SIDE
        ]

    @property
    def impact(self) -> str:
        return min((finding.impact for finding in self.findings), default="")  # "high" sorts first

    @property
    def crosses(self) -> bool:
        return self.lane == "both" and bool(self.leaks)


class Diagram:
    def __init__(self, audit: EvaluationAudit) -> None:
        boxes = list(_boxes(audit))
        for split in audit.splits:
            if split.rows == "other":
                box = Box("split", "both", split.name, outline.split_role(split), split.span)
                boxes.insert(_place_for(split.span, boxes), box)
        for finding in (*audit.findings, *audit.accepted):
            _attach(finding, boxes)
        for gap in audit.gaps:
            box = Box("gap", "both", "Lost track", gap.reason, gap.span)
            boxes.insert(_place_for(gap.span, boxes), box)
        has_held_out = audit.splits or any(score.rows != "training" for score in audit.scores)
        for box in boxes:
            if box.leaks and (box.lane == "held-out" or (box.kind == "fit" and has_held_out)):
                box.lane = "both"
        self.boxes = list(_shortened(_lane_by_lane(boxes)))
        y = _TOP
        for box, following in zip(self.boxes, [*self.boxes[1:], None], strict=True):
            _set(box, y)
            self.height = max(it.bottom for it in self.boxes) + 6
            if not (following and _side_by_side(box, following)):
                y = self.height - 6 + (_SPACE_FOR_ARROW if box.crosses else _SPACE)
        self.fit = next((box for box in self.boxes if box.kind == "fit"), None)
        # Where each lane ends; 0 if no rows are known to take it.
        self.training_end = self._end("training")
        self.held_out_end = self._end("held-out")
        if self.boxes[-1].crosses:
            self.height += _SPACE_FOR_ARROW

    def _end(self, lane: Lane) -> int:
        ends = (
            box.bottom + _ARROW_DROP if box.crosses else box.middle
            for box in self.boxes
            if box.lane in (lane, "both")
        )
        return max(ends, default=0)

    @property
    def prediction(self) -> tuple[Box, Box] | None:
        """The model, and the first score on held-out rows, if an arrow has room between them."""
        score = next((it for it in self.boxes if (it.kind, it.lane) == ("score", "held-out")), None)
        return (self.fit, score) if self.fit and score else None

    @property
    def inner_leaks(self) -> Iterator[tuple[Box, Box]]:
        """Each split within the training rows, with a step that saw what it holds out."""
        for split in self.boxes:
            if (split.kind, split.lane) == ("split", "training"):
                for box in self.boxes:
                    labels = (label for finding in box.leaks for label in finding.trace)
                    if (box.kind, box.lane) == ("step", "training") and any(
                        it.role == "split" and it.span == split.span for it in labels
                    ):
                        yield split, box


def _lane(rows: RowsSeen) -> Lane:
    return rows if rows in ("training", "held-out") else "held-out" if rows == "other" else "both"


def _boxes(audit: EvaluationAudit) -> Iterator[Box]:
    def steps(listed: tuple[AuditedStep, ...], stage: Stage) -> list[Box]:
        return [
            Box("step", _lane(it.rows), it.name, outline.step_role(it), it.span)
            for it in outline.condensed(listed)
            if it.stage == stage
        ]

    for source in sorted(audit.sources, key=lambda it: it.rows, reverse=True):
        name = outline.source_name(source._replace(name=basename(source.name) or source.name))
        yield Box("source", _lane(source.rows), name, "", source.span)
    splits = [
        Box("split", _lane(it.rows), it.name, outline.split_role(it), it.span)
        for it in audit.splits
        if it.rows != "other"
    ]
    yield from steps(audit.steps, "before split")
    yield from (box for box in splits if box.lane == "both")
    yield from steps(audit.steps, "after split")
    yield from (box for box in splits if box.lane != "both")
    yield from steps(audit.steering, "before split") + steps(audit.steering, "after split")
    if audit.trained:
        yield Box("fit", "training", audit.name, outline.fit_role(audit), audit.span)
    yield from steps(audit.steps + audit.steering, "after fit")
    reported = [score for score in audit.scores if score.reported]
    for score in sorted(reported or audit.scores, key=lambda it: it.rows == "held-out"):
        yield Box("score", _lane(score.rows), score.name, outline.score_role(score), score.span)


def _attach(finding: Finding, boxes: list[Box]) -> None:
    """One call may split, fit and score, so the trace says which of them is at fault."""
    role = next((it.role for it in finding.trace if it.span == finding.span), "train")
    spans = [finding.span, *(it.span for it in finding.trace if it.role == "step")]
    kind = {"train": "fit", "use": "step"}.get(role, role)
    if finding.code == "LG206":
        kind = "step"
    found = [box for box in boxes if box.kind == kind and box.span in spans]
    found = [box for box in found if box.lane != "training"] or found
    alike = [box for box in boxes if box.kind == kind == "score"]
    for box in found or alike[:1] or [box for box in boxes if box.kind == "fit"]:
        box.findings.append(finding)


def _place_for(span: Span, boxes: list[Box]) -> int:
    """Before the first box that stands later in the same file, or else after the sources."""
    sources = sum(box.kind == "source" for box in boxes)
    same_file = [
        (index, (box.span.cell or 0, box.span.row))
        for index, box in enumerate(boxes[sources:], sources)
        if box.span and box.span.filename == span.filename
    ]
    later = (index for index, place in same_file if place >= (span.cell or 0, span.row))
    return next(later, same_file[-1][0] + 1 if same_file else sources)


def _lane_by_lane(boxes: list[Box]) -> Iterator[Box]:
    """Code often treats the two sides in turn, which would leave no run to shorten."""
    for one_sided, group in groupby(boxes, lambda box: box.kind == "step" and box.lane != "both"):
        run = list(group)
        yield from sorted(run, key=lambda box: box.lane != "training") if one_sided else run


def _shortened(boxes: Iterable[Box]) -> Iterator[Box]:
    for _, group in groupby(boxes, lambda box: (box.kind, box.lane, bool(box.findings))):
        first, *others = group
        if len(others) < _LONGEST_RUN or first.kind == "split":
            yield from (first, *others)
        else:
            first.title = f"{len(others) + 1} {first.kind}s, such as {first.title}"
            first.findings += [finding for box in others for finding in box.findings]
            yield first


def _side_by_side(box: Box, following: Box) -> bool:
    lanes = box.lane, following.lane
    return lanes == ("training", "held-out") and box.kind == following.kind != "score"


def _set(box: Box, y: int) -> None:
    def broken(text: str, character: float, most: int) -> list[str]:
        room = int((box.width - 2 * _PADDING) / character)
        lines = wrap(printable(text.replace("`", "")), room)
        lines = [piece for line in lines for piece in _pieces(line, room)]
        return [_fitted(it, room) for it in (*lines[: most - 1], " ".join(lines[most - 1 :])) if it]

    rules = {it.code: f"{it.code} {it.name}" for it in box.findings}
    place = outline.spelled_out(box.span, box.span.filename) if box.span else ""
    place = place.replace("cell ", "cell\xa0").replace("line ", "line\xa0")
    lines = [
        *(TextLine("title", it, 0) for it in broken(box.title, _TITLE_CHARACTER, 3)),
        *(TextLine("detail", it, 0) for it in broken(box.detail, _DETAIL_CHARACTER, 3)),
        *(TextLine("place", it, 0) for it in broken(place, _DETAIL_CHARACTER, 2)),
        *(TextLine("codes", it, 0) for rule in rules.values() for it in broken(rule, 7, 2)),
    ]
    box.y, box.height = y, len(lines) * _LINE + 2 * _PADDING
    first = y + _PADDING + _LINE - 4
    box.lines = [line._replace(y=first + index * _LINE) for index, line in enumerate(lines)]


def _pieces(line: str, room: int) -> list[str]:
    """A name that is too long for a line is broken between its words."""
    pieces = [""]
    for word in _WITHIN_A_NAME.split(line):
        if pieces[-1] and width_of(pieces[-1] + word) > room:
            pieces.append("")
        pieces[-1] += word
    return pieces


def _fitted(text: str, room: int) -> str:
    if width_of(text) <= room:
        return text
    text = text[: room - 1]
    while width_of(text) >= room:
        text = text[:-1]
    return text + "…"
