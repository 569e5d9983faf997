"""Whether git would leave a data file out, so that CI is unlikely to have it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def is_git_ignored(root: Path, path: Path, watch: Callable[[str], None]) -> bool:
    from pathspec import GitIgnoreSpec

    root = root.resolve()
    path = path.resolve()
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    folders = [folder for folder in reversed(path.parents) if folder.is_relative_to(top)]
    lists = [(top, top / ".git/info/exclude"), *((each, each / ".gitignore") for each in folders)]
    specs = []
    for folder, listing in lists:
        watch(str(listing))
        if listing.is_file():
            with suppress(OSError, ValueError):
                text = listing.read_text("utf-8-sig", errors="replace")
                specs.append((folder, GitIgnoreSpec.from_lines(text.splitlines())))
    # Nothing below an ignored folder can be taken back in, and the nearest list has the last word.
    for entry in [*folders[1:], path]:
        ending = "" if entry == path else "/"
        answers = [
            spec.check_file(entry.relative_to(folder).as_posix() + ending).include
            for folder, spec in specs
            if folder in entry.parents
        ]
        if next((answer for answer in reversed(answers) if answer is not None), False):
            return True
    return False
