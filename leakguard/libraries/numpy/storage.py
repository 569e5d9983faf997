"""numpy: reading and writing arrays."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy import SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import path_in, read_table, write_file
from leakguard.libraries.settings.files import OpenFile


@SPEC.function("numpy scipy", "loadtxt genfromtxt load_npz fromfile")
def _read_array(call: Call) -> Value:
    return Frame(read_table(call.m, path_in(call)).replace(array=True))


@SPEC.function("numpy scipy", "save savetxt save_npz savez savez_compressed")
def _write_array(call: Call) -> Value:
    path = path_in(call)
    ending = {"save": ".npy", "savetxt": ""}.get(call.name, ".npz")
    ending = "" if isinstance(call.arg(0), OpenFile) else ending
    content = (
        Dict(call.kwargs.items()) if "savez" in call.name else call.arg(1, "arr", "X", "matrix")
    )
    write_file(call.m, path.removesuffix(ending) + ending, snapshot(content or NONE))
    return NONE
