"""All that we use of libcst's private API, and a check that it still works as we expect.

The patch is seen by every thread, so only leakguard's own processes may call this module.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from leakguard.config.settings import UsageError

_VALIDATION_HOOK = "__post_init__"
_REFUSED_BY_VALIDATION = "a if b else(c if d else e)\n"


def parse_code(code: str) -> cst.Module:
    self_check()
    with _unvalidated():
        return cst.parse_module(code)


def ranges_of(module: cst.Module) -> Mapping[cst.CSTNode, CodeRange]:
    with _unvalidated():
        return MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)


@cache
def self_check() -> None:
    """Raises `UsageError` if this libcst would refuse valid code, or misplace a finding."""
    try:
        with _unvalidated():
            module = cst.parse_module(_REFUSED_BY_VALIDATION)
        end = ranges_of(module)[module.body[0]].end
        if (end.line, end.column) != (1, len(_REFUSED_BY_VALIDATION.rstrip())):
            raise ValueError("it counts positions differently")
    except Exception as error:
        from importlib.metadata import version

        raise UsageError(
            f"leakguard does not work with libcst {version('libcst')} "
            f"({type(error).__name__}: {error}); reinstall leakguard to get a supported one"
        ) from error


@contextmanager
def _unvalidated() -> Iterator[None]:
    """libcst checks each node as if it were built by hand. That takes a sixth of the parsing time,
    and refuses valid code such as `a if b else(c if d else e)`."""
    validate = getattr(cst.CSTNode, _VALIDATION_HOOK)
    setattr(cst.CSTNode, _VALIDATION_HOOK, lambda self: None)
    try:
        yield
    finally:
        setattr(cst.CSTNode, _VALIDATION_HOOK, validate)
