import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import resources
from pathlib import Path

import psycopg
import pytest
from replicas import (
    by_text,
    contents,
    files_holding,
    logged_text,
    open_replica,
    query,
    sync_all,
)

from postgres_relay import Relay
from rankledger import Harness, Ledger
from rankledger.archive import Synced, sync
from rankledger.errors import BusyError, FormatError, StorageError
from rankledger.ledger import replica, store_of
from rankledger.ledger.replica import BATCH_BYTES, BATCH_EVENTS

FORMAT_1 = Path(__file__).parents[1] / "ledger" / "format-1.ledger"


def test_an_entry_arrives_whole_and_names_its_machine(url, laptop, desktop):
    own = desktop.write("The desktop was here first")
    odd = "a NUL \0, a quote ', 東京 and 🙂"
    names = {"run": odd, "agent": "", "key": odd, "source": odd}
    laptop.write(odd, kind="decision", step=0, time=0.1, pinned=True, meta={odd: [1e300]}, **names)
    assert sync(laptop, url) == Synced(pushed=1)
    assert sync(desktop, url) == Synced(pushed=1, pulled=1)
    assert contents(desktop)[odd] == contents(laptop)[odd]
    assert [entry.machine for entry in desktop.entries()] == ["desktop", "laptop"]
    assert desktop.get(own.id) == own
    assert desktop.recall("東京").hits[0].entry.text == odd


def test_other_scopes_and_transcripts_stay_at_home(url, machine, laptop, desktop, scope):
    machine("laptop", "private").write("For this laptop alone")
    harness = Harness(None, laptop, goal="A goal that is no entry", run="chat")
    harness.commit(harness.prepare("Which port?"), "Port 6543")
    sync_all(url, laptop, desktop)
    assert by_text(desktop).keys() == by_text(laptop).keys() >= {"Which port?"}
    assert store_of(desktop).journal.read("chat") == []
    assert "For this laptop" not in logged_text(url, scope) + logged_text(url, "private")


def test_of_two_revisions_of_a_key_the_one_pushed_later_holds(url, laptop, desktop):
    laptop.write("port 80", key="port")
    sync_all(url, laptop, desktop)
    desktop.write("port 82", key="port")
    desktop.recall("port")
    laptop.write("port 81", key="port")
    sync_all(url, laptop, desktop)
    for ledger in (laptop, desktop):
        [hit] = ledger.recall("port").hits
        history = [entry.text for entry in ledger.history(hit.entry.id)]
        assert (hit.entry.text, history) == ("port 82", ["port 80", "port 81", "port 82"])
    assert desktop.write("port 83", key="port").supersedes == (by_text(desktop)["port 82"].id,)


def test_a_retraction_outweighs_a_resolution_and_the_later_pin_holds(url, laptop, desktop):
    id = laptop.write("Is the cache warm?", kind="question").id
    sync_all(url, laptop, desktop)
    laptop.retract(id, "there is no cache")
    desktop.resolve(id)
    desktop.pin(id)
    desktop.unpin(id)
    laptop.pin(id)
    sync_all(url, laptop, desktop)
    assert contents(laptop) == contents(desktop)
    assert (desktop.get(id).status, desktop.get(id).pinned) == ("retracted", True)


def test_a_purge_reaches_the_log_and_a_replica_that_was_away(url, machine, laptop, desktop, scope):
    laptop.write("The key is kept in the vault", key="key")
    secret = laptop.write("The key is hunter2", key="key")
    sync_all(url, laptop, desktop)
    desktop.retract(secret.id, "hunter2 has leaked")
    sync(desktop, url)
    desktop.retract(secret.id, "hunter2 has leaked again")
    store_of(desktop).journal.append("chat", "message", {}, "It said hunter2", [secret.id])
    laptop.purge(secret.id)
    assert "hunter2" in logged_text(url, scope)
    sync(laptop, url)
    assert "hunter2" not in logged_text(url, scope)
    newcomer = machine("newcomer")
    sync_all(url, desktop, laptop, newcomer)
    assert "hunter2" not in logged_text(url, scope)
    for ledger in (laptop, desktop, newcomer):
        assert not files_holding(ledger, "hunter2")
        assert [entry.status for entry in ledger.entries()] == ["superseded"]


