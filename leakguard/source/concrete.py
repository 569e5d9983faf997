"""The one call to libcst's parser."""

import libcst as cst

_VALIDATE = cst.CSTNode.__post_init__


def parse_code(code: str) -> cst.Module:
    """Parse without the checks that libcst makes on nodes built by hand. They take a sixth of the
    time, and refuse valid code such as `a if b else(c if d else e)`."""
    cst.CSTNode.__post_init__ = lambda self: None  # type: ignore[method-assign]
    try:
        return cst.parse_module(code)
    finally:
        cst.CSTNode.__post_init__ = _VALIDATE  # type: ignore[method-assign]
