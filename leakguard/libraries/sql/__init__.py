"""SQL, and the clients that send it. A query is translated into the table algebra, never run."""

from leakguard.interpreter.spec import LibrarySpec

SPEC = LibrarySpec("sql", well_known={"duckdb": "duckdb", "sqlite3": "sqlite3"})
