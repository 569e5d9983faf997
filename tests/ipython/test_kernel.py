"""The extension in a real kernel, spoken to as JupyterLab does."""

import os
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

from tests.ipython.cells import DATA, SCORE, SELECT, SELECT_NOTHING, TRAIN

TIMEOUT = 180


@pytest.fixture
def run(tmp_path):
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "IPYTHONDIR": str(tmp_path / ".ipython"),
    }
    manager, client = start_new_kernel(startup_timeout=TIMEOUT, cwd=tmp_path, env=environment)

    def run(code, cell_id, deleted=()):
        """The cell's rich outputs. It must print no warning, and raise nothing."""
        metadata = {"cellId": cell_id, "deletedCells": list(deleted)}
        content = {"code": code, "silent": False, "store_history": True}
        client.shell_channel.send(client.session.msg("execute_request", content, metadata=metadata))
        shown = []
        while True:
            message = client.get_iopub_msg(timeout=TIMEOUT)
            body = message["content"]
            assert message["msg_type"] != "error" and body.get("name") != "stderr", body
            if message["msg_type"] == "display_data":
                shown.append(body["data"])
            asked = message["parent_header"].get("msg_type") == "execute_request"
            if asked and body.get("execution_state") == "idle":
                return shown

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_leak_is_shown_measured_and_mended(run):
    for cell_id, code in enumerate(["%load_ext leakguard", DATA, SELECT, f"%%time\n{TRAIN}"]):
        assert run(code, f"cell {cell_id}") == []
    (shown,) = run(SCORE, "score")
    assert shown["text/plain"].count("error[") == 1
    for text in shown["text/plain"], shown["text/html"]:
        assert all(part in text for part in ("LG103", "In [3]", "In [4]", "In [5]"))
    assert run(SCORE, "copy") == []
    assert "without the fault" in run("%leakguard measure", "audit")[0]["text/plain"]

    run(SELECT_NOTHING, "cell 2")
    run(TRAIN, "cell 3")
    assert run(SCORE, "score") == []
    assert "1 error" in run("%leakguard", "audit")[0]["text/plain"]
    (audit,) = run("%leakguard", "audit", deleted=["copy"])
    assert audit["text/plain"] == "leakguard: Followed 1 of 1 evaluation: no findings."
