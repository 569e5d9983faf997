"""The messages that the server answers."""

from __future__ import annotations

import logging
import sys
from pathlib import PurePosixPath

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from leakguard.frontends.server.actions import code_actions
from leakguard.frontends.server.background import BackgroundSession
from leakguard.frontends.server.buffers import correct_line_ends
from leakguard.frontends.server.hover import hover
from leakguard.frontends.server.monitor import Monitor
from leakguard.model.version import __version__
from leakguard.project.discovery import NEVER_WALKED
from leakguard.syntax.document import INPUT_SUFFIXES, SUFFIXES

_WATCHED = "**/*.{" + ",".join(it[1:] for it in (*SUFFIXES, *INPUT_SUFFIXES)) + "}"
# Markdown cells are wanted too, because they count in a cell's number.
_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    [types.NotebookDocumentFilterWithNotebook(notebook="jupyter-notebook")]
)


def serve() -> int:
    """Talk over standard input and output until the editor leaves. Returns the exit code."""
    logging.getLogger("pygls").setLevel(logging.ERROR)  # it warns of each late cancellation
    server = LanguageServer("leakguard", __version__, notebook_document_sync=_NOTEBOOKS)
    session = BackgroundSession()
    monitor = Monitor(server, session)
    _follow_buffers(server, monitor)
    _follow_files(server, monitor)
    _answer_requests(server, monitor)
    status = 1  # as the protocol has it, unless the editor asked for the end

    @server.feature(types.SHUTDOWN)
    def shut_down(_: None) -> None:
        nonlocal status
        status = 0
        monitor.stop()

    try:
        # pygls closes its stream at the end, and the command still flushes `sys.stdout`.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            server.start_io(stdout=output)
    finally:
        session.close()
    return status


def _forget_notifications(server: LanguageServer) -> None:
    """pygls keeps a finished future for each notification, which is 2 kB for each key typed."""
    futures = server.protocol._request_futures
    for key in [key for key, future in futures.items() if future.done()]:
        del futures[key]


def _follow_buffers(server: LanguageServer, monitor: Monitor) -> None:
    def changed(uri: str | None, typed: bool = False) -> None:
        _forget_notifications(server)
        correct_line_ends(server.workspace)
        monitor.buffers_changed(uri, typed=typed)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        changed(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def edited(params: types.DidChangeTextDocumentParams) -> None:
        changed(params.text_document.uri, typed=True)

    @server.feature(types.NOTEBOOK_DOCUMENT_DID_OPEN)
    def notebook_opened(params: types.DidOpenNotebookDocumentParams) -> None:
        changed(next((cell.uri for cell in params.cell_text_documents), None))

    @server.feature(types.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def notebook_edited(params: types.DidChangeNotebookDocumentParams) -> None:
        cells = params.change.cells
        if cells and cells.text_content:
            changed(cells.text_content[-1].document.uri, typed=True)
        elif cells and (cells.structure or cells.data):
            changed(None)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    @server.feature(types.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def closed(_: types.DidCloseTextDocumentParams | types.DidCloseNotebookDocumentParams) -> None:
        changed(None)


def _follow_files(server: LanguageServer, monitor: Monitor) -> None:
    @server.feature(types.INITIALIZED)
    def watch(_: types.InitializedParams) -> None:
        workspace = server.client_capabilities.workspace
        support = workspace.did_change_watched_files if workspace else None
        if support and support.dynamic_registration:
            method = types.WORKSPACE_DID_CHANGE_WATCHED_FILES
            options = types.DidChangeWatchedFilesRegistrationOptions(
                [types.FileSystemWatcher(_WATCHED)]
            )
            server.client_register_capability(
                types.RegistrationParams([types.Registration(method, method, options)])
            )

    @server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
    def files_changed(params: types.DidChangeWatchedFilesParams) -> None:
        root = server.workspace.root_uri or ""
        paths = (PurePosixPath(change.uri.removeprefix(root)) for change in params.changes)
        if any(NEVER_WALKED.isdisjoint(path.parts) for path in paths):
            monitor.disk_changed()

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(_: types.DidSaveTextDocumentParams) -> None:
        monitor.disk_changed()


def _answer_requests(server: LanguageServer, monitor: Monitor) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hovered(params: types.HoverParams) -> types.Hover | None:
        documents = server.client_capabilities.text_document
        formats = documents.hover.content_format if documents and documents.hover else None
        as_markdown = types.MarkupKind.Markdown in (formats or ())
        return await monitor.unless_edited(hover(monitor, params, as_markdown))

    quick_fixes = types.CodeActionOptions(code_action_kinds=[types.CodeActionKind.QuickFix])

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)
    async def actions(params: types.CodeActionParams) -> list[types.CodeAction] | None:
        return await monitor.unless_edited(code_actions(server, monitor, params))
