"""`leakguard server`."""

from __future__ import annotations

import argparse
import gc
from importlib.util import find_spec

from leakguard.config.settings import UsageError

_PYTHONS_THRESHOLD = 700


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An editor starts it, and talks to it over standard input and output."


def execute(args: argparse.Namespace) -> int:
    if find_spec("pygls") is None:
        raise UsageError(
            "the language server needs pygls: install leakguard with its `server` extra, "
            'or run `pip install "pygls>=2,<4"`'
        )
    from leakguard.frontends.server.protocol import serve

    # The command puts off collecting garbage, which suits a short life only.
    gc.freeze()
    gc.set_threshold(_PYTHONS_THRESHOLD)
    return serve()
