"""marimo, whose notebooks are scripts with a function for each cell."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec("marimo", silent="marimo")
