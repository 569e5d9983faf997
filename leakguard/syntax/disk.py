"""The file system as one run sees it, with some files replaced by text in memory."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping

from leakguard.syntax.document import SUFFIXES, Document, Unreadable, read_bytes, read_document
from leakguard.syntax.limits import MAX_CODE

DiskQuery = tuple[str, ...]  # the kind, which names a method of `Disk`, and its arguments

_FINE_TICK_NS = 2 * 10**7
_COARSE_TICK_NS = 2 * 10**9


class Disk:
    def __init__(self, overrides: Mapping[str, str | bytes] | None = None) -> None:
        self.overrides = overrides or {}
        self._answers: dict[DiskQuery, str] = {}
        self._listings: dict[str, frozenset[str]] = {}
        self._documents: dict[str, Document] = {}

    def answer(self, query: DiskQuery) -> str:
        """Text that changes whenever what was asked about does."""
        if query not in self._answers:
            self._answers[query] = getattr(self, f"_{query[0]}")(*query[1:])
        return self._answers[query]

    def document(self, path: str) -> Document:
        """Raises `Unreadable`."""
        if path not in self._documents:
            self._documents[path] = read_document(path, self.overrides.get(path))
        return self._documents[path]

    def already_read(self, paths: Iterable[str]) -> list[Document]:
        return [self._documents[path] for path in paths if path in self._documents]

    def adopt(self, documents: Iterable[Document]) -> None:
        """Take over what another process has read in the same check."""
        for document in documents:
            self._documents.setdefault(document.path, document)

    def release(self, path: str) -> None:
        self._documents.pop(path, None)

    def text(self, path: str) -> str | None:
        if isinstance(unsaved := self.overrides.get(path), str):
            return unsaved if len(unsaved) <= MAX_CODE else None
        try:
            if os.path.getsize(path) > MAX_CODE:
                return None
            return read_bytes(path).decode("utf-8-sig")
        except (Unreadable, OSError, ValueError):
            return None

    def _code(self, path: str) -> str:
        try:
            return digest(
                "".join([f"{n} {len(text)} {text}" for n, text in self.document(path).cells])
            )
        except Unreadable as error:
            return str(error)

    def _text(self, path: str) -> str:
        return digest(repr(self.text(path)))

    def _data(self, path: str) -> str:
        return stamp(path)

    def _glob(self, root: str, pattern: str) -> str:
        import glob

        pattern = os.path.relpath(os.path.join(root, pattern), root)
        found = glob.glob(pattern, root_dir=root, recursive=True)
        return "\0".join(sorted(os.path.join(root, path) for path in found))

    def _module(self, folder: str, name: str) -> str:
        names, path = self._listing(folder), os.path.join(folder, name)
        if name.endswith(SUFFIXES):
            return path if name in names else ""
        if name in names and "__init__.py" in self._listing(path):
            return os.path.join(path, "__init__.py")
        if f"{name}.py" in names:
            return f"{path}.py"
        return path if name in names and self._holds_code(path, depth=3) else ""

    def _holds_code(self, folder: str, depth: int) -> bool:
        """A folder of data that is called `datasets` is not the library of that name."""
        names = self._listing(folder)
        return any(name.endswith(".py") for name in names) or (
            depth > 0
            and any(
                self._holds_code(os.path.join(folder, name), depth - 1)
                for name in names
                if name.isidentifier()
            )
        )

    def _listing(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            try:
                names = os.listdir(folder)
            except (OSError, ValueError):
                names = []
            places = (os.path.split(path) for path in self.overrides)
            names += [name for parent, name in places if parent == folder]
            self._listings[folder] = frozenset(names)
        return self._listings[folder]


def stamp(path: str) -> str:
    """What changes with a file's content, even if its modification time is put back."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    now = time.time_ns()
    changed = status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns
    tick = _COARSE_TICK_NS if changed % 10**7 == 0 else _FINE_TICK_NS
    if 0 <= now - changed < tick:  # a second write could get the same time
        return f"{status.st_size} unsettled at {now}"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def stamped_size(file_stamp: str) -> int:
    return int(file_stamp.partition(" ")[0] or 0)


def digest(text: str) -> str:
    from hashlib import blake2b

    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
