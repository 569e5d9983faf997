"""The keys by which a script that writes a file is matched with one that reads it."""

ANY_FILE = "*"
ANY_BUT_CSV = "?"  # what `dump` or `to_parquet` may write


def stem(path: str) -> str:
    """Without its suffix, which numpy adds by itself. With an escape in it, it is unknown."""
    name = path.rpartition("/")[2]
    return "" if "\\" in name else name.partition(".")[0]
