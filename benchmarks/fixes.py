"""The share of findings that get a repair, and what planning them costs: `fixes.py FOLDER`."""

import sys
import time
from collections import Counter
from unittest import mock

from leakguard.config.lookup import Configuration
from leakguard.project import analyse
from leakguard.project.execution import runner

HEADLINE = ("LG101", "LG103", "LG106", "LG203", "LG402")


def main():
    planning, with_fixes = [], runner.with_fixes

    def timed(*arguments):
        start = time.process_time()
        findings = with_fixes(*arguments)
        planning.append(time.process_time() - start)
        return findings

    with mock.patch.object(runner, "with_fixes", timed):
        findings = analyse(sys.argv[1:], Configuration(), cache=False, workers=1).findings
    total = time.process_time()
    found = Counter(finding.code for finding in findings)
    offered = Counter(finding.code for finding in findings if finding.fix)
    for codes in [*([code] for code in sorted(found)), HEADLINE]:
        share = f"{sum(offered[code] for code in codes)} of {sum(found[code] for code in codes)}"
        print(f"{', '.join(codes)}: {share}")
    print(f"Planning: {sum(planning):.2f} s of {total:.2f} s CPU ({sum(planning) / total:.1%})")


if __name__ == "__main__":
    main()
