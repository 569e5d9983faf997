"""Which paths git leaves out: those that a pattern ignores, unless they are tracked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from leakguard.config.patterns import compile_patterns

# pathspec lets a pattern match all that lies below its match, where git judges each entry alone.
# So patterns and paths both get a last part that no real name has, and that tells their kind.
_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"


class _Pattern(NamedTuple):
    folder: str  # of its file
    line: str  # made absolute, so that those of all files can form one list
    kind: str
    plain_text: str  # a part of every name that it matches


def ignoring(lists: Iterable[tuple[str, str]], start: str = "") -> Callable[[str, bool], bool]:
    """A test of a path and whether it is a folder, which leaves the folders above it aside.

    `lists` are the folder and the path of each file of patterns, the weakest first. Patterns from
    above the folder `start` do not count if they cover it.
    """
    patterns = [pattern for folder, path in lists for pattern in _patterns(folder, _text(path))]

    def is_ignored(path: str, is_folder: bool) -> bool:
        path = _posix(path)
        name = path.rpartition("/")[2]
        # Compiling and trying a pattern takes far longer than ruling it out.
        near = tuple([pattern for pattern in patterns if pattern.plain_text in name])
        lines = _lines(near, start)
        kind = _FOLDER if is_folder else _FILE
        return bool(lines) and compile_patterns(lines).match_file(path + kind)

    return is_ignored


def tracked_files(top: str, *pathspecs: str) -> list[str]:
    """Those of the repository at `top`, as absolute paths. Raises `OSError` if git cannot tell."""
    import shutil
    import subprocess

    git = shutil.which("git")
    if git is None or not os.path.isabs(git):  # Windows would take one from the working folder
        raise OSError("git is not installed")
    # A hook's variables describe one repository, which need not be this one.
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    # A repository could name a program as its file monitor, or as the way to fetch what it lacks.
    done = subprocess.run(
        [git, "-C", top, "-c", "core.fsmonitor=", "ls-files", "-z", "--", *pathspecs],
        env=variables | {"GIT_ALLOW_PROTOCOL": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode:
        raise OSError(done.stderr.decode(errors="replace").partition("\n")[0])
    names = filter(None, os.fsdecode(done.stdout).split("\0"))
    return [os.path.normpath(os.path.join(top, name)) for name in names]


def _posix(path: str) -> str:
    return os.path.splitdrive(path)[1].replace(os.sep, "/").rstrip("/")


def _text(path: str) -> str:
    """Like git, this passes over a file that it cannot read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                return file.read()
    return ""


@lru_cache(maxsize=1024)
def _lines(patterns: tuple[_Pattern, ...], start: str) -> tuple[str, ...]:
    lines = []
    for folder, line, kind, _ in patterns:
        with suppress(ValueError, re.error):
            # Compiling it alone also drops a line that git would pass over.
            covers_start = compile_patterns((line,)).match_file(_posix(start) + "/")
            if not (covers_start and len(folder) < len(start)):
                lines.append(line + ("/*" if line.endswith("/**") else "") + kind)
    return tuple(lines)


@lru_cache(maxsize=64)
def _patterns(folder: str, text: str) -> list[_Pattern]:
    prefix = re.sub(r"[][*?\\]", r"\\\g<0>", _posix(folder))
    patterns = []
    for line in text.split("\n"):
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        pattern = re.sub(r"(?<!\\) +$", "", pattern)
        name = pattern.removesuffix("/")
        if name.strip("/") and not line.startswith("#"):
            depth = "/" if "/" in name else "/**/"
            absolute = sign + prefix + depth + name.removeprefix("/")
            kind = _EITHER if name == pattern else _FOLDER
            pieces = re.split(r"[*?]|[\[\\].*", name.rpartition("/")[2])
            patterns.append(_Pattern(folder, absolute, kind, max(pieces, key=len)))
    return patterns
