"""Files that ship inside a package of the project, such as its queries and default settings."""

from __future__ import annotations

import os

from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Const, Value
from leakguard.interpreter.python.imports import ProjectModule
from leakguard.libraries.settings import SPEC
from leakguard.libraries.settings.files import OpenFile

_PACKAGES = "importlib.resources importlib_resources"


def _folder(call: Call) -> str:
    """That of the package or module which the call names, or else of the calling module."""
    anchor, module = call.arg(0, "anchor") or call.arg(None, "package"), call.m.scope.module
    own = (call.m.scope.top.names.get(name) for name in ("__name__", "__package__"))
    path: str | None = None
    if anchor is None or any(anchor is name for name in own):
        path = module.path
    elif isinstance(anchor, ProjectModule):
        path = anchor.path
    elif is_known(dotted := anchor.text()):
        path = call.m.project.find_module(dotted, 0, module.path)
    if path is None:
        return new_symbol()
    return os.path.dirname(path) if path.endswith(".py") else path


@SPEC.function(_PACKAGES, "files path")
def _path(call: Call) -> Const:
    return Const(os.path.join(_folder(call), *(name.text() for name in call.args[1:])))


@SPEC.function(_PACKAGES, "as_file")
def _as_file(call: Call) -> Value:
    return call.arg(0) or Unknown()


def _open(call: Call) -> OpenFile:
    return OpenFile(os.path.join(_folder(call), (call.arg(1, "resource") or Value()).text()))


SPEC.function(_PACKAGES, "open_text open_binary")(_open)


@SPEC.function(_PACKAGES, "read_text read_binary")
@SPEC.function("pkgutil", "get_data")
def _read(call: Call) -> Value:
    return _open(call).content(call.m)
