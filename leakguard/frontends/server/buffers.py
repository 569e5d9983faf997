"""The documents that are open in the editor, as files that a check can read."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import TextDocument, Workspace

from leakguard.syntax.disk import Disk
from leakguard.syntax.document import is_notebook

_INPUT_SUFFIXES = (".sql", ".yaml", ".yml", ".toml", ".json")


class EditorText(NamedTuple):
    """A script, or one cell of a notebook."""

    uri: str
    version: int | None
    source: str
    is_python: bool

    @property
    def lines(self) -> list[str]:
        return split_lines(self.source)


class Buffer(NamedTuple):
    path: str
    texts: dict[int | None, EditorText]  # by the cell's number, which is None in a script

    @property
    def is_code(self) -> bool:
        """Otherwise it is a query or a settings file, which only programs' findings depend on."""
        return not self.path.lower().endswith(_INPUT_SUFFIXES)

    @property
    def content(self) -> str:
        if None in self.texts:
            return self.texts[None].source
        cells = [
            {"cell_type": "code" if text.is_python else "raw", "source": text.source}
            for text in self.texts.values()
        ]
        return json.dumps({"cells": cells})


Snapshot = Mapping[str, Buffer]  # by path


def split_lines(source: str) -> list[str]:
    """With their ends. For the protocol, as for Python, a form feed or U+2028 ends no line."""
    return io.StringIO(source, newline="").readlines()


class _ProtocolDocument(TextDocument):
    """pygls uses `str.splitlines`, and so would make an edit in the wrong line."""

    @property
    def lines(self) -> Sequence[str]:
        return split_lines(self.source)


def correct_line_ends(workspace: Workspace) -> None:
    """Call it whenever a document or a cell has been opened."""
    for key, it in workspace.text_documents.items():
        if not isinstance(it, _ProtocolDocument):
            workspace.text_documents[key] = _ProtocolDocument(
                it.uri, it.source, it.version, it.language_id, position_codec=it.position_codec
            )


def snapshot(workspace: Workspace) -> Snapshot:
    return {buffer.path: buffer for buffer in _buffers(workspace)}


def unsaved(buffers: Snapshot, checked: str) -> dict[str, str]:
    """What stands in for files. Each task carries it, so what equals its file is left out.

    The `checked` buffer is always there, which also keeps the check from writing a cache.
    """
    disk = Disk()
    contents = {path: buffer.content for path, buffer in buffers.items()}
    return {
        path: content
        for path, content in contents.items()
        if path == checked or is_notebook(path) or content != disk.text(path)
    }


def _buffers(workspace: Workspace) -> Iterator[Buffer]:
    folder = workspace.root_path or os.getcwd()
    for document in workspace.text_documents.values():
        if workspace.get_notebook_document(cell_uri=document.uri):
            continue
        if not (path := _path(document.uri, folder)):
            continue
        text = _text(document)
        # Jupytext and JupyterLab show a notebook as a script, under the notebook's name.
        if text.is_python and (is_notebook(path) or document.uri.startswith("untitled:")):
            path = f"{path.removesuffix('.py')}.py"
        if text.is_python or path.lower().endswith((".py", *_INPUT_SUFFIXES)):
            yield Buffer(path, {None: text})
    for notebook in workspace.notebook_documents.values():
        if path := _path(notebook.uri, folder):
            cells = [
                _text(source, cell.kind == types.NotebookCellKind.Code)
                for cell in notebook.cells
                if (source := workspace.text_documents.get(unquote(cell.document)))
            ]
            texts: dict[int | None, EditorText] = dict(enumerate(cells, 1))
            yield Buffer(path if is_notebook(path) else f"{path}.ipynb", texts)


def _text(document: TextDocument, is_code: bool = True) -> EditorText:
    is_python = is_code and document.language_id == "python"
    return EditorText(document.uri, document.version, document.source, is_python)


def _path(uri: str, folder: str) -> str | None:
    """A document that was never saved counts as a file in `folder`. An old revision has no path."""
    parts = urlsplit(uri)
    if parts.scheme == "untitled":
        return os.path.join(folder, unquote(parts.path))
    path = to_fs_path(uri) if parts.scheme == "file" else None
    return os.path.abspath(path) if path and not os.path.isdir(path) else None
