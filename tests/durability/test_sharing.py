"""Threads and processes on one file."""

import os
import random
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from children import PATIENCE, finish, processes, run_apart, start
from quick_ledgers import SEGMENT_ROWS, WordEmbedder, fill, note, open_ledger, ranking, sql

from rankledger.cli.main import main
from rankledger.errors import EmbedderError, LedgerError
from rankledger.ledger import store_of

OPERATIONS = int(os.environ.get("SHARING_OPERATIONS", "60"))


def churn(ledger, worker):
    """Writes, revises, purges and recalls, and returns what this worker's entries must be."""
    rng = random.Random(worker)
    expected = {}
    for number in range(OPERATIONS):
        active = [id for id, (_, status) in expected.items() if status == "active"]
        text = note(worker * 100_000 + number)
        action = rng.choice(["write", "write", "revise", "retract", "purge"]) if active else "write"
        old = rng.choice(active) if action != "write" else None
        if action == "purge":
            ledger.purge(old)
            text, _ = expected.pop(old)
        elif action == "retract":
            ledger.retract(old, "wrong")
            expected[old] = (text := expected[old][0]), "retracted"
        else:
            entry = ledger.write(text, supersedes=old or (), agent=str(worker))
            expected[entry.id] = text, "active"
            if old:
                expected[old] = expected[old][0], "superseded"
        found = [hit.entry for hit in ledger.recall(text).hits]
        assert old not in [entry.id for entry in found]
        assert (text in [entry.text for entry in found]) == (action in ("write", "revise"))
        ledger.write(f"the turn of {worker}", key="shared by all", agent="all")
    return expected


def churn_in_threads(path, workers, share=True):
    with open_ledger(path) as shared, ThreadPoolExecutor(len(workers)) as pool:

        def work(worker):
            if share:
                return churn(shared, worker)
            with open_ledger(path) as own:
                return churn(own, worker)

        return {id: row for rows in pool.map(work, workers) for id, row in rows.items()}


def assert_nothing_lost(path, expected, workers):
    with open_ledger(path) as ledger:
        entries = [entry for entry in ledger.entries() if entry.agent]
        assert {e.id: (e.text, e.status) for e in entries if e.agent != "all"} == expected
        turns = [entry for entry in entries if entry.agent == "all"]
        assert len(turns) == workers * OPERATIONS
        assert [turn.supersedes for turn in turns] == [(), *((turn.id,) for turn in turns[:-1])]
        assert ledger.check() == []


@pytest.mark.parametrize("share", [True, False], ids=["one Ledger", "a Ledger each"])
def test_eight_threads_lose_no_write(share, path):
    assert_nothing_lost(path, churn_in_threads(path, range(8), share), workers=8)


def test_four_processes_of_eight_threads_lose_no_write(path):
    # They also race to create the file.
    with processes.Pool(4) as pool:
        jobs = [(path, range(first, first + 8)) for first in range(0, 32, 8)]
        parts = pool.starmap_async(churn_in_threads, jobs, chunksize=1).get(10 * PATIENCE)
    assert_nothing_lost(path, {id: row for part in parts for id, row in part.items()}, workers=32)


def test_threads_recall_while_a_segment_is_sealed_and_saved(path):
    with open_ledger(path) as ledger, ThreadPoolExecutor(4) as pool:
        fill(ledger, range(10**7, 10**7 + SEGMENT_ROWS - OPERATIONS))
        parts = list(pool.map(churn, [ledger] * 4, range(4)))
    assert_nothing_lost(path, {id: row for part in parts for id, row in part.items()}, workers=4)


def call_ledger(path, method, *arguments):
    with open_ledger(path) as ledger:
        getattr(ledger, method)(*arguments)


def test_an_open_ledger_sees_what_another_process_does(path):
    with open_ledger(path) as ledger:
        fill(ledger, range(20))

        def found_after(*call):
            finish(start(call_ledger, path, *call))
            return [
                hit.entry.text for hit in ledger.recall("queue", k=50).hits if hit.entry.id > 20
            ]

        assert found_after("write", "queue in SQLite") == ["queue in SQLite"]
        revision = {"text": "queue in Postgres", "supersedes": 21}
        assert found_after("write_many", [revision]) == ["queue in Postgres"]
        assert found_after("purge", 22) == []


def test_an_open_ledger_never_mixes_vectors_after_another_process_reembeds(path):
    with open_ledger(path) as ledger:
        fill(ledger, range(20))
        ranking(ledger)
        other = WordEmbedder()
        other.name = "another model of the same size"
        finish(start(call_ledger, path, "reembed", other))
        with pytest.raises(EmbedderError):
            ranking(ledger)
        with pytest.raises(EmbedderError):
            fill(ledger, [21])


