import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config


class Notebook:
    """Runs cells in plain IPython, and gives back what each one shows."""

    def __init__(self, shell):
        self.shell = shell

    def run(self, code, cell_id=None, *, fails=False):
        with capture_output() as captured:
            result = self.shell.run_cell(code, store_history=True, cell_id=cell_id)
        assert result.success is not fails, captured.stdout + captured.stderr
        shown = [it.data for it in captured.outputs]
        self.html = "".join(it.get("text/html", "") for it in shown)
        return "".join([*(it["text/plain"] for it in shown), captured.stdout, captured.stderr])


@pytest.fixture
def unwatched_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / ".ipython"))
    monkeypatch.delenv("JPY_SESSION_NAME", raising=False)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell takes it
    monkeypatch.syspath_prepend(tmp_path)
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    yield Notebook(shell)
    shell.extension_manager.unload_extension("leakguard")
    InteractiveShell.clear_instance()


@pytest.fixture
def notebook(unwatched_notebook):
    unwatched_notebook.run("%load_ext leakguard")
    return unwatched_notebook
