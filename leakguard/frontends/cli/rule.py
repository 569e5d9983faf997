"""`leakguard rule`: explain a rule, or list them all."""

from __future__ import annotations

import argparse
import sys

from leakguard import rules
from leakguard.config.selection import parse_selectors
from leakguard.config.settings import RuleSelection
from leakguard.frontends.cli.console import style_for
from leakguard.model.codes import DEFAULT
from leakguard.model.findings import impact_of
from leakguard.report import manual
from leakguard.report.json import dump


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", nargs="*", metavar="RULE", help="a code, a prefix or a name")
    parser.add_argument("--all", action="store_true", help="explain every rule")
    parser.add_argument("--output-format", choices=("text", "markdown", "json"), default="text")


def execute(args: argparse.Namespace) -> int:
    everything = args.all or not args.rules
    selection = RuleSelection(("ALL",) if everything else parse_selectors(args.rules))
    codes = sorted(selection.apply(frozenset()))
    style = style_for(sys.stdout)
    if args.output_format == "json":
        records = [_record(code) for code in codes]
        text = dump(records[0] if len(records) == 1 else records)
    elif args.output_format == "markdown":
        text = manual.page() if everything else "\n".join(map(manual.markdown, codes))
    elif args.rules or args.all:
        text = "\n".join(manual.explain(code, style) for code in codes)
    else:
        text = manual.index(style)
    sys.stdout.write(text)
    return 0


def _record(code: str) -> dict[str, object]:
    rule = rules.load(code)
    texts = {part: getattr(rule, part) for part in ("code", "name", "what", "why", "bad", "good")}
    return texts | {"default": code in DEFAULT, "impact": impact_of(code)}
