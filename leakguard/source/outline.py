"""What a file's text shows without parsing it."""

from __future__ import annotations

import re


def added_paths(code: str) -> tuple[str, ...]:
    """The folders that are put on `sys.path`, by the strings on those lines."""
    if "sys.path" not in code:
        return ()
    calls = re.findall(r"sys\.path\.(?:append|insert|extend)\((.*)", code)
    paths = ("/".join(re.findall(r"""["']([^"'\0]*)["']""", call)) for call in calls)
    return tuple(path.replace("\\", "/") for path in paths if path)
