"""Starting and ending the server, and editors that can do less or other things than VS Code."""

import subprocess
import sys

import pytest
from lsprotocol import types

from tests.cli.programs import REPOSITORY, SCALE, script
from tests.server.editor import Editor


def test_without_the_extra_the_command_says_what_to_install():
    # Without its site folder, Python sees no installed package.
    command = [sys.executable, "-E", "-S", "-m", "leakguard", "server"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "`server` extra" in done.stderr


def test_the_server_ends_when_the_editor_is_gone():
    command = [sys.executable, "-m", "leakguard", "server"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, input=b"", timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"", b"")


@pytest.mark.asyncio(loop_scope="session")
async def test_a_plain_editor_that_counts_bytes(project):
    general = types.GeneralClientCapabilities(position_encodings=["utf-8"])
    editor = await Editor.start(project, types.ClientCapabilities(general=general))
    try:
        uri = editor.open("train.py", script(f"é = '😀'; {SCALE}"))
        [found] = await editor.shown(uri, "LG101")
        assert found.range.start == types.Position(7, len("é = '😀'; X = ".encode()))
        assert "\nWhy it matters: " in await editor.hover(uri, "fit_transform")
        assert list((await editor.actions(uri, "fit_transform"))["Suppress"].edit.changes) == [uri]
        assert not editor.registrations
    finally:
        await editor.client.shutdown_session()
        await editor.client.stop()
    assert editor.client._server.returncode == 0
