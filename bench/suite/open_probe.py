"""Run in a new process: the time to open a ledger and recall once, and the memory it then takes.

Arguments: the ledger, the source's cache folder, and how many recalls to make in all.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from rankledger import Ledger


def probe(path: str, source: Path, recalls: int) -> dict[str, float]:
    questions = json.loads((source / "texts.json").read_text())[1]
    vectors = np.load(source / "questions.npy")
    process = psutil.Process()
    before = process.memory_info().rss
    start = time.perf_counter()
    with Ledger(path) as ledger:
        ledger.recall(questions[0], vector=vectors[0], k=10)
        seconds = time.perf_counter() - start
        for question, vector in zip(questions[1:recalls], vectors[1:recalls], strict=True):
            ledger.recall(question, vector=vector, k=10)
        return {"seconds": seconds, "resident_bytes": process.memory_info().rss - before}


if __name__ == "__main__":
    print(json.dumps(probe(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))))
