"""`leakguard clean`."""

from __future__ import annotations

import argparse
import os

from leakguard.model.display.text import printable, relative_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "That is each .leakguard_cache below this folder, and the one of its project."


def execute(args: argparse.Namespace) -> int:
    from leakguard.project.cleanup import clean

    removed = [f"Removed {printable(relative_path(path))}" for path in clean(os.getcwd())]
    print("\n".join(removed) or "There is no cache to remove.")
    return 0
