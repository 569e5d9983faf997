"""The share of findings that get a repair, and what planning them costs: `fixes.py FOLDER`."""

import sys
import time
from collections import Counter

from leakguard.config.lookup import Configuration
from leakguard.project.session import CheckRequest, ProjectSession
from leakguard.repairs.planning import with_fixes
from leakguard.repairs.verify import repair

HEADLINE = ("LG101", "LG102", "LG103", "LG106", "LG107", "LG203", "LG402")


def main():
    planning = []

    def timed(*arguments):
        start = time.process_time()
        findings = with_fixes(*arguments)
        planning.append(time.process_time() - start)
        return findings

    request = CheckRequest(sys.argv[1:], Configuration(), cache=False)
    with ProjectSession(timed, own_process=True, workers=1) as session:
        checked = session.run(request)
        spent, total = sum(planning), time.process_time()
        left = repair(session, request, checked).after.findings  # in memory; nothing is written
    found = Counter(finding.code for finding in checked.findings)
    offered = Counter(finding.code for finding in checked.findings if finding.fix)
    repaired = found - Counter(finding.code for finding in left)
    asking = {finding.code for finding in checked.findings if finding.fix or finding.obstacle}
    for codes in [*([code] for code in sorted(asking)), HEADLINE]:
        counts = [sum(tally[code] for code in codes) for tally in (repaired, found, offered)]
        print("{}: {} of {} repaired ({} planned by the check)".format(", ".join(codes), *counts))
    print(f"Planning: {spent:.2f} s of {total:.2f} s CPU ({spent / total:.1%})")


if __name__ == "__main__":
    main()
