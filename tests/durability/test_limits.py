"""Each limit of docs/guarantees.md, from both sides. soak/growth.py measures what they cost."""

import functools

import pytest
from quick_ledgers import fill, note, open_ledger

from rankledger.errors import EmbedderError, InputError

KIB, MIB = 1 << 10, 1 << 20


@pytest.fixture
def ledger(path):
    with open_ledger(path) as opened:
        fill(opened, range(20))
        yield opened


def nested(levels):
    return functools.reduce(lambda inner, _: {"a": inner}, range(levels), 1)


LIMITS = {
    "text": (32 * MIB, "32 MiB", lambda ledger, n: ledger.write("x" * n)),
    "meta": (32 * MIB, "32 MiB", lambda ledger, n: ledger.write("x", meta={"a": "x" * (n - 8)})),
    "nested": (64, "64 levels", lambda ledger, n: ledger.write("x", meta=nested(n))),
    "key": (4 * KIB, "4 KiB", lambda ledger, n: ledger.write("x", key="x" * n)),
    "run": (4 * KIB, "4 KiB", lambda ledger, n: ledger.write("x", run="x" * n)),
    "agent": (4 * KIB, "4 KiB", lambda ledger, n: ledger.write("x", agent="x" * n)),
    "source": (4 * KIB, "4 KiB", lambda ledger, n: ledger.write("x", source="x" * n)),
    "scope": (4 * KIB, "4 KiB", lambda ledger, n: open_ledger(ledger.path, scope="x" * n).close()),
    "subgoal": (MIB, "1 MiB", lambda ledger, n: ledger.recall(("word " * n)[:n]).text),
    "k": (100_000, "100,?000", lambda ledger, n: ledger.recall("x", k=n).text),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_reachable_and_one_more_is_refused_by_name(name, ledger):
    limit, wording, call = LIMITS[name]
    with pytest.raises(InputError, match=f"{name}.*{wording}"):
        call(ledger, limit + 1)
    assert len(ledger) == 20
    call(ledger, limit)


def test_limits_count_bytes_of_utf8(ledger):
    with pytest.raises(InputError, match="4 KiB"):
        ledger.write("x", key="語" * 1366)


def test_a_refused_query_is_not_embedded(ledger):
    ledger.embedder.embed = lambda *_, **__: pytest.fail("the embedder ran")
    with pytest.raises(InputError):
        ledger.recall("x" * (MIB + 1))


def test_endless_nesting_is_refused(ledger):
    loop = []
    loop += [loop, loop]
    for meta in ({"a": loop}, nested(5000)):
        with pytest.raises(InputError, match="nested"):
            ledger.write("x", meta=meta)


def test_one_record_past_a_limit_refuses_the_batch(ledger):
    with pytest.raises(InputError, match="record 2"):
        ledger.write_many(["a", "b", {"text": "c", "key": "x" * 5000}])
    assert len(ledger) == 20


def test_vectors_have_at_most_8192_dimensions(path):
    with pytest.raises(EmbedderError, match="8192"):
        open_ledger(path, dim=8193)
    with open_ledger(path, dim=8192) as ledger:
        fill(ledger, range(300))
        assert ledger.recall(note(7)).hits[0].entry.text == note(7)


def test_a_line_is_found_in_a_tool_output_of_5_mb(ledger):
    filler = "".join(note(number, words=12) + "\n" for number in range(1000)) * 38
    output = ledger.write(f"{filler}ERR_4012: the quota is spent\n{filler}")
    assert len(output.text) > 5e6
    recall = ledger.recall("why ERR_4012?", budget=200)
    assert recall.hits[0].entry == output
    assert "the quota is spent" in recall.text and recall.tokens <= 200
