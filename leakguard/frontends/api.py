"""The static check for Python programs: `leakguard.check` and `leakguard.Session`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection
from leakguard.config.settings import UsageError
from leakguard.model.findings import Finding
from leakguard.project.execution.pool import ProgressCallback
from leakguard.project.session import Checked, CheckRequest, ProjectSession
from leakguard.repairs.planning import with_fixes
from leakguard.syntax.document import SUFFIXES

StrPath = str | os.PathLike[str]


class Session(ProjectSession):
    """Checks again and again, as an editor does, and redoes only what a change affects."""

    def __init__(self) -> None:
        super().__init__(with_fixes)

    def check(
        self,
        paths: StrPath | Iterable[StrPath] = ".",
        *,
        unsaved: Mapping[str, str | bytes] | Mapping[os.PathLike[str], str | bytes] | None = None,
        progress: ProgressCallback | None = None,
        select: Iterable[str] | None = None,
        extend_select: Iterable[str] = (),
        ignore: Iterable[str] = (),
        config: StrPath | None = None,
        baseline: StrPath | None = None,
        use_data: bool = True,
        cache: bool = True,
        audit: bool = False,
    ) -> Checked:
        """As `leakguard.check`, with `unsaved` contents in place of scripts and notebooks.

        `progress` is told how many programs have run, of how many known so far. After `cancel`
        this raises `leakguard.Cancelled`. With `audit`, the result has the `audits` that
        `leakguard explain` shows.
        """
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        overrides = {os.path.abspath(path): content for path, content in (unsaved or {}).items()}
        for path in overrides:
            if not path.endswith(SUFFIXES):
                raise UsageError(f"only scripts and notebooks can be unsaved, not {path}")
        selection = parse_selection(select, extend_select, ignore)
        file = None if config is None else os.fspath(config)
        request = CheckRequest(
            [os.fspath(path) for path in listed],
            Configuration(selection, file=file, use_data=use_data),
            cache=cache,
            overrides=overrides,
            baseline=True if baseline is None else os.fspath(baseline),
            audit=audit,
        )
        return self.run(request, progress)


# Starting a worker takes far longer than checking a file, so `check` keeps one for its next call.
_spare_sessions: list[Session] = []


def check(
    paths: StrPath | Iterable[StrPath] = ".",
    *,
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    config: StrPath | None = None,
    baseline: StrPath | None = None,
    use_data: bool = True,
    cache: bool = True,
) -> list[Finding]:
    """What `leakguard check` reports for these files and folders, with the same options.

    A file that could not be checked is a finding, LG001. A missing path, an unknown rule or bad
    configuration raises `leakguard.UsageError`.
    """
    try:
        session = _spare_sessions.pop()  # atomic, so that no two threads share one
    except IndexError:
        session = Session()
    try:
        return session.check(
            paths,
            select=select,
            extend_select=extend_select,
            ignore=ignore,
            config=config,
            baseline=baseline,
            use_data=use_data,
            cache=cache,
        ).findings
    finally:
        if _spare_sessions:
            session.close()
        else:
            session.drop_caches()
            _spare_sessions.append(session)
