"""Finds and removes cache folders."""

from __future__ import annotations

import os
import shutil

from leakguard.config.settings import UsageError
from leakguard.project.cache import FOLDER
from leakguard.project.discovery import NEVER_WALKED, project_root


def clean(folder: str) -> list[str]:
    """Remove the caches below a folder, and that of its project. Raises `UsageError`."""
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
