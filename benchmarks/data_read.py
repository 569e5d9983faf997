"""Time the facts of a large CSV that is sorted by label and by id: `data_read.py [GIGABYTES]`."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from leakguard.evidence.files import DataFile

ROWS_A_BLOCK = 60_000


def write_table(path, size):
    block = "".join(
        f"@{row // 6:05},2024-{row % 6 + 1:02}-01,{row * 0.37:.2f},#\n"
        for row in range(ROWS_A_BLOCK)
    )
    with path.open("w") as file:
        file.write("user_id,snapshot_date,fee,churned\n")
        number = 0
        while (written := file.tell()) < size:
            label = "1" if written > 0.85 * size else "0"
            file.write(block.replace("@", f"{number:05}").replace("#", label))
            number += 1


def main():
    gigabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 5
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "users.csv"), gigabytes * 1e9)
        wall, cpu = time.perf_counter(), time.process_time()
        file = DataFile(folder, "users.csv", "csv", {}, print)
        for fact in (file.time_order(), file.repeated_entities(), file.imbalance("churned")):
            print(fact and fact.text)
        print(f"{time.perf_counter() - wall:.2f} s wall, {time.process_time() - cpu:.2f} s CPU")
        print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB peak")


if __name__ == "__main__":
    main()
