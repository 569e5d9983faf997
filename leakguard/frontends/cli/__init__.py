"""The `leakguard` command. Each subcommand is a module with `add_arguments` and `execute`."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from leakguard.config.settings import UsageError
from leakguard.frontends.cli.console import complain, style_for
from leakguard.model.version import __version__

_COMMANDS = {
    "check": "find leaks in scripts, notebooks and projects, without running them",
    "explain": "show how each model was trained and judged, and what was found right",
    "run": "run a script and report the leaks that it really has",
    "rule": "explain a rule, or list them all",
    "server": "serve findings to an editor, as a language server",
    "clean": "remove the cache",
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 if clean, 1 for findings, and 2 for bad usage or a fault of our own."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        try:
            return _dispatch(arguments)
        finally:
            sys.stdout.flush()
    except UsageError as error:
        complain("error", str(error))
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes the stream once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        complain("error", str(error))
        return 2
    except Exception as error:
        if os.environ.get("LEAKGUARD_DEBUG"):
            raise
        complain("error", f"internal error, so nothing was checked: {error!r}")
        complain("note", "this is a bug in leakguard; LEAKGUARD_DEBUG=1 shows where")
        return 2


def _dispatch(arguments: list[str]) -> int:
    name = arguments[0] if arguments else ""
    if name not in _COMMANDS:
        return _overview(arguments)
    if name != "run" and isinstance(sys.stdout, io.TextIOWrapper):  # `run` lends it to a script
        sys.stdout.reconfigure(errors="backslashreplace")
    command = import_module(f"{__name__}.{name}")
    parser = _parser(f"leakguard {name}", _COMMANDS[name].capitalize() + ".")
    command.add_arguments(parser)
    # What follows a script's name is the script's; elsewhere, options may stand between paths.
    in_order = name == "run" or "--" in arguments
    parse = parser.parse_args if in_order else parser.parse_intermixed_args
    status: int = command.execute(parse(arguments[1:]))
    return status


def _overview(arguments: list[str]) -> int:
    parser = _parser("leakguard", "Find data leakage and misleading evaluation in ML code.")
    parser.add_argument("-V", "--version", action="version", version=f"leakguard {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary, add_help=False)
    parser.epilog = "`leakguard COMMAND --help` lists a command's options."
    if arguments and not arguments[0].startswith("-"):
        from leakguard.config.selection import unknown

        word = arguments[0]
        if os.path.exists(word):
            raise UsageError(f"`{word}` is not a command; did you mean `leakguard check {word}`?")
        raise unknown("command", word, _COMMANDS)
    parser.parse_args(arguments)
    parser.print_help(sys.stderr)
    return 2


def _parser(program: str, description: str) -> argparse.ArgumentParser:
    width = style_for(sys.stdout).prose_width  # left to itself, argparse imports shutil for it
    return argparse.ArgumentParser(
        prog=program,
        description=description,
        allow_abbrev=False,
        formatter_class=lambda prog: argparse.HelpFormatter(
            prog, max_help_position=30, width=width
        ),
    )
