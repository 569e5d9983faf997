"""The share of findings that get a repair, and what planning them costs: `fixes.py FOLDER`."""

import sys
import time
from collections import Counter

from leakguard.config.lookup import Configuration
from leakguard.project.session import CheckRequest, ProjectSession
from leakguard.repairs.planning import with_fixes

HEADLINE = ("LG101", "LG103", "LG106", "LG203", "LG402")


def main():
    planning = []

    def timed(*arguments):
        start = time.process_time()
        findings = with_fixes(*arguments)
        planning.append(time.process_time() - start)
        return findings

    with ProjectSession(timed, own_process=True, workers=1) as session:
        findings = session.run(CheckRequest(sys.argv[1:], Configuration(), cache=False)).findings
    total = time.process_time()
    found = Counter(finding.code for finding in findings)
    offered = Counter(finding.code for finding in findings if finding.fix)
    for codes in [*([code] for code in sorted(found)), HEADLINE]:
        share = f"{sum(offered[code] for code in codes)} of {sum(found[code] for code in codes)}"
        print(f"{', '.join(codes)}: {share}")
    print(f"Planning: {sum(planning):.2f} s of {total:.2f} s CPU ({sum(planning) / total:.1%})")


if __name__ == "__main__":
    main()
