"""Which paths git leaves out: those that a pattern ignores, unless they are tracked."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from leakguard.config.patterns import compile_patterns

# pathspec lets a pattern match all that lies below its match, where git judges each entry alone.
# So patterns and paths both get a last part that no real name has, and that tells their kind.
_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"


def ignoring(lists: Iterable[tuple[str, str]], start: str = "") -> Callable[[str, bool], bool]:
    """A test of a path and whether it is a folder, which leaves the folders above it aside.

    `lists` are the folder and the path of each file of patterns, the weakest first. Patterns from
    above the folder `start` do not count if they cover it.
    """
    lines = (line for folder, path in lists for line in _lines(folder, _text(path), start))
    spec = compile_patterns(tuple(lines))
    return lambda path, is_folder: spec.match_file(_posix(path) + (_FOLDER if is_folder else _FILE))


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


@lru_cache(maxsize=64)
def _lines(folder: str, text: str, start: str) -> list[str]:
    lines = []
    for sign, pattern, kind in _anchored(folder, text):
        with suppress(ValueError, re.error):
            # Compiling it alone also drops a line that git would pass over.
            covers_start = compile_patterns((sign + pattern,)).match_file(_posix(start) + "/")
            if not (covers_start and len(folder) < len(start)):
                lines.append(sign + pattern + ("/*" if pattern.endswith("/**") else "") + kind)
    return lines


def _anchored(folder: str, text: str) -> Iterator[tuple[str, str, str]]:
    """Each pattern, made absolute so that those of all files can form one list."""
    prefix = re.sub(r"[][*?\\]", r"\\\g<0>", _posix(folder))
    for line in text.split("\n"):
        sign, pattern = ("!", line[1:]) if line.startswith("!") else ("", line)
        pattern = re.sub(r"(?<!\\) +$", "", pattern)
        name = pattern.removesuffix("/")
        if name.strip("/") and not line.startswith("#"):
            depth = "/" if "/" in name else "/**/"
            yield (
                sign,
                prefix + depth + name.removeprefix("/"),
                _EITHER if name == pattern else _FOLDER,
            )
