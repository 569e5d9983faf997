"""One run of the interpreter, and its result as plain data for a pipe or the cache."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from leakguard.config.settings import Settings
from leakguard.model.findings import Caveat, Edit, Finding, Fix, Label, Span, Trail
from leakguard.syntax.disk import DiskQuery
from leakguard.syntax.document import Document, whole_file

if TYPE_CHECKING:
    from leakguard.model.audit import EvaluationAudit as EvaluationAudit
else:
    EvaluationAudit = object  # a check is spared importing it, and compiling a quoted name

# Attaches repairs to findings, given what the rules asked for in each run, and the selected rules.
# Workers receive it by name, so it must be a module's function.
RepairPlanner = Callable[..., list[Finding]]


class Job(NamedTuple):
    entries: tuple[str, ...]  # run in this order
    called_elsewhere: tuple[str, ...] = ()
    # Asks what would be found if these files were different: see `what_if`.
    emptied: tuple[str, ...] = ()
    altered: tuple[str, ...] = ()


class Task(NamedTuple):
    root: str
    settings: Settings
    overrides: Mapping[str, str | bytes]
    job: Job
    size: int  # characters of code, as a guess at the cost
    planner: RepairPlanner
    check_number: int  # within one check, a runner reads each file once
    audit: bool = False
    notebooks: Sequence[Document] = ()  # read already; their outputs make them slow to read again


class JobResult(NamedTuple):
    findings: list[Finding]
    called: list[str]
    reads: list[tuple[str, ...]]  # the fields of each `FileRef`
    writes: list[tuple[str, ...]]
    queries: list[tuple[DiskQuery, str]]
    notes: list[str]
    evaluations: Sequence[Trail] = ()
    audits: Sequence[EvaluationAudit] = ()  # if the task asks for them; they are never cached
    failure: str | None = None  # the traceback of an internal error

    @property
    def finished(self) -> bool:
        return bool(self.queries)

    def modules(self) -> set[str]:
        return {query[1] for query, _ in self.queries if query[0] == "code"}


def identity(finding: Finding) -> tuple[object, ...]:
    """A statement gets one finding of a rule, however many programs reach it."""
    return finding.code, *finding.statement[:4]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    first: dict[object, Finding] = {}
    for finding in findings:
        known = first.setdefault(identity(finding), finding)
        if known.columns != finding.columns:
            columns = tuple(sorted({*known.columns, *finding.columns}))
            first[identity(finding)] = known._replace(columns=columns)
    return list(first.values())


def merge_trails(trails: Iterable[Trail]) -> list[Trail]:
    """Each once, by place. An evaluation was followed only if every run followed it."""
    found: dict[object, Trail] = {}
    for trail in trails:
        if (known := found.setdefault(trail.key, trail)) != trail:
            found[trail.key] = known._replace(
                files=tuple(sorted({*known.files, *trail.files})),
                gaps=tuple(dict.fromkeys(known.gaps + trail.gaps)),
                assumptions=tuple(dict.fromkeys(known.assumptions + trail.assumptions)),
            )
    return sorted(
        found.values(), key=lambda it: (it.statement.filename, it.statement.cell or 0, it.key[2:])
    )


def not_checked(span: Span, message: str) -> Finding:
    return Finding("LG001", "not-checked", "error", message, span, span)


def file_not_checked(path: str, cause: str, what: str = "file") -> Finding:
    return not_checked(*whole_file(path, cause, what))


def failed(job: Job, cause: str, details: str) -> JobResult:
    findings = [file_not_checked(path, cause) for path in job.entries]
    return JobResult(findings, [], [], [], [], [], failure=f"{', '.join(job.entries)}: {details}")


def result_from_json(fields: list[Any]) -> JobResult:
    findings, called, reads, writes, queries, notes, trails, _, _ = fields
    return JobResult(
        [_finding(finding) for finding in findings],
        called,
        [tuple(file) for file in reads],
        [tuple(file) for file in writes],
        [(tuple(query), answer) for query, answer in queries],
        notes,
        [
            Trail(_span(span), name, tuple(files), _caveats(gaps), _caveats(assumptions))
            for span, name, files, gaps, assumptions in trails
        ],
    )


def _caveats(listed: list[list[Any]]) -> tuple[Caveat, ...]:
    return tuple(Caveat(_span(span), *rest) for span, *rest in listed)


def _finding(fields: list[Any]) -> Finding:
    plain: Any = Finding(*fields)
    fix = None
    if plain.fix:
        message, edits, changed = plain.fix
        fix = Fix(message, tuple(Edit(_span(at), new) for at, new in edits), tuple(changed))
    return Finding(*fields)._replace(
        span=_span(plain.span),
        statement=_span(plain.statement),
        trace=tuple(Label(role, _span(span), message) for role, span, message in plain.trace),
        evidence=tuple(plain.evidence),
        fix=fix,
        columns=tuple(plain.columns),
    )


def _span(fields: list[Any]) -> Span:
    return Span._make([*fields[:-1], tuple(fields[-1])])
