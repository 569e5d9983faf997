"""An editor for the tests: a pytest-lsp client, with buffers that it edits as a user would."""

import asyncio
import os
import re
import sys
from collections import defaultdict
from urllib.parse import quote

from lsprotocol import types
from pygls.protocol import default_converter
from pytest_lsp import ClientServerConfig, LanguageClient

from tests.cli.programs import REPOSITORY

PATIENCE = 60  # seconds, so that a test fails rather than hangs


def offset(text, position):
    """Of a position, which counts UTF-16 units and knows three line ends."""
    starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))]
    start = starts[position.line]
    return start + len(
        text[start:].encode("utf-16-le")[: position.character * 2].decode("utf-16-le")
    )


def position(text, index):
    lines = re.split(r"\r\n|\r|\n", text[:index])
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


class Editor:
    def __init__(self, client):
        self.client = client
        self.folder = None  # of the present test's project
        self.opened = []
        self.texts = {}
        self.versions = defaultdict(int)
        self.history = defaultdict(list)  # everything that was published, by URI
        self.registrations = []
        self.complaints = []
        self._notebooks = {}  # by the URI of a cell
        self._news = asyncio.Event()

        @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.history[params.uri].append(params)
            self._news.set()

        @client.feature(types.WINDOW_SHOW_MESSAGE)
        def complained(params):
            self.complaints.append(params.message)

        @client.feature(types.CLIENT_REGISTER_CAPABILITY)
        def registered(params):
            self.registrations += params.registrations

    @classmethod
    async def start(cls, root, capabilities):
        config = ClientServerConfig(
            [sys.executable, "-m", "leakguard", "server"],
            client_factory=lambda: LanguageClient(converter_factory=default_converter),
            server_env={**os.environ, "PYTHONPATH": str(REPOSITORY)},
        )
        editor = cls(await config.start())
        editor.folder = root
        await editor.client.initialize_session(
            types.InitializeParams(capabilities, root_uri=root.as_uri())
        )
        return editor

    def uri(self, name):
        return name if ":" in name else (self.folder / name).as_uri()

    def open(self, name, text, language="python"):
        self.client.text_document_did_open(
            types.DidOpenTextDocumentParams(item := self._item(self.uri(name), text, language))
        )
        self.opened.append(item.uri)
        return item.uri

    def close(self, uri):
        self.opened.remove(uri)
        document = types.TextDocumentIdentifier(uri)
        cells = [cell for cell, notebook in self._notebooks.items() if notebook == uri]
        if cells:
            self.client.notebook_document_did_close(
                types.DidCloseNotebookDocumentParams(
                    types.NotebookDocumentIdentifier(uri),
                    list(map(types.TextDocumentIdentifier, cells)),
                )
            )
        else:
            self.client.text_document_did_close(types.DidCloseTextDocumentParams(document))

    def open_notebook(self, name, *sources):
        """Returns the cells' URIs. A source that starts with `## ` is Markdown."""
        cells, items = zip(*(self._cell(name, source) for source in sources), strict=True)
        notebook = types.NotebookDocument(self.uri(name), "jupyter-notebook", 1, list(cells))
        self.client.notebook_document_did_open(
            types.DidOpenNotebookDocumentParams(notebook, list(items))
        )
        self.opened.append(notebook.uri)
        return [item.uri for item in items]

    def splice_cells(self, name, start, removed=(), added=()):
        new = [self._cell(name, source) for source in added]
        structure = types.NotebookDocumentCellChangeStructure(
            types.NotebookCellArrayChange(start, len(removed), [cell for cell, _ in new]),
            did_open=[item for _, item in new],
            did_close=[types.TextDocumentIdentifier(uri) for uri in removed],
        )
        self._change_notebook(self.uri(name), structure=structure)
        return [item.uri for _, item in new]

    def replace(self, uri, old, new):
        text = self.texts[uri]
        start = text.index(old)
        self.texts[uri] = text.replace(old, new, 1)
        self.versions[uri] += 1
        place = types.Range(position(text, start), position(text, start + len(old)))
        document = types.VersionedTextDocumentIdentifier(uri=uri, version=self.versions[uri])
        changes = [types.TextDocumentContentChangePartial(place, new)]
        if uri in self._notebooks:
            content = types.NotebookDocumentCellContentChanges(document, changes)
            self._change_notebook(self._notebooks[uri], text_content=[content])
        else:
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, changes)
            )

    def write(self, name, text):
        """Change a file behind the editor's back, as git does."""
        (self.folder / name).write_text(text, "utf-8")
        event = types.FileEvent(self.uri(name), types.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))

    async def shown(self, uri, *codes):
        """The diagnostics of the present text, as soon as they have just these codes."""

        def arrived():
            last = self.history[uri][-1] if self.history[uri] else None
            is_current = last and last.version in (None, self.versions[uri])
            return is_current and sorted(it.code for it in last.diagnostics) == sorted(codes)

        try:
            async with asyncio.timeout(PATIENCE):
                while not arrived():
                    self._news.clear()
                    await self._news.wait()
        except TimeoutError:
            raise AssertionError(f"expected {codes}, but got {self.history[uri][-1:]}") from None
        return self.history[uri][-1].diagnostics

    def marked(self, uri, place):
        text = self.texts[uri]
        return text[offset(text, place.start) : offset(text, place.end)]

    async def hover(self, uri, word):
        params = types.HoverParams(types.TextDocumentIdentifier(uri), self._at(uri, word))
        answer = await self.client.text_document_hover_async(params)
        return answer and answer.contents.value

    async def actions(self, uri, word):
        """By the first word of their titles."""
        cursor = self._at(uri, word)
        params = types.CodeActionParams(
            types.TextDocumentIdentifier(uri),
            types.Range(cursor, cursor),
            types.CodeActionContext([]),
        )
        found = await self.client.text_document_code_action_async(params)
        return {action.title.split()[0]: action for action in found or ()}

    def apply(self, action):
        for change in action.edit.document_changes:
            uri = change.text_document.uri
            assert change.text_document.version == self.versions[uri]
            old = new = self.texts[uri]
            for edit in reversed(change.edits):
                start, end = offset(old, edit.range.start), offset(old, edit.range.end)
                new = new[:start] + edit.new_text + new[end:]
            self.replace(uri, old, new)

    def _at(self, uri, word):
        text = self.texts.get(uri, word)
        return position(text, text.index(word) + 1)

    def _item(self, uri, text, language):
        self.texts[uri] = text
        self.versions[uri] += 1
        return types.TextDocumentItem(uri, language, self.versions[uri], text)

    def _cell(self, name, source):
        uri = f"vscode-notebook-cell:/{quote(name)}#{len(self._notebooks)}"
        self._notebooks[uri] = self.uri(name)
        is_prose = source.startswith("## ")
        kind = types.NotebookCellKind.Markup if is_prose else types.NotebookCellKind.Code
        return types.NotebookCell(kind, uri), self._item(
            uri, source, "markdown" if is_prose else "python"
        )

    def _change_notebook(self, uri, **cells):
        self.versions[uri] += 1
        self.client.notebook_document_did_change(
            types.DidChangeNotebookDocumentParams(
                types.VersionedNotebookDocumentIdentifier(uri=uri, version=self.versions[uri]),
                types.NotebookDocumentChangeEvent(cells=types.NotebookDocumentCellChanges(**cells)),
            )
        )
