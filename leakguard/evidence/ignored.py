"""Whether git would leave a data file out, so that CI is unlikely to have it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from leakguard.config.gitignore import ignoring, tracked_files


def is_git_ignored(root: Path, path: Path, watch: Callable[[str], None]) -> bool:
    root = root.resolve()
    path = path.resolve()
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    folders = [folder for folder in reversed(path.parents) if folder.is_relative_to(top)]
    lists = [(top, top / ".git/info/exclude"), *((each, each / ".gitignore") for each in folders)]
    for _, listing in lists:
        watch(str(listing))
    is_ignored = ignoring((str(folder), str(listing)) for folder, listing in lists)
    # Nothing below an ignored folder can be taken back in.
    if not any(is_ignored(str(entry), entry != path) for entry in [*folders[1:], path]):
        return False
    with suppress(OSError):
        if (top / ".git").exists():
            return not tracked_files(str(top), f":(literal){path.relative_to(top).as_posix()}")
    return True
