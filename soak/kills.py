"""Kill a writer at random moments, during each kind of change, and print the counts."""

import argparse
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "durability"))

from kill_rounds import WORKLOADS, kill_repeatedly


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=random.randrange(2**32))
    args = parser.parse_args()
    print(f"seed {args.seed}\n")
    print("| killed during | kills | acknowledged, all found | unacknowledged, found whole |")
    print("|---|---|---|---|")
    for place, (name, workload) in enumerate(WORKLOADS.items()):
        kills = len(range(place, args.kills, len(WORKLOADS)))
        with tempfile.TemporaryDirectory() as folder:
            counts = kill_repeatedly(workload, kills, Path(folder), args.seed)
        row = f"| {name} | {kills} | {counts['acknowledged']:,} | {counts['unacknowledged']} |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
