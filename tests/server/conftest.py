import pytest
import pytest_asyncio
from pytest_lsp import client_capabilities

from tests.server.editor import Editor


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def running_editor(tmp_path_factory):
    """One server for most tests, since it takes a second to start."""
    root = tmp_path_factory.mktemp("workspace")
    editor = await Editor.start(root, client_capabilities("visual-studio-code"))
    yield editor
    await editor.client.shutdown_session()
    await editor.client.stop()
    assert not editor.complaints


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pyproject.toml").touch()
    return tmp_path


@pytest_asyncio.fixture(loop_scope="session")
async def editor(running_editor, project):
    running_editor.folder = project
    yield running_editor
    for uri in list(running_editor.opened):
        running_editor.close(uri)
