"""Kedro."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "kedro",
    triggers=(r"kedro\.pipeline",),
)
