"""Time `leakguard server` from an edit to its diagnostics, and watch its memory. Linux only."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from speed_inputs import write_modules

TARGET_SECONDS = 0.2
FLAT_MEGABYTES = 2  # the allocator grows in steps of a megabyte
LEAK = '.fillna(X["area"].mean())'
FILL = '    df["area"] = df["area"].fillna(df["area"].median())'
# Each edit adds a leak or mends one. The comment makes its text one that was never checked.
EDITS = {
    "experiment_7.py": lambda text: text.replace('/ X["area"]', f'/ X["area"]{LEAK}'),
    "helpers.py": lambda text: text.replace('subset=["price"])', 'subset=["price"])\n' + FILL),
}


class Editor(LanguageClient):
    def __init__(self):
        super().__init__("benchmark", "1")
        self.published = asyncio.Queue()
        self.version = 0

        @self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(params):
            self.published.put_nowait(params)

    async def show(self, path, text=None):
        """Open a file, or change its text. Returns its diagnostics."""
        self.version += 1
        uri = path.as_uri()
        if text is None:
            item = types.TextDocumentItem(uri, "python", self.version, path.read_text())
            self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            document = types.VersionedTextDocumentIdentifier(uri=uri, version=self.version)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        while (params := await self.published.get()).version != self.version:
            pass
        return params.diagnostics

    def processes(self):
        """The folders of the server and its workers."""
        server = Path(f"/proc/{self._server.pid}")
        lists = server.glob("task/*/children")
        return [server, *(Path("/proc", pid) for each in lists for pid in each.read_text().split())]

    def cpu_seconds(self):
        # The clock of another process, as `clock_getcpuclockid` names it.
        return sum(time.clock_gettime(~int(it.name) << 3 | 2) for it in self.processes())

    def megabytes(self):
        statuses = ((it / "status").read_text() for it in self.processes())
        return sum(int(text.split("VmRSS:")[1].split()[0]) for text in statuses) / 1024


async def type_into(editor, path, count):
    """Each edit follows the last one's diagnostics at once, while other checks still run."""
    clean = path.read_text()
    texts = [EDITS[path.name](clean), clean]
    walls, cpus, memory = [], [], []
    for number in range(count):
        wall, cpu = time.perf_counter(), editor.cpu_seconds()
        found = await editor.show(path, f"{texts[number % 2]}# {number}\n")
        walls.append(time.perf_counter() - wall)
        cpus.append(editor.cpu_seconds() - cpu)
        memory.append(editor.megabytes())
        if bool(found) == bool(number % 2):
            sys.exit(f"wrong diagnostics after edit {number} of {path.name}: {found}")
    slow_wall, slow_cpu = (statistics.quantiles(it, n=20)[-1] for it in (walls, cpus))
    times = (statistics.median(walls), slow_wall, statistics.median(cpus), slow_cpu)
    tenth = count // 10
    early, late = max(memory[tenth : 2 * tenth]), max(memory[-tenth:])
    is_met = slow_wall <= TARGET_SECONDS and late - early <= FLAT_MEGABYTES
    columns = [
        path.name,
        *(f"{it * 1000:.0f} ms" for it in times),
        f"{early:.1f} MB",
        f"{late:.1f} MB",
    ]
    print("|", " | ".join([*columns, "met" if is_met else "**missed**"]), "|", flush=True)


async def until_idle(editor):
    start = last = editor.cpu_seconds()
    while await asyncio.sleep(1, True) and (now := editor.cpu_seconds()) > last + 0.005:
        last = now
    return last - start


async def measure(folder, edits):
    editor = Editor()
    await editor.start_io(sys.executable, "-m", "leakguard", "server")
    await editor.initialize_async(
        types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri())
    )
    editor.initialized(types.InitializedParams())
    for name in ("experiment_5.py", "experiment_10.py", "experiment_20.py", *EDITS):
        await editor.show(folder / name)
    print("| Edited | Median | 95th | CPU median | CPU 95th | Memory early | Late | Target |")
    print("| --- " * 8 + "|")
    for name in EDITS:
        await type_into(editor, folder / name, edits)
    print(
        f"\nChecking every caller after the last edit took {await until_idle(editor):.2f} s of CPU."
    )
    await editor.shutdown_async(None)
    editor.exit(None)
    await editor.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=int, default=500)
    parser.add_argument("--edits", type=int, default=1000, help="of each file; an even number")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(write_modules(Path(scratch, "project"), args.modules), args.edits))


if __name__ == "__main__":
    main()