def read_with_plain_sqlite(path):
    sql(path, "SELECT count(*) FROM entries")


MEDDLING = {
    "copying its folder": lambda path: shutil.copytree(path.parent, path.parent.with_name("copy")),
    "Python's sqlite3": read_with_plain_sqlite,
    "a second Ledger": lambda path: open_ledger(path).close(),
}


def write_around_meddling(path, how):
    ledger = open_ledger(path)
    ledger.write(note(0))
    MEDDLING[how](path)
    # Were our locks gone, this reader would think itself the last, and delete the WAL.
    run_apart(read_with_plain_sqlite, path)
    for number in range(1, 101):
        ledger.write(note(number))
    os._exit(0)


@pytest.mark.parametrize("how", MEDDLING)
def test_touching_the_file_from_the_same_process_loses_nothing(how, path):
    writer = processes.Process(target=write_around_meddling, args=(path, how))
    writer.start()
    finish(writer)
    with open_ledger(path) as ledger:
        assert [entry.text for entry in ledger.entries()] == [*map(note, range(101))]


def test_a_write_waits_for_another_tools_transaction(path):
    with (
        open_ledger(path) as ledger,
        closing(sqlite3.connect(path, isolation_level=None)) as tool,
        ThreadPoolExecutor(1) as pool,
    ):
        tool.execute("BEGIN IMMEDIATE")
        write = pool.submit(ledger.write, "patient")
        with pytest.raises(TimeoutError):
            write.result(timeout=0.3)
        assert not write.done()
        tool.execute("COMMIT")
        assert write.result(PATIENCE).id == 1


def test_a_recall_does_not_wait_for_another_writer(large):
    sql(large, "DELETE FROM segments")
    with open_ledger(large) as writer, store_of(writer).transaction():
        writer.write("not committed")
        finish(start(call_ledger, large, "recall", note(7)))


def test_a_backup_of_a_live_ledger_is_whole_and_consistent(path, tmp_path):
    stop = threading.Event()
    acknowledged = []

    def write_pairs():
        with open_ledger(path) as ledger:
            while not stop.wait(0.001):
                acknowledged.extend(fill(ledger, [1, 2]))

    with open_ledger(path, scope="other") as other, ThreadPoolExecutor(1) as pool:
        fill(other, range(3000))
        writer = pool.submit(write_pairs)
        try:
            for name in "abcde":
                before = len(acknowledged)
                assert main(["backup", str(path), str(tmp_path / name)]) == 0
                assert not list(tmp_path.glob(f"{name}-*"))
                with open_ledger(tmp_path / name) as copy:
                    assert len(copy) >= before and len(copy) % 2 == 0
                    assert copy.check() == []
        finally:
            stop.set()
        writer.result()
        with open_ledger(tmp_path / "e", scope="other") as copy:
            assert ranking(copy) == ranking(other)


def test_a_backup_overwrites_nothing(path):
    with open_ledger(path) as ledger:
        ledger.write("kept")
        (notes := path.with_name("notes")).write_text("mine")
        for target in (notes, path, path.parent):
            with pytest.raises(LedgerError, match="exists"):
                ledger.backup(target)
        assert (notes.read_text(), len(ledger)) == ("mine", 1)


@pytest.mark.parametrize("durable", [False, True])
def test_another_sqlite_recovers_every_commit_from_the_wal_alone(path, tmp_path, durable):
    with open_ledger(path, durable=durable) as ledger, closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM entries")  # which keeps the commits in the WAL
        store, large = store_of(ledger), [f"{n} " + "large " * 4000 for n in range(500)]
        with pytest.raises(KeyError), store.transaction():
            ledger.write_many(large)
            raise KeyError
        with open_ledger(path) as other:
            other.write("between")
        # More than the cache holds, so pages are written early, and some of them twice.
        with store.transaction():
            for id in ledger.write_many(large)[::50]:
                ledger.pin(id)
        ledger.write("last")
        for suffix in ("", "-wal"):
            shutil.copy(f"{path}{suffix}", tmp_path / f"copy{suffix}")
    with closing(sqlite3.connect(tmp_path / "copy")) as copy:
        assert copy.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = copy.execute("SELECT text, pinned FROM entries ORDER BY id").fetchall()
    assert [text for text, _ in rows] == ["between", *large, "last"]
    assert sum(pinned for _, pinned in rows) == 10
