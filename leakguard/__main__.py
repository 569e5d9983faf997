"""The process behind `leakguard` and `python -m leakguard`."""

import gc
import sys


def main() -> int:
    # A tenth of a cached check would go on collections, while importing and again at exit.
    # A script under `run` must find the collector as Python leaves it.
    tuned = sys.argv[1:2] != ["run"]
    if tuned:
        gc.set_threshold(50_000)
    from leakguard import cli

    status = cli.main()
    if tuned:
        gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(main())
