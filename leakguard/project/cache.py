"""What earlier runs learned about one project. A fault here may cost time and nothing else."""

from __future__ import annotations

import os
import sys
from binascii import crc32
from contextlib import suppress
from functools import cache
from typing import Any

from leakguard.model.version import __version__
from leakguard.syntax.disk import stamp

FOLDER = ".leakguard_cache"
UNSAVED = "unsaved"  # a table that quotes text in memory, and so is never written
_WITHOUT_EFFECT = ("__pycache__", "frontends", "report", "runtime")  # on what is cached


class Cache:
    """Tables of JSON values, in one file for each configuration."""

    def __init__(self, root: str, fingerprint: str, enabled: bool, on_disk: bool = True) -> None:
        self.enabled = enabled
        self._on_disk = on_disk
        self._root = root
        self._fingerprint = fingerprint
        self._path = os.path.join(root, FOLDER, f"{crc32(ascii(fingerprint).encode()):08x}")
        self._tables: dict[str, dict[str, Any]] = self._load() if enabled and on_disk else {}
        self._changed = False

    def get(self, table: str, key: str) -> Any:
        return self._tables.get(table, {}).get(key)

    def put(self, table: str, key: str, value: object) -> None:
        if self.enabled:
            self._tables.setdefault(table, {})[key] = value
            self._changed = True

    def save(self) -> None:
        """Each key starts with a path, and goes when its file does."""
        folder = os.path.dirname(self._path)
        if not (self._changed and self._on_disk) or os.path.islink(folder):
            return
        import json

        tables = {
            name: {key: value for key, value in table.items() if os.path.exists(key.split("\0")[0])}
            for name, table in self._tables.items()
            if name != UNSAVED
        }
        body = json.dumps(tables, separators=(",", ":")).encode()
        draft = f"{self._path}.{os.urandom(4).hex()}"
        try:
            os.makedirs(folder, exist_ok=True)
            with suppress(FileExistsError), open(os.path.join(folder, ".gitignore"), "x") as file:
                file.write("*\n")
            with open(draft, "xb") as output:
                output.write(self._header(body) + b"\n" + body)
            os.replace(draft, self._path)
            self._changed = False
        except OSError:
            pass
        finally:
            with suppress(OSError):
                os.remove(draft)

    def _load(self) -> Any:
        with suppress(OSError, ValueError):
            if os.path.isfile(self._path):
                with open(self._path, "rb") as file:
                    header, _, body = file.read().partition(b"\n")
                if header == self._header(body):
                    import json

                    return json.loads(body)
        return {}

    def _header(self, body: bytes) -> bytes:
        """No cache that came with a checkout can match: it would have to know our own inodes."""
        return ascii((self._root, self._fingerprint, _installation(), crc32(body))).encode()


@cache
def _installation() -> tuple[str, str, int]:
    """Changes with our code, and with the packages beside it, such as libcst and pyarrow."""
    stamps = [stamp(path) for path in sorted(set(sys.path)) if path.endswith("-packages")]
    package = os.path.dirname(os.path.dirname(__file__))
    stamps.append(stamp(package))
    # An installer replaces the whole folder, but a checkout is edited file by file.
    folders = [] if os.path.dirname(package).endswith("-packages") else [package]
    for folder in folders:
        with suppress(OSError):
            for entry in os.scandir(folder):
                if not entry.is_dir():
                    status = entry.stat()
                    stamps.append(f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}")
                elif entry.name not in _WITHOUT_EFFECT:
                    folders.append(entry.path)
    return __version__, sys.version, crc32(" ".join(stamps).encode())
