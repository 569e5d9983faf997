"""Sorts the paths of a run into projects."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable

from leakguard.config.lookup import Configuration
from leakguard.config.settings import Settings, UsageError
from leakguard.project.cache import Cache
from leakguard.project.discovery import Listing, is_common_ground, is_excluded, project_root, walk
from leakguard.project.execution.jobs import file_not_checked
from leakguard.project.project_run import ProjectTarget
from leakguard.syntax.document import INPUT_SUFFIXES, SUFFIXES
from leakguard.syntax.layout import is_inside


class TargetCollector:
    def __init__(
        self, configuration: Configuration, open_cache: Callable[[str, Settings], Cache]
    ) -> None:
        self._configuration = configuration
        self._open_cache = open_cache
        self._by_root: dict[str, ProjectTarget] = {}
        self._walked: set[str] = set()
        self._roots: dict[str, str] = {}

    def gather(
        self, paths: Iterable[str], unsaved: Collection[str], force_exclude: bool, baseline: str
    ) -> list[ProjectTarget]:
        """`baseline` is the absolute path of one that was asked for by name, or empty."""
        for spelled in paths:
            path = os.path.abspath(spelled)
            if not (os.path.lexists(path) or path in unsaved):
                raise UsageError(f"{spelled} does not exist")
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            if folder not in self._roots:
                self._roots[folder] = project_root(folder)
            target = self._target(self._roots[folder])
            if path in (target.settings.path, target.settings.baseline, baseline):
                whole = target.settings.base if target.settings.path else target.root
                self._add_folder(whole, self._target(project_root(whole)))
            elif force_exclude and is_excluded(path, target.root, target.settings):
                continue
            elif path == folder:
                self._add_folder(folder, target)
            elif path.lower().endswith(INPUT_SUFFIXES):
                if path in unsaved:
                    raise UsageError(f"standard input can stand in for code, but not for {path}")
                target.inputs.add(path)
            else:
                target.given.add(path)
                target.named.add(path)
        for path in unsaved:
            if path.endswith(SUFFIXES) and not os.path.lexists(path):
                self._add_new_file(path)
        targets = [target for _, target in sorted(self._by_root.items())]
        for target in targets:
            target.files.update(target.given)
            # For callers, other stages and the readers of inputs.
            if (target.given or target.inputs) and target.root not in self._walked:
                self._walk(target.root, target, deep=not is_common_ground(target.root))
        return targets

    def _target(self, root: str) -> ProjectTarget:
        if root not in self._by_root:
            settings = self._configuration.settings_for(root)
            cache = self._open_cache(root, settings)
            self._by_root[root] = ProjectTarget(
                root, settings, cache, set(), set(), set(), set(), [], [], []
            )
        return self._by_root[root]

    def _add_new_file(self, path: str) -> None:
        """No walk finds a file that was never saved."""
        target = self._by_root.get(project_root(os.path.dirname(path)))
        if target and not is_excluded(path, target.root, target.settings):
            target.files.add(path)
            if any(is_inside(path, folder) for folder in self._walked):
                target.given.add(path)

    def _add_folder(self, folder: str, target: ProjectTarget) -> None:
        if folder in self._walked:
            return
        listing = self._walk(folder, target, deep=True)
        target.given.update(listing.files)
        target.problems.extend(file_not_checked(*place, "folder") for place in listing.unreadable)
        target.notes.extend(
            f"{link} links to a folder, and is not followed" for link in listing.links
        )
        for root in listing.projects:
            self._add_folder(root, self._target(root))

    def _walk(self, folder: str, target: ProjectTarget, deep: bool) -> Listing:
        self._walked.add(folder)
        listing = walk(folder, target.root, target.settings, target.cache, deep)
        target.files.update(listing.files)
        target.warnings.extend(listing.warnings)
        return listing
