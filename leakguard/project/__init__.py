"""From paths to findings: discovery, scheduling, worker processes and the cache."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from leakguard.config.lookup import Configuration
from leakguard.config.settings import UsageError
from leakguard.model.findings import position
from leakguard.project.cache import FOLDER
from leakguard.project.discovery import NEVER_WALKED, project_root
from leakguard.project.execution.jobs import distinct
from leakguard.project.execution.pool import Pool
from leakguard.project.project_run import ProjectResult, ProjectRun
from leakguard.project.targets import TargetCollector

__all__ = ["ProjectResult", "analyse", "clean"]


def analyse(
    paths: Iterable[str],
    configuration: Configuration,
    *,
    cache: bool = True,
    force_exclude: bool = False,
    overrides: Mapping[str, str | bytes] | None = None,
    progress: Callable[[int, int], None] | None = None,
    workers: int | None = None,
    skip: bool = True,
) -> ProjectResult:
    """The findings that touch `paths`, before suppressions. Raises `UsageError`.

    `overrides` gives the content of absolute paths, which need not exist. `progress` is told how
    many programs have been run, of how many known so far. Without `skip`, files that cannot matter
    are parsed too.
    """
    overrides = dict(overrides or {})
    scopes = TargetCollector(configuration, cache).gather(paths, overrides, force_exclude)
    by_root: dict[str, ProjectResult] = {}
    pool = Pool(workers, progress)
    try:
        while scopes:  # a project's memory is freed when it is done
            scope = scopes.pop()
            report = partial(by_root.__setitem__, scope.root)
            ProjectRun(scope, overrides, pool, skip, report).start()
        pool.drain()
    finally:
        pool.close()
    results = [by_root[root] for root in sorted(by_root)]
    findings = distinct(finding for result in results for finding in result.findings)
    return ProjectResult(
        sorted(findings, key=position),
        sorted(path for result in results for path in result.files),
        sorted(path for result in results for path in result.suppressing),
        list(dict.fromkeys(note for result in results for note in result.notes)),
        sorted(failure for result in results for failure in result.failures),
    )


def clean(folder: str) -> list[str]:
    """Remove the caches below a folder, and that of its project. Raises `UsageError`."""
    import shutil

    folders = {project_root(os.path.abspath(folder))}
    for parent, subfolders, _ in os.walk(os.path.abspath(folder)):
        folders.add(parent)
        subfolders[:] = [name for name in subfolders if name not in NEVER_WALKED]
    caches = (os.path.join(parent, FOLDER) for parent in sorted(folders))
    removed = [path for path in caches if os.path.isdir(path) and not os.path.islink(path)]
    for path in removed:
        try:
            shutil.rmtree(path)
        except OSError as error:
            raise UsageError(f"cannot remove {path}: {error.strerror}") from error
    return removed
