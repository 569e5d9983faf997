"""Puts new content in a file's place, whole or not at all."""

from __future__ import annotations

import errno
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(path: str, old: bytes, new: bytes) -> None:
    """Raises `OSError`, also if the file no longer holds `old`. A symbolic link stays one."""
    file = Path(path).resolve()
    status = file.stat()
    if not status.st_mode & stat.S_IWUSR:
        raise OSError(errno.EACCES, "it is read-only")
    descriptor, draft = tempfile.mkstemp(dir=file.parent, prefix=".leakguard-")
    try:
        with open(descriptor, "wb") as stream:
            stream.write(new)
            stream.flush()
            os.fsync(descriptor)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(draft, status.st_uid, status.st_gid)
        os.chmod(draft, stat.S_IMODE(status.st_mode))
        if file.read_bytes() != old:
            raise OSError(errno.EBUSY, "it changed while it was being checked")
        os.replace(draft, file)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
