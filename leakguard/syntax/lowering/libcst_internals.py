"""All that we use of libcst's private API, and a check that it still works as we expect.

The patch is seen by every thread, so only leakguard's own processes may call this module.
"""

from collections.abc import Mapping
from functools import cache

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from leakguard.config.settings import UsageError

_VALIDATION_HOOK = "__post_init__"
_REFUSED_BY_VALIDATION = "a if b else(c if d else e)\n"
_parsing = False


def parse_code(code: str) -> cst.Module:
    self_check()
    return _parse_unvalidated(code)


def ranges_of(module: cst.Module) -> Mapping[cst.CSTNode, CodeRange]:
    """The wrapper's own `resolve` would also rebuild the whole tree, with no visitor to serve."""
    return PositionProvider()._gen(MetadataWrapper(module, unsafe_skip_copy=True))  # type: ignore[return-value]


@cache
def self_check() -> None:
    """Raises `UsageError` if this libcst would refuse valid code, or misplace a finding."""
    try:
        _make_validation_optional()
        module = _parse_unvalidated(_REFUSED_BY_VALIDATION)
        end = ranges_of(module)[module.body[0]].end
        if (end.line, end.column) != (1, len(_REFUSED_BY_VALIDATION.rstrip())):
            raise ValueError("it counts positions differently")
    except Exception as error:
        from importlib.metadata import version

        raise UsageError(
            f"leakguard does not work with libcst {version('libcst')} "
            f"({type(error).__name__}: {error}); reinstall leakguard to get a supported one"
        ) from error


def _make_validation_optional() -> None:
    """Once and for all: each change to the base class empties Python's caches for every node."""
    validate = getattr(cst.CSTNode, _VALIDATION_HOOK)
    setattr(cst.CSTNode, _VALIDATION_HOOK, lambda node: _parsing or validate(node))


def _parse_unvalidated(code: str) -> cst.Module:
    """libcst checks each node as if it were built by hand. That takes a sixth of the parsing time,
    and refuses valid code such as `a if b else(c if d else e)`."""
    global _parsing
    _parsing = True
    try:
        return cst.parse_module(code)
    finally:
        _parsing = False
