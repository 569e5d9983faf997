"""The language server behind `leakguard server`. It needs the `server` extra."""
