"""Python's own semantics: statements, expressions, calls and imports."""
