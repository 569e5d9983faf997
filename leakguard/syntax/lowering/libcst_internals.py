"""The calls to libcst's parser and to its position provider."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

_VALIDATE = cst.CSTNode.__post_init__


@contextmanager
def _unvalidated() -> Iterator[None]:
    """libcst checks each node as if it were built by hand. That takes a sixth of the parsing time,
    and refuses valid code such as `a if b else(c if d else e)`."""
    cst.CSTNode.__post_init__ = lambda self: None  # type: ignore[method-assign]
    try:
        yield
    finally:
        cst.CSTNode.__post_init__ = _VALIDATE  # type: ignore[method-assign]


def parse_code(code: str) -> cst.Module:
    with _unvalidated():
        return cst.parse_module(code)


def ranges_of(module: cst.Module) -> Mapping[cst.CSTNode, CodeRange]:
    with _unvalidated():
        return MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
