"""What a check reports, whichever front end found it."""

from typing import Literal, NamedTuple

from leakguard.model.effects import Effect

Severity = Literal["error", "warning"]
Impact = Literal["high", "low"]
Role = Literal["step", "use", "split", "train", "score", "evidence"]


class Span(NamedTuple):
    """A stretch of source. Cells, rows and columns count from 1; `end_column` is exclusive."""

    filename: str  # absolute
    cell: int | None
    row: int
    column: int
    end_row: int
    end_column: int
    lines: tuple[str, ...] = ()  # the whole source lines `row` to `end_row`, without line ends


class Label(NamedTuple):
    """One stop on the way from the cause, through the split, to the scoring."""

    role: Role
    span: Span
    message: str


class Edit(NamedTuple):
    span: Span
    content: str


class Fix(NamedTuple):
    message: str
    edits: tuple[Edit, ...]
    changed_variables: tuple[str, ...] = ()  # they vanish, or come to hold something else


class Finding(NamedTuple):
    code: str
    name: str
    severity: Severity
    message: str
    span: Span
    statement: Span  # the statement around `span`; of a compound statement, its header
    trace: tuple[Label, ...] = ()
    evidence: tuple[str, ...] = ()
    why: str = ""
    remedy: str = ""
    provisional: bool = False  # more of the program could still clear it
    fix: Fix | None = None
    columns: tuple[str, ...] = ()  # those that its statement learns from, where they are known
    obstacle: str = ""  # why it has no `fix`, if its rule asked for one
    effect: Effect | None = None
    unmeasured: str = ""  # why it has no `effect`, if one was asked for

    @property
    def impact(self) -> Impact:
        return impact_of(self.code)


class Caveat(NamedTuple):
    """A statement at which the analysis gave up (a gap) or guessed (an assumption)."""

    span: Span
    reason: str
    name: str | None = None  # of the call that is not understood
    remedy: str = ""


class Trail(NamedTuple):
    """How far one evaluation's rows were followed. Its spans have no `lines`."""

    statement: Span  # of the fit, or of what stands in for it
    name: str
    files: tuple[str, ...]  # those that its rows pass through
    gaps: tuple[Caveat, ...]
    assumptions: tuple[Caveat, ...]

    @property
    def followed(self) -> bool:
        return not self.gaps

    @property
    def key(self) -> tuple[object, ...]:
        """A model counts once at each statement, however many programs or folds reach it."""
        return *self.statement[:4], self.name


def impact_of(code: str) -> Impact:
    """Low for the advice, and for steps that read no label, which seldom move a score by much."""
    return "low" if code.startswith(("LG101", "LG102", "LG107", "LG5")) else "high"


def position(finding: Finding) -> tuple[str, int, int, int, str]:
    span = finding.span
    return span.filename, span.cell or 0, span.row, span.column, finding.code
