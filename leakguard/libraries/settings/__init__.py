"""Where programs keep paths and column names: settings files and command lines."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec(
    "settings",
)