def test_a_purge_that_a_reader_holds_up_is_finished_later(url, laptop, desktop, monkeypatch):
    monkeypatch.setattr(replica, "_TRIES_TO_ERASE", 1)
    secret = laptop.write("hunter2")
    sync_all(url, laptop, desktop)
    laptop.purge(secret.id)
    sync(laptop, url)
    with closing(sqlite3.connect(desktop.path)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM entries").fetchall()
        with pytest.raises(BusyError, match="a purge has arrived"):
            sync(desktop, url)
    assert len(desktop) == 0 and files_holding(desktop, "hunter2")
    assert sync(desktop, url) == Synced() and not files_holding(desktop, "hunter2")


def test_a_purge_that_another_sync_left_half_done_is_finished(url, laptop, desktop, monkeypatch):
    secret = laptop.write("hunter2")
    sync_all(url, laptop, desktop)
    laptop.purge(secret.id)
    sync(laptop, url)
    with Ledger(desktop.path, scope=desktop.scope) as killed:
        monkeypatch.setattr(store_of(killed).replica, "erase_traces", lambda: None)
        sync(killed, url)
    assert len(desktop) == 0 and files_holding(desktop, "hunter2")
    assert sync(desktop, url) == Synced() and not files_holding(desktop, "hunter2")


def test_postgres_keeps_no_sample_of_the_text_in_its_statistics(url, laptop):
    laptop.write_many(["hunter2"] * 2000)
    sync(laptop, url)
    query(url, "ANALYZE rankledger_log")
    samples = query(url, "SELECT pg_stats::text FROM pg_stats WHERE tablename = 'rankledger_log'")
    assert samples and "hunter2" not in str(samples)


def test_a_copied_file_shares_what_it_had_and_keeps_what_it_adds(url, machine, laptop, tmp_path):
    laptop.write("pushed before the copy")
    sync(laptop, url)
    laptop.write("not yet pushed at the copy")
    laptop.backup(tmp_path / "copy.ledger")
    copy = machine("copy")
    assert laptop.write("only in the first").id == copy.write("only in the copy").id
    sync_all(url, laptop, copy)
    assert contents(laptop) == contents(copy) and len(copy) == 4


def test_two_copies_of_a_format_1_file_are_one_memory(postgres, machine, tmp_path):
    url = postgres.new_database()
    for name in ("first", "second"):
        shutil.copy(FORMAT_1, tmp_path / f"{name}.ledger")
    first, second, third = (machine(name, "default") for name in ("first", "second", "third"))
    before = first.entries()
    sync_all(url, first, second, third)
    assert first.entries() == second.entries() == before
    assert [(e.text, e.status, e.pinned, e.machine) for e in third.entries()] == [
        (e.text, e.status, e.pinned, "first") for e in before
    ]


def test_a_server_restored_from_a_backup_is_filled_and_purged_again(postgres, laptop, desktop):
    url = postgres.new_database()
    secret = laptop.write("hunter2")
    sync(laptop, url)
    dump = postgres.run("pg_dump", "--clean", url)
    laptop.purge(secret.id)
    laptop.write("written after the backup")
    sync(laptop, url)
    postgres.run("psql", "-Xq", url, input=dump)
    # The log grows past the laptop's cursor, so its length does not give the restore away.
    desktop.write_many(["one", "two", "three"])
    sync(desktop, url)
    assert sync(laptop, url) == Synced(pushed=2, pulled=3, started_over=True)
    sync(desktop, url)
    assert contents(laptop) == contents(desktop) and len(desktop) == 4
    assert "hunter2" not in logged_text(url, laptop.scope)


def test_a_file_is_not_imported_again_on_another_machine(url, laptop, desktop, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Deploys go out on Fridays\n")
    laptop.import_file(notes)
    sync_all(url, laptop, desktop)
    assert desktop.import_file(notes).added == 0


def test_many_and_large_entries_cross_in_batches(url, laptop, desktop):
    laptop.write_many(f"{number} " + "large " * (BATCH_BYTES // 10) for number in range(3))
    laptop.write_many(f"small {number}" for number in range(2 * BATCH_EVENTS + 1))
    sync_all(url, laptop, desktop)
    assert desktop.entries() == laptop.entries()


def test_a_sync_with_nothing_new_is_one_round_trip(postgres, url, machine, laptop, desktop):
    laptop.write_many(["one", "two"])
    sync_all(url, laptop, desktop)
    machine("laptop", "another scope").write("news of another scope")
    for ledger in (laptop, desktop):
        with Relay(postgres, url) as relay:
            assert sync(ledger, relay.url) == Synced()
        assert relay.round_trips == 1


def test_a_push_is_kept_once_wherever_its_connection_breaks(postgres, url, laptop, desktop):
    sync(laptop, url)
    for answer in range(20):
        laptop.write(f"cut at answer {answer}", key="latest")
        try:
            with Relay(postgres, url, cut_at=answer) as relay:
                sync(laptop, relay.url)
            break
        except StorageError:
            assert relay.has_cut
    sync(desktop, url)
    assert 5 < answer < 19 and desktop.entries() == laptop.entries()


def test_racing_syncs_of_many_files_and_of_one_file_converge(postgres, tmp_path, scope):
    url = postgres.new_database()  # They race to make the tables, too.
    url += " options='-c default_transaction_isolation=serializable'"
    ledgers = [open_replica(tmp_path, f"machine {number % 4}", scope) for number in range(8)]
    failures = []

    def work(number, ledger):
        try:
            for turn in range(6):
                ledger.write(f"turn {turn} of {number}", key=f"key {turn % 2}")
                sync(ledger, url)
        except Exception as error:
            failures.append(error)

    threads = [threading.Thread(target=work, args=pair) for pair in enumerate(ledgers)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert failures == []
    sync_all(url, *ledgers)
    for ledger in ledgers:
        assert contents(ledger) == contents(ledgers[0])
        assert (len(ledger), len(ledger.entries(status="active"))) == (48, 2)
    for ledger in ledgers:
        ledger.close()


@pytest.mark.parametrize("isolation", ["read\\ committed", "repeatable\\ read", "serializable"])
def test_a_pull_that_began_before_the_tables_were_made_finds_them(postgres, laptop, isolation):
    url = postgres.new_database()
    laptop.write("made at the same moment")
    strict = f"{url} options='-c default_transaction_isolation={isolation}'".replace("\\", "\\\\")
    # A table of the same name holds the pull up once it has its snapshot.
    query(url, "CREATE TABLE rankledger_version ()")
    with ThreadPoolExecutor() as pool, psycopg.connect(url) as quicker:
        quicker.execute("DROP TABLE rankledger_version")
        quicker.execute(resources.files("rankledger.archive").joinpath("tables.sql").read_bytes())
        synced = pool.submit(sync, laptop, strict)
        while not (synced.done() or query(url, "SELECT pid FROM pg_locks WHERE NOT granted")):
            time.sleep(0.01)
    assert synced.result() == Synced(pushed=1)


@pytest.mark.parametrize(
    "change",
    [
        "content = 'no JSON'",
        """content = '["a list"]'""",
        """content = '{"text": "fine", "kind": "rumour"}'""",
        """content = '{"text": "fine", "colour": 1}'""",
        "action = 'renamed'",
        "identity = 'short'",
    ],
)
def test_a_bad_row_is_refused_and_changes_nothing(change, url, laptop, desktop, scope):
    laptop.write_many(["one", "two"])
    sync(laptop, url)
    query(url, f"UPDATE rankledger_log SET {change} WHERE scope = '{scope}' AND position = 2")
    with pytest.raises(FormatError, match="bad row after position 0"):
        sync(desktop, url)
    assert len(desktop) == 0


def test_a_log_of_a_newer_version_is_refused(postgres, laptop):
    sync(laptop, url := postgres.new_database())
    laptop.write("not for that server")
    for change in (
        "UPDATE rankledger_version SET version = 2",
        "ALTER TABLE rankledger_log DROP time",
    ):
        query(url, change)
        with pytest.raises(FormatError, match=r"version 2.*upgrade rankledger"):
            sync(laptop, url)
    assert logged_text(url, laptop.scope) == ""


def test_a_log_whose_version_was_deleted_says_so(postgres, laptop):
    sync(laptop, url := postgres.new_database())
    query(url, "DELETE FROM rankledger_version")
    with pytest.raises(FormatError, match="its table rankledger_version is empty"):
        sync(laptop, url)
