"""Functions that read one image, scan or recording from a file."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec("media")
