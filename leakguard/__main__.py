"""The process behind `leakguard` and `python -m leakguard`."""

import gc
import sys


def main() -> int:
    tuned = sys.argv[1:2] != ["run"]  # a script must find the interpreter as Python leaves it
    if tuned:
        # A tenth of a cached check would go on collections, while importing and again at exit.
        gc.set_threshold(50_000)
        if __name__ == "__main__" and not sys.flags.safe_path:
            # `python -m` puts the working directory first, where a user's json.py would be run.
            sys.path.append(sys.path.pop(0))
    from leakguard.frontends import cli

    status = cli.main()
    if tuned:
        gc.freeze()
    return status


if __name__ == "__main__":
    sys.exit(main())
