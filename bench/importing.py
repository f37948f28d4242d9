"""Times import and export at one size and at ten times that, with no embedding."""

import argparse
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from rankledger import Ledger
from rankledger.cli.terminal import print_table


def note(number: int) -> str:
    return f"Worker {number} retried the queue after ERR_{number % 977} in shard {number % 31}."


def json_lines(values: Iterable[object]) -> str:
    return "".join(json.dumps(value) + "\n" for value in values)


def chat(size: int) -> str:
    messages: list[object] = []
    for n in range(size):
        call = {"id": str(n), "function": {"name": "grep", "arguments": f"ERR_{n}"}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": str(n), "content": note(n)}]
    return json.dumps(messages)


def export(size: int) -> str:
    """One long chain of revisions."""
    lines = ({"id": n, "text": note(n), "key": "k", "time": n} for n in range(1, size + 1))
    return json_lines(line | {"status": "active"} for line in lines)


FILES: dict[str, Callable[[int], str]] = {
    "chat.json": chat,
    "trajectory.json": lambda size: json.dumps([{"action": note(n)} for n in range(size)]),
    "one-output.json": lambda size: json.dumps([{"observation": " ".join(map(note, range(size)))}]),
    "entries.jsonl": lambda size: json_lines({"text": note(n)} for n in range(size)),
    "export.jsonl": export,
    "notes.md": lambda size: "".join(f"- {note(n)}\n" for n in range(size)),
    "notes.txt": lambda size: "".join(f"{note(n)}\n" for n in range(size)),
}


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(path: Path) -> list[float]:
    """CPU seconds for an import, for the same again and for an export; then the memory used."""
    with Ledger(path.with_suffix(".ledger")) as ledger:
        before, times = peak_megabytes(), [time.process_time()]
        for work in [lambda: ledger.import_file(path)] * 2 + [lambda: json_lines(ledger.export())]:
            work()
            times.append(time.process_time())
    return [*(times[n + 1] - times[n] for n in range(3)), peak_megabytes() - before]


def write(path: Path, size: int) -> None:
    path.write_text(FILES[path.name](size))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000, help="the smaller size")
    size = parser.parse_args().records
    rows = []
    # A process for each task, since the peak of memory never falls.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in FILES:
            for records in (size, 10 * size):
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, name)
                    pool.submit(write, path, records).result()
                    figures = pool.submit(measure, path).result()
                    rows.append((name, records, path.stat().st_size / 1e6, *figures))
    print_table(("file", "records", "MB", "import s", "again s", "export s", "memory MB"), rows)


if __name__ == "__main__":
    main()
