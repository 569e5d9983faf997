"""The process behind `leakguard` and `python -m leakguard`."""

import gc
import os
import sys


def main() -> int:
    tuned = sys.argv[1:2] != ["run"]  # a script must find the interpreter as Python leaves it
    if tuned:
        # Collections would take a tenth of a cached check, and a fifth of a cold one. So many
        # objects fill about 100 MB.
        gc.set_threshold(1_000_000)
        if __name__ == "__main__" and not sys.flags.safe_path:
            # `python -m` puts the working directory first, where a user's json.py would be run.
            sys.path.append(sys.path.pop(0))
    from leakguard.frontends import cli

    status = cli.main()
    if tuned and not os.environ.get("LEAKGUARD_DEBUG"):  # a profiler reports at the exit
        # Files and workers are closed by now, and taking the modules apart would only cost time.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    return status


if __name__ == "__main__":
    sys.exit(main())
