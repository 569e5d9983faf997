"""Sorts the paths of a run into projects."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable

from leakguard.config.settings import Configuration, UsageError
from leakguard.project.cache import Cache
from leakguard.project.discovery import Listing, is_common_ground, is_excluded, project_root, walk
from leakguard.project.jobs import file_not_checked
from leakguard.project.project_run import Scope


class Scopes:
    def __init__(self, configuration: Configuration, cache: bool) -> None:
        self._configuration = configuration
        self._cache = cache
        self._by_root: dict[str, Scope] = {}
        self._walked: set[str] = set()
        self._roots: dict[str, str] = {}

    def gather(
        self, paths: Iterable[str], unsaved: Collection[str], force_exclude: bool
    ) -> list[Scope]:
        for spelled in paths:
            path = os.path.abspath(spelled)
            if not (os.path.lexists(path) or path in unsaved):
                raise UsageError(f"{spelled} does not exist")
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            if folder not in self._roots:
                self._roots[folder] = project_root(folder)
            scope = self._scope(self._roots[folder])
            if force_exclude and is_excluded(path, scope.root, scope.settings):
                continue
            if path == folder:
                self._add_folder(folder, scope)
            else:
                scope.given.add(path)
        scopes = [scope for _, scope in sorted(self._by_root.items())]
        for scope in scopes:
            scope.files.update(scope.given)
            if scope.given and scope.root not in self._walked:  # for callers and other stages
                self._walk(scope.root, scope, deep=not is_common_ground(scope.root))
        return scopes

    def _scope(self, root: str) -> Scope:
        if root not in self._by_root:
            settings = self._configuration.settings_for(root)
            cache = Cache(root, settings.fingerprint(), self._cache)
            self._by_root[root] = Scope(root, settings, cache, set(), set(), [], [])
        return self._by_root[root]

    def _add_folder(self, folder: str, scope: Scope) -> None:
        if folder in self._walked:
            return
        listing = self._walk(folder, scope, deep=True)
        scope.given.update(listing.files)
        scope.problems.extend(file_not_checked(*place, "folder") for place in listing.unreadable)
        scope.notes.extend(
            f"{link} links to a folder, and is not followed" for link in listing.links
        )
        for root in listing.projects:
            self._add_folder(root, self._scope(root))

    def _walk(self, folder: str, scope: Scope, deep: bool) -> Listing:
        self._walked.add(folder)
        listing = walk(folder, scope.root, scope.settings, scope.cache, deep)
        scope.files.update(listing.files)
        return listing
