"""Which project a path belongs to, and which files a project has."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from leakguard.config.lookup import CONFIG_NAMES
from leakguard.config.settings import Settings
from leakguard.project.cache import FOLDER, Cache
from leakguard.syntax.disk import stamp
from leakguard.syntax.document import SUFFIXES
from leakguard.syntax.layout import is_inside

_MARKERS = (*CONFIG_NAMES, ".git")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
NEVER_WALKED = frozenset({
    ".direnv", ".dvc", ".eggs", ".git", ".hg", ".ipynb_checkpoints", ".mypy_cache", ".nox",
    ".pixi", ".pytest_cache", ".ruff_cache", ".svn", ".tox", ".venv", ".virtual_documents",
    "__MACOSX", "__pycache__", "__pypackages__", "_build", "dist-packages", "node_modules",
    "site-packages", "venv", FOLDER,
})  # fmt: skip


class Listing(NamedTuple):
    files: list[str]
    projects: list[str]  # nested in this one, and not walked
    unreadable: list[tuple[str, str]]  # each folder and the cause
    links: list[str]  # to folders; they are not followed


def ancestors(folder: str) -> Iterator[str]:
    """From the folder itself up to the root of the file system."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def project_root(folder: str) -> str:
    for ancestor in ancestors(folder):
        if _holds_any(ancestor, _MARKERS):
            return ancestor
    if is_inside(folder, os.getcwd()) and not is_common_ground(os.getcwd()):
        return os.getcwd()
    return next((above for above in ancestors(folder) if not _is_package(above)), folder)


def is_common_ground(folder: str) -> bool:
    """Whether the folder holds everybody's files, and so is not searched for a file's callers."""
    return folder in (os.path.expanduser("~"), os.path.dirname(folder), "/tmp")


def is_excluded(path: str, root: str, settings: Settings) -> bool:
    """Whether `--force-exclude` drops a path that was asked for by name."""
    is_folder = os.path.isdir(path)
    above = ancestors(path if is_folder else os.path.dirname(path))
    return settings.excludes(path, is_folder=is_folder) or any(
        os.path.basename(folder) in NEVER_WALKED or _holds_any(folder, _ENVIRONMENT_MARKERS)
        for folder in above
        if folder != root and is_inside(folder, root)
    )


def walk(start: str, root: str, settings: Settings, cache: Cache, deep: bool = True) -> Listing:
    """The files below `start`. It was asked for, so a pattern that covers it does not count."""
    listing = Listing([], [], [], [])
    rules = _Rules(start, settings, cache)
    pending = [(start, _ignore_files_above(start, root))]
    while pending:
        folder, ignore_files = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError as error:
            listing.unreadable.append((folder, f"it cannot be read: {error.strerror}"))
            continue
        if folder != start and any(name in entries for name in _ENVIRONMENT_MARKERS):
            continue
        if folder != start and any(name in entries for name in _MARKERS):
            listing.projects.append(folder)
            continue
        if ".gitignore" in entries:
            ignore_files = (*ignore_files, entries[".gitignore"].path)
        names = sorted(filter(None, map(_candidate, entries.values())))
        for name in rules.kept(folder, names, ignore_files):
            entry = entries[name.removesuffix("/")]
            if not name.endswith("/"):
                listing.files.append(entry.path)
            elif entry.is_symlink():
                listing.links.append(entry.path)
            elif deep:
                pending.append((entry.path, ignore_files))
    return listing


def _candidate(entry: os.DirEntry[str]) -> str | None:
    """Its name as a pattern sees it, unless it is of no interest."""
    name = entry.name
    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
        return None if name in NEVER_WALKED else f"{name}/"
    # macOS writes `._x.py` beside a file, and Emacs `.#x.py`.
    return name if name.lower().endswith(SUFFIXES) and not name.startswith(("._", ".#")) else None


class _Rules:
    """`.gitignore` and `exclude`. The answers are cached, since pathspec is slow to import."""

    def __init__(self, start: str, settings: Settings, cache: Cache) -> None:
        self._start = start
        self._settings = settings
        self._cache = cache

    def kept(self, folder: str, names: list[str], ignore_files: tuple[str, ...]) -> list[str]:
        if not names or not (ignore_files or self._settings.exclude):
            return names
        key = f"{folder}\0{self._start}"
        inputs = [self._settings.base, [stamp(path) for path in ignore_files], names]
        known = self._cache.get("folders", key)
        if known is None or known[0] != inputs:
            from leakguard.project.gitignore import without_ignored

            kept = without_ignored(folder, names, self._start, ignore_files, self._settings)
            self._cache.put("folders", key, known := [inputs, kept])
        return list(known[1])


def _ignore_files_above(start: str, root: str) -> tuple[str, ...]:
    """Those from the top of the repository, or else of the project, down to `start`'s parent."""
    folders = list(ancestors(start))
    top = next((folder for folder in folders if _holds_any(folder, (".git",))), root)
    paths = [os.path.join(top, ".git", "info", "exclude")]
    paths += [os.path.join(folder, ".gitignore") for folder in folders[folders.index(top) : 0 : -1]]
    return tuple(path for path in paths if os.path.isfile(path))


def _holds_any(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)


def _is_package(folder: str) -> bool:
    return _holds_any(folder, ("__init__.py",))
