"""Match paths against the patterns of `exclude` and `per-file-ignores`."""

from __future__ import annotations

import os
from functools import cache

from pathspec import GitIgnoreSpec


@cache
def compile_patterns(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    """Raises `ValueError` for a pattern that git would not accept."""
    return GitIgnoreSpec.from_lines(
        pattern.removeprefix(".") if pattern.startswith("./") else pattern for pattern in patterns
    )


def matches(patterns: tuple[str, ...], base: str, path: str, is_folder: bool) -> bool:
    inside = os.path.join(base, "")
    relative = path.removeprefix(inside) if path.startswith(inside) else os.path.basename(path)
    return compile_patterns(patterns).match_file(relative + "/" if is_folder else relative)
