"""A script or a notebook as cells of text."""

import os
import stat
from typing import Any, NamedTuple

from leakguard.model.findings import Span
from leakguard.syntax.limits import MAX_CODE, MAX_NOTEBOOK, megabytes

SUFFIXES = (".py", ".ipynb")
# What programs read: settings, queries and data.
INPUT_SUFFIXES = (".yaml", ".yml", ".toml", ".json", ".sql", ".csv", ".tsv", ".parquet")
_OTHER_KERNELS = ("ir", "julia", "scala", "sparkr", "bash", "octave", "matlab", "xcpp", "java")


class Unreadable(Exception):
    """The file cannot be read as code. The message names the cause."""


class Cell(NamedTuple):
    number: int | None  # from 1, Markdown cells counted; None in a script
    text: str  # every line end is "\n"

    @property
    def lines(self) -> list[str]:
        """Unlike `splitlines`, this takes no form feed for a line end, and nor does Python."""
        return self.text.split("\n")


class Document(NamedTuple):
    path: str
    notebook: bool
    cells: tuple[Cell, ...]  # those that hold Python: none, in a notebook of another language

    @property
    def code(self) -> str:
        return "\n".join([cell.text for cell in self.cells])


def whole_file(path: str, cause: object, what: str = "file") -> tuple[Span, str]:
    """The place and the message of an LG001 that has no line."""
    return Span(path, None, 1, 1, 1, 1), f"this {what} was not checked: {cause}"


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def read_document(path: str, content: str | bytes | None = None) -> Document:
    """Read the file at `path`, or `content` in its place. Raises `Unreadable`."""
    if content is None:
        content = read_bytes(path)
    if is_notebook(path):
        document = Document(path, True, _notebook_cells(content))
    else:
        text = _script_text(content)
        # A notebook's JSON is also a Python expression, which would pass as a clean script.
        if text[:80].lstrip().startswith("{") and '"nbformat"' in text and '"cells"' in text:
            raise Unreadable("it holds a notebook, but its name does not end in .ipynb")
        document = Document(path, False, (Cell(None, text),))
    if sum(len(cell.text) for cell in document.cells) > MAX_CODE:
        raise Unreadable(f"it has more than the limit of {megabytes(MAX_CODE)} of code")
    return document


def read_bytes(path: str) -> bytes:
    """Raises `Unreadable`."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is not a regular file")
        if status.st_size > MAX_NOTEBOOK:
            raise Unreadable(f"it is larger than the limit of {megabytes(MAX_NOTEBOOK)}")
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Unreadable(f"it cannot be read: {error.strerror}") from error


def _script_text(content: str | bytes) -> str:
    if isinstance(content, bytes):
        from importlib.util import decode_source

        if content.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise Unreadable("it is saved as UTF-16, which Python does not run; save it as UTF-8")
        if b"\0" in content:
            raise Unreadable("it holds null bytes, so it is binary rather than Python source")
        try:
            content = decode_source(content)
        except (SyntaxError, ValueError, LookupError) as error:
            raise Unreadable(f"its encoding is wrong ({error}); save it as UTF-8") from error
    return _with_plain_line_ends(content.removeprefix("\ufeff"))


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _notebook_cells(content: str | bytes) -> tuple[Cell, ...]:
    if not content or content.isspace():
        return ()
    notebook = _load_json(content)
    if not isinstance(notebook, dict):
        raise Unreadable("it is JSON, but not a notebook")
    if not _is_python(notebook):
        return ()
    cells = []
    for number, cell in enumerate(_raw_cells(notebook), 1):
        if not isinstance(cell, dict) or "cell_type" not in cell:
            raise Unreadable(f"it is not a valid notebook: cell {number} has no type")
        if cell["cell_type"] != "code" and "code" in _field(cell, "cell_type"):
            raise Unreadable(f"it is not a valid notebook: the type of cell {number} is misspelt")
        language = _field(cell, "metadata", "vscode", "languageId") or _field(cell, "language")
        if cell["cell_type"] == "code" and (not language or "python" in language):
            cells.append(Cell(number, _cell_text(cell, number)))
    return tuple(cells)


def _load_json(content: str | bytes) -> object:
    import json

    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        data = content if isinstance(content, bytes) else content.encode(errors="replace")
        if b"\n<<<<<<< " in b"\n" + data:
            raise Unreadable("it has unresolved merge conflict markers") from error
        if data.startswith(b"version https://git-lfs"):
            raise Unreadable("it is a Git LFS pointer; fetch it with `git lfs pull`") from error
        raise Unreadable(f"it is not valid JSON, and may be truncated: {error}") from error


def _is_python(notebook: dict[str, Any]) -> bool:
    language = (
        _field(notebook, "metadata", "kernelspec", "language")
        or _field(notebook, "metadata", "language_info", "name")
        or _field(notebook, "metadata", "application/vnd.databricks.v1+notebook", "language")
        or _field(notebook, "metadata", "language")
    )
    if language:
        return "python" in language or language == "pyspark"
    return _field(notebook, "metadata", "kernelspec", "name").split("-")[0] not in _OTHER_KERNELS


def _field(value: object, *keys: str) -> str:
    """The text at this path of keys in lower case, or nothing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value.lower() if isinstance(value, str) else ""


def _raw_cells(notebook: dict[str, Any]) -> list[object]:
    sheets = notebook.get("worksheets", [notebook])  # nbformat 3 keeps its cells in worksheets
    if isinstance(sheets, list) and all(
        isinstance(sheet, dict) and isinstance(sheet.get("cells"), list) for sheet in sheets
    ):
        return [cell for sheet in sheets for cell in sheet["cells"]]
    raise Unreadable("it is not a valid notebook: it has no list of cells")


def _cell_text(cell: dict[str, Any], number: int) -> str:
    source = cell.get("source", cell.get("input")) or ""
    try:
        return _with_plain_line_ends(source if isinstance(source, str) else "".join(source))
    except TypeError as error:
        raise Unreadable(f"it is not a valid notebook: cell {number} is not text") from error
