"""Measure time and memory at one size of each input, and at ten times that size. Linux only."""

import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "durability"))

from children import processes
from quick_ledgers import fill, note, open_ledger

from rankledger import Harness, Ledger

Work = Callable[[], object]
MOST_GROWTH = 20
"""Linear growth is 10 and quadratic growth 100. Caches favour the smaller size."""


def prose(size: int) -> str:
    return "\n".join(note(number, words=20) for number in range(size // 100))[:size]


def han(size: int) -> str:
    return "".join(map(chr, random.Random(0).choices(range(0x4E00, 0x5A00), k=size // 3)))


def entry(make: Callable[[int], str], ledger: Ledger, size: int) -> Work:
    text = make(size)
    return lambda: ledger.recall(ledger.write(text).text[:50], budget=400).text


def subgoal(ledger: Ledger, size: int) -> Work:
    fill(ledger, range(10_000))
    text = prose(size)
    return lambda: ledger.recall(text, budget=400).text


def hits(ledger: Ledger, size: int) -> Work:
    fill(ledger, range(20_000))
    return lambda: ledger.recall(note(1), k=size).text


def batch(ledger: Ledger, size: int) -> Work:
    texts = [*map(note, range(size))]
    return lambda: (ledger.write_many(texts), ledger.recall(note(1)))


def copies(ledger: Ledger, size: int) -> Work:
    return lambda: (ledger.write_many([note(1)] * size), ledger.recall(note(1)).text)


def importing(ledger: Ledger, size: int) -> Work:
    trace = Path(ledger.path).with_name("trace.jsonl")
    trace.write_text("".join(json.dumps({"text": note(number)}) + "\n" for number in range(size)))
    return lambda: ledger.import_file(trace)


def revisions(ledger: Ledger, size: int) -> Work:
    return lambda: ledger.history(fill(ledger, range(size), key="one")[0])


def retractions(ledger: Ledger, size: int) -> Work:
    fill(ledger, range(size), source="web")
    return lambda: (ledger.retract_source("web", "wrong"), ledger.recall(note(1)).text)


def purging(ledger: Ledger, size: int) -> Work:
    fill(ledger, range(size), run="one")
    return lambda: ledger.purge_run("one")


def step_input(ledger: Ledger, size: int) -> Work:
    harness, text = Harness(None, ledger, goal="Read the log"), prose(size)
    return lambda: harness.commit(harness.prepare(text), "Done.")


CASES: dict[str, tuple[Callable[[Ledger, int], Work], int]] = {
    "bytes of prose in an entry": (partial(entry, prose), 3_000_000),
    "bytes of Chinese in an entry": (partial(entry, han), 3_000_000),
    "bytes of one word in an entry": (partial(entry, lambda size: "aB" * (size // 2)), 3_000_000),
    "bytes of a step's input": (step_input, 1_000_000),
    "bytes of a sub-goal": (subgoal, 100_000),
    "hits, rendered": (hits, 1_000),
    "entries in a batch": (batch, 20_000),
    "copies of one entry": (copies, 20_000),
    "lines of an import": (importing, 20_000),
    "revisions of one key": (revisions, 10_000),
    "retracted entries": (retractions, 10_000),
    "entries of a purged run": (purging, 10_000),
}


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e3


def measure(name: str, size: int) -> tuple[float, float]:
    """CPU seconds, and the rise of resident memory at its peak."""
    with tempfile.TemporaryDirectory() as folder, open_ledger(Path(folder, "ledger")) as ledger:
        _ = ledger.recall(ledger.write("This loads what is loaded on first use.").text).text
        work = CASES[name][0](ledger, size)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        resident, start = megabytes("VmRSS"), time.process_time()
        work()
        return time.process_time() - start, megabytes("VmHWM") - resident


def main() -> None:
    print("| input | size | ms | MB | at ten times: ms | MB |\n|---|---|---|---|---|---|")
    steep = []
    with processes.Pool(1, maxtasksperchild=1) as pool:
        for name, (_, size) in CASES.items():
            small, large = (pool.apply(measure, (name, times * size)) for times in (1, 10))
            cells = " | ".join(
                f"{seconds * 1e3:,.0f} | {mb:,.0f}" for seconds, mb in (small, large)
            )
            print(f"| {name} | {size:,} | {cells} |", flush=True)
            # Below 5 ms and 5 MB, a measure is mostly noise.
            if large[0] > MOST_GROWTH * max(small[0], 0.005) or large[1] > MOST_GROWTH * max(
                small[1], 5
            ):
                steep.append(name)
    if steep:
        sys.exit(f"these grow faster than their input: {', '.join(steep)}")


if __name__ == "__main__":
    main()
