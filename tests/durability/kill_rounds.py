"""Kills a writer at random moments, and compares what is left with a twin that was never killed.

A workload is a numbered series of operations, each of which must happen whole or not at all. The
writer acknowledges each one through a pipe. After a kill, the ledger must equal the twin as it
stood after the last acknowledged operation, or after the one that was under way.
"""

import itertools
import json
import os
import random
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from children import PATIENCE, processes, start
from quick_ledgers import (
    SEGMENT_ROWS,
    WordEmbedder,
    files_holding,
    fill,
    note,
    open_ledger,
    ranking,
)

from rankledger import Ledger

KILLS_A_LEDGER = 10


class Workload:
    entries_at_first = 50
    seconds = 0.03
    """The kill comes at most this long after the writer starts to open the file, or, every other
    time, after its first acknowledgement: on a slow machine it might otherwise never get to one."""

    def apply(self, ledger, number):
        raise NotImplementedError

    def erased(self, number):
        """Words that no file may hold once this operation is acknowledged."""
        return []


class SingleWrites(Workload):
    def apply(self, ledger, number):
        if number % 5 == 4:
            ledger.retract(number // 5 % self.entries_at_first + 1, f"reason {number}")
            ledger.recall(note(number))
        else:
            key = f"key {number % 7}" if number % 2 else None
            ledger.write(note(number, words=number % 300), key=key, step=number, time=0)


class Batches(Workload):
    def apply(self, ledger, number):
        fill(ledger, range(100 * number, 100 * number + 100), words=40, step=number)


class Imports(Workload):
    seconds = 0.06

    def apply(self, ledger, number):
        file = Path(ledger.path).parent.parent / "trace.jsonl"
        lines = [{"text": note(100 * number + line), "time": 1} for line in range(100)]
        file.write_text("".join(json.dumps(line) + "\n" for line in lines))
        ledger.import_file(file, run=f"run {number}")


class Purges(Workload):
    def apply(self, ledger, number):
        cycle, phase = divmod(number, 3)
        if phase == 0:
            ledger.write_many(
                {"text": f"secret{cycle}{letter} " * 200, "run": f"run {cycle}", "time": 0}
                for letter in "abc"
            )
            ledger.recall("secret")
        elif phase == 1:
            ledger.purge(ledger.entries(run=f"run {cycle}")[0].id)
        else:
            ledger.purge_run(f"run {cycle}")

    def erased(self, number):
        cycle, phase = divmod(number, 3)
        return [f"secret{cycle}{letter}" for letter in ["", "a", "bc"][phase]]


class IndexSaves(Workload):
    entries_at_first = SEGMENT_ROWS + 100
    seconds = 0.25

    def apply(self, ledger, number):
        """The purge drops the saved segment, so the next reader builds and saves it."""
        ledger.purge(1000 + number)
        with open_ledger(ledger.path) as reader:
            reader.recall(note(number))


class Reembedding(Workload):
    entries_at_first = 600
    seconds = 0.06

    def apply(self, ledger, number):
        ledger.reembed(WordEmbedder(33 + number))


WORKLOADS = {
    "single writes": SingleWrites(),
    "batches": Batches(),
    "imports": Imports(),
    "purges": Purges(),
    "index saves": IndexSaves(),
    "re-embedding": Reembedding(),
}


def kill_repeatedly(workload, kills, folder, seed):
    """Returns how many operations were acknowledged, and how many more were found committed."""
    rng = random.Random(seed)
    counts = Counter(kills=kills)
    for first in range(0, kills, KILLS_A_LEDGER):
        counts += _on_one_ledger(workload, min(KILLS_A_LEDGER, kills - first), folder / "try", rng)
        shutil.rmtree(folder / "try")
    return counts


def _on_one_ledger(workload, kills, folder, rng):
    path = folder / "killed" / "run.ledger"
    path.parent.mkdir(parents=True)
    with open_ledger(path) as ledger:
        fill(ledger, range(workload.entries_at_first))
    counts, done = Counter(), 0
    with _reopen(_copy(path, "twin")) as twin:
        for kill in range(kills):
            with ExitStack() as stack:
                # With another connection open, the WAL's index outlives the writer.
                bystander = stack.enter_context(_reopen(path)) if kill % 3 == 2 else None
                acknowledged = _run_and_kill(workload, path, done, rng, at_least=1 - kill % 2)
                for number in range(done, done + acknowledged):
                    workload.apply(twin, number)
                    for word in workload.erased(number):
                        assert not files_holding(path.parent, word.encode())
                done += acknowledged
                # A copy, so that the next writer has to recover the WAL itself.
                found = stack.enter_context(_reopen(path if bystander else _copy(path, "copy")))
                state = _state(found)
                if state != _state(twin):
                    workload.apply(twin, done)
                    done += 1
                    counts["unacknowledged"] += 1
                    assert state == _state(twin), f"operation {done - 1} is lost or partly there"
                # An open index keeps purged rows in its blocks, which can move a score's scale.
                with _reopen(twin.path) as reopened:
                    assert ranking(found, exact=True) == ranking(reopened, exact=True)
                assert found.check() == []
                counts["acknowledged"] += acknowledged
    return counts


def _run_and_kill(workload, path, first, rng, at_least):
    """Returns the number of operations that the writer acknowledged."""
    ours, theirs = processes.Pipe(duplex=False)
    writer = start(_write_for_ever, workload, path, first, theirs)
    theirs.close()
    try:
        for _ in range(at_least + 1):
            assert ours.poll(PATIENCE)
            acknowledged = ours.recv()
        time.sleep(rng.uniform(0, workload.seconds))
    finally:
        os.kill(writer.pid, signal.SIGKILL)
    writer.join()
    assert writer.exitcode == -signal.SIGKILL
    with ours, suppress(EOFError):
        while True:
            acknowledged = ours.recv()
    return acknowledged


def _write_for_ever(workload, path, first, pipe):
    pipe.send(0)
    ledger = _reopen(path)
    for count in itertools.count(1):
        workload.apply(ledger, first + count - 1)
        pipe.send(count)


def _reopen(path):
    with Ledger(path) as ledger:
        return open_ledger(path, ledger.embedder.dim)


def _copy(path, name):
    folder = path.parent.with_name(name)
    shutil.rmtree(folder, ignore_errors=True)
    return shutil.copytree(path.parent, folder) / path.name


def _state(ledger):
    return ledger.embedder.name, ledger.entries()
