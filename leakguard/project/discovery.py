"""Which project a path belongs to, and which files a project has."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from leakguard.config.lookup import CONFIG_NAMES
from leakguard.config.settings import Settings
from leakguard.project.cache import FOLDER, Cache
from leakguard.syntax.disk import stamp
from leakguard.syntax.document import SUFFIXES, Unreadable, read_bytes
from leakguard.syntax.layout import is_inside

_Lists = tuple[tuple[str, str], ...]  # the folder and the path of each file of ignore patterns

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
    warnings: list[str]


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
    listing = Listing([], [], [], [], [])
    rules = _Rules(start, root, settings, cache, listing.warnings)
    pending = [(start, rules.lists_above(), False)]
    while pending:
        folder, lists, below_ignored = pending.pop()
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
            lists = (*lists, (folder, entries[".gitignore"].path))
        names = sorted(filter(None, map(_candidate, entries.values())))
        for name, matched in rules.judged(folder, names, lists).items():
            entry = entries[name.removesuffix("/")]
            ignored = matched or below_ignored
            if ignored and not rules.is_tracked(entry.path):
                continue
            if not name.endswith("/"):
                listing.files.append(entry.path)
            elif entry.is_symlink():
                listing.links.append(entry.path)
            elif deep:
                pending.append((entry.path, lists, ignored))
    return listing


def _candidate(entry: os.DirEntry[str]) -> str | None:
    """Its name as a pattern sees it, unless it is of no interest."""
    name = entry.name
    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
        return None if name in NEVER_WALKED else f"{name}/"
    # macOS writes `._x.py` beside a file, and Emacs `.#x.py`.
    return name if name.lower().endswith(SUFFIXES) and not name.startswith(("._", ".#")) else None


class _Rules:
    """`.gitignore` and `exclude`. The answers are cached, since pathspec and git take time."""

    def __init__(
        self, start: str, root: str, settings: Settings, cache: Cache, warnings: list[str]
    ) -> None:
        self._start = start
        self._settings = settings
        self._cache = cache
        self._warnings = warnings
        self._top = next((each for each in ancestors(start) if _holds_any(each, (".git",))), root)
        self._git_folder = _followed(os.path.join(self._top, ".git"))
        self._tracked: set[str] | None = None

    def lists_above(self) -> _Lists:
        """Those from the top of the repository, or else of the project, to the start's parent."""
        folders = list(ancestors(self._start))
        shared = os.path.join(self._git_folder, "commondir")  # a worktree has no list of its own
        shared = _followed(shared) if os.path.isfile(shared) else self._git_folder
        lists = [(self._top, os.path.join(shared, "info", "exclude"))]
        above = folders[folders.index(self._top) : 0 : -1]
        lists += [(folder, os.path.join(folder, ".gitignore")) for folder in above]
        return tuple((folder, path) for folder, path in lists if os.path.isfile(path))

    def judged(self, folder: str, names: list[str], lists: _Lists) -> dict[str, bool]:
        """The names that are not excluded, and whether a pattern of git's ignores each."""
        if not names or not (lists or self._settings.exclude):
            return dict.fromkeys(names, False)
        key = f"{folder}\0{self._start}"
        inputs = [self._settings.base, [stamp(path) for _, path in lists], names]
        known = self._cache.get("folders", key)
        if known is None or known[0] != inputs:
            self._cache.put("folders", key, known := [inputs, self._judge(folder, names, lists)])
        return dict(known[1])

    def _judge(self, folder: str, names: list[str], lists: _Lists) -> dict[str, bool]:
        from leakguard.config.gitignore import ignoring

        settings, start = self._settings, self._start
        is_ignored = ignoring(lists, start)
        excluding = start == settings.base or not settings.excludes(start, is_folder=True)
        verdicts = {}
        for name in names:
            path, is_folder = os.path.join(folder, name.removesuffix("/")), name.endswith("/")
            if not (excluding and settings.excludes(path, is_folder=is_folder)):
                verdicts[name] = is_ignored(path, is_folder)
        return verdicts

    def is_tracked(self, path: str) -> bool:
        """Whether git tracks this script or notebook, or one below this folder."""
        if self._tracked is None:
            self._tracked = set(files := self._tracked_files())
            for folder in set(map(os.path.dirname, files)):
                self._tracked.update(ancestors(folder))
        return path in self._tracked

    def _tracked_files(self) -> list[str]:
        index = stamp(os.path.join(self._git_folder, "index"))
        if not index:
            return []
        known = self._cache.get("tracked", self._top)
        if known is None or known[0] != index:
            from leakguard.config.gitignore import tracked_files

            try:
                files = tracked_files(self._top, *(f":(icase)*{suffix}" for suffix in SUFFIXES))
            except OSError as error:
                self._warnings.append(
                    f"files that git ignores are skipped even if tracked: {error}"
                )
                return []
            self._cache.put("tracked", self._top, known := [index, files])
        return list(known[1])


def _followed(path: str) -> str:
    """In a worktree or a submodule, git keeps a file that names a folder in the folder's place."""
    with suppress(Unreadable):
        named = os.fsdecode(read_bytes(path)).removeprefix("gitdir:").strip()
        return os.path.join(os.path.dirname(path), named)
    return path


def _holds_any(folder: str, names: tuple[str, ...]) -> bool:
    return any(os.path.lexists(os.path.join(folder, name)) for name in names)


def _is_package(folder: str) -> bool:
    return _holds_any(folder, ("__init__.py",))
