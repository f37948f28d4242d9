"""What the packages above the ledger ask of its store."""

import numpy as np
import pytest

from rankledger.errors import InputError, UnknownEntryError
from rankledger.ledger import store_of

ANN, BEN = "a" * 16, "b" * 16


@pytest.fixture
def store(quick):
    return store_of(quick)


def test_an_owner_sees_its_own_runs_and_those_of_no_one(quick, store):
    runs = [f"{ANN}~chat", f"{BEN}~chat", None, "notes", f"{BEN} is no tag", "served untagged"]
    ids = quick.write_many({"text": "text", "run": run, "pinned": True} for run in runs)
    store.journal.append("served untagged", "served", {})
    assert store.ids(owner=ANN) == store.ids(owner=ANN, pinned=True) == [ids[0], *ids[2:5]]
    assert store.latest_runs(9, owner=ANN) == [runs[4], "notes", runs[0]]
    assert store.ids() == ids
    assert store.journal.runs("served") == ["served untagged"]


def test_what_the_journal_keeps_for_the_whole_scope_is_no_run(quick, store):
    store.journal.put("", "cache", {"through": 7})
    assert [record.fields for record in store.journal.read("", "cache")] == [{"through": 7}]
    assert quick.runs() == store.latest_runs(9) == [] and quick.info()["runs"] == 0
    quick.purge_scope()
    assert store.journal.read("") == []


def test_the_latest_runs_are_those_written_to_last(quick, store):
    quick.write_many({"text": "text", "run": run} for run in "abcaab")
    assert store.latest_runs(2) == ["b", "a"]
    quick.purge_run("b")
    assert store.latest_runs(5) == ["a", "c"]


def test_a_pin_is_a_change_in_the_sequence_and_none_of_status(quick, store):
    id = quick.write("text").id
    for change, last in [(quick.pin, id + 1), (quick.pin, id + 1), (quick.unpin, id + 2)]:
        change(id)
        assert store.sequence() == last
    assert store.changes() == [] and quick.check() == []


def test_the_journal_reads_a_range_and_keeps_versions(store):
    ids = [store.journal.append("run", "message", {"n": n}, version=n) for n in range(1, 6)]
    store.journal.append("another run", "message", {})
    found = store.journal.read("run", "message", after=ids[0], upto=ids[3], last=2)
    assert [(record.id, record.version) for record in found] == [(ids[2], 3), (ids[3], 4)]
    assert store.journal.ids("run") == ids
    assert store.journal.get([ids[2], 999, ids[3]]) == found


@pytest.mark.parametrize("value", ["é 😀 \0 \u2028", "\ud83d", np.float64(0.5), 2**70, 1e-7])
def test_the_journal_gives_back_what_json_can_hold(store, value):
    store.journal.append("run", "message", {"value": value}, [value])
    [record] = store.journal.read("run")
    assert (record.fields, record.content) == ({"value": value}, [value])


def test_the_journal_names_its_latest_record_and_purge(quick, store):
    assert store.journal.latest("run", "state") == (0, 0)
    last = [store.journal.append("run", kind, {}) for kind in ("state", "state", "step")][1]
    quick.purge(quick.write("text").id)
    assert store.journal.latest("run", "state") == (store.sequence(), last)


def test_a_record_that_is_put_replaces_its_kind_under_a_new_id(quick, store):
    entry = quick.write("text").id
    first = store.journal.put("run", "input", {}, "first", [entry])
    assert store.journal.put("run", "input", {}, "second") > first
    quick.purge(entry)
    assert [record.content for record in store.journal.read("run", "input")] == ["second"]
    store.journal.drop("run", "input")
    assert store.journal.read("run") == []


def test_a_refused_call_leaves_its_transaction_whole(quick, store):
    with store.transaction():
        kept = quick.write("kept", key="key")
        with pytest.raises(UnknownEntryError):
            quick.write("refused", key="key", supersedes=999)
        with pytest.raises(UnknownEntryError):
            quick.write_many([{"text": "undone", "key": "key"}, {"text": "x", "supersedes": 999}])
        with pytest.raises(InputError):
            quick.resolve(kept.id)
    assert quick.entries() == [kept]
