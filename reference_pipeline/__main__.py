"""Train, compare and report the churn models, on fictional customers or on your own CSV file."""

import argparse
import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from .delivery import save_model, save_scores
from .events import add_event_counts
from .experiment import run
from .experiment_log import ExperimentLog
from .giveaways import refuse_giveaways
from .loading import DataError, Layout, load, load_events, require_columns
from .report import render, summarise
from .settings import CUSTOMER, FULL, KEEP, LABEL, QUICK, TIME, Settings
from .splits import TooFewRowsError
from .synthetic import generate

progress = logging.getLogger(__package__)


def main(argv: Sequence[str] | None = None) -> int:
    options = parse(argv)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    progress.setLevel(logging.INFO)
    try:
        train_and_report(options)
    except (DataError, TooFewRowsError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def train_and_report(options: argparse.Namespace) -> None:
    settings = Settings(
        seed=options.seed,
        effort=QUICK if options.quick else FULL,
        recall_target=options.recall,
        budget=options.budget,
        horizon=options.horizon or (1 if options.data else Settings.horizon),
    )
    if options.data:
        rows = read(options, settings)
        data = f"{options.data.name}, {len(rows):,} rows"
    else:
        rows = generate(3_000 if options.quick else 20_000, options.seed)
        data = f"fictional customers, {len(rows):,} rows"
    require_columns(rows, {"--keep": options.keep, "--accept": options.accept})
    refuse_giveaways(rows, options.label, options.accept)

    categories = rows.drop(columns=[CUSTOMER, TIME]).select_dtypes(exclude="number")
    progress.info("Data: %s. Categories: %s", data, list(categories.columns))

    settings = replace(settings, keep=(*[name for name in KEEP if name in rows], *options.keep))
    options.output.mkdir(parents=True, exist_ok=True)
    log = ExperimentLog(options.output / "experiments.jsonl", data, settings)
    try:
        result = run(rows, settings, log)
    except BaseException as error:
        log.record_failure(error)
        raise
    report = options.output / "report.html"
    report.write_text(render(result, settings, data), encoding="utf-8")
    model, scores = options.output / "model.joblib", options.output / "scores.csv"
    save_model(result, model)
    save_scores(result, rows, scores)
    print(f"{summarise(result, settings)}\n")
    print(f"Report: {report}\nModel: {model}\nScores: {scores}\nLog: {log.path}")


def read(options: argparse.Namespace, settings: Settings) -> pd.DataFrame:
    layout = Layout(
        label=options.label,
        positive=options.positive,
        customer=options.customer,
        time=options.time,
        time_format=options.time_format,
        decimal=options.decimal,
        encoding=options.encoding,
        categories=tuple(options.categories),
        drop=tuple(options.drop),
        event_time=options.event_time,
        event_kind=options.event_kind,
    )
    rows = load(options.data, layout, settings.gap)
    if options.events:
        rows = add_event_counts(rows, load_events(options.events, layout, rows))
    return rows


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m reference_pipeline", description=__doc__)
    add = parser.add_argument
    add("--quick", action="store_true", help="small models, and 3,000 fictional rows")
    add("--seed", type=seed, default=0, help="default: %(default)s")
    add("--output", type=Path, default=Path("reference-output"), help="default: %(default)s")
    add("--recall", type=share, default=Settings.recall_target, help="target; default: %(default)s")
    add("--budget", type=share, default=Settings.budget, help="most to flag; default: %(default)s")
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    add("--keep", **columns, help="columns that selection may not drop")

    add = parser.add_argument_group("your own data").add_argument
    add("--data", type=Path, metavar="FILE", help="a CSV file; other columns become features")
    add("--label", default=LABEL, metavar="COLUMN", help="default: %(default)s")
    add("--positive", metavar="VALUE", help="the label of leavers, if not 1, yes or true")
    add("--customer", default=CUSTOMER, metavar="COLUMN", help="default: %(default)s")
    add("--no-customer", dest="customer", action="store_const", const=None, help="there are no ids")
    add("--time", default=TIME, metavar="COLUMN", help="default: %(default)s")
    add("--no-time", dest="time", action="store_const", const=None, help="the file is a snapshot")
    add("--horizon", type=periods, metavar="PERIODS", help="until a label is known; default: 1")
    add("--time-format", metavar="FORMAT", help="for dates that are not ISO 8601: %%d/%%m/%%Y")
    add("--decimal", choices=[".", ","], default=".", metavar="MARK", help="default: %(default)s")
    add("--encoding", default=Layout.encoding, help="default: UTF-8")
    add("--categories", **columns, help="codes that look like numbers")
    add("--drop", **columns, help="columns to leave out, such as those known only afterwards")
    add("--accept", **columns, help="columns that tell the label, and are known beforehand")
    add("--events", type=Path, metavar="FILE", help="a CSV file with a row for each event")
    add("--event-time", default=Layout.event_time, metavar="COLUMN", help="default: %(default)s")
    add("--event-kind", default=Layout.event_kind, metavar="COLUMN", help="default: %(default)s")

    options = parser.parse_args(argv)
    if not options.data:
        for name in (*Layout.__dataclass_fields__, "horizon", "events"):
            if getattr(options, name) != parser.get_default(name):
                parser.error(f"--{name.replace('_', '-')} describes a file, so it needs --data")
    return options


def share(text: str) -> float:
    if not 0 < float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not above 0 and at most 1")
    return float(text)


def periods(text: str) -> int:
    if not 1 <= int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"{text} is not between 1 and 10000")
    return int(text)


def seed(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and {2**31 - 1}")
    return int(text)


if __name__ == "__main__":
    sys.exit(main())
