"""Revisions as people word them, and words that only look like a revision or a correction."""

import json

import pytest

from rankledger import Ledger
from rankledger.cli.main import main

PLAIN = [
    (
        "We run the tests in parallel with xdist",
        "xdist keeps deadlocking, so just run them serially",
        "how do we run the tests?",
    ),
    (
        "We format the code with black",
        "Ditched black, ruff formats everything",
        "what formats the code?",
    ),
    (
        "The HTTP client is requests",
        "Switched the HTTP client to httpx",
        "which HTTP client do we use?",
    ),
    ("Errors go to Rollbar", "Traded Rollbar for Bugsnag", "where do errors go?"),
    (
        "The retry wait is twelve seconds",
        "Stretched the retry wait to forty",
        "how long is the retry wait?",
    ),
]


@pytest.mark.parametrize(("fact", "revision", "subgoal"), PLAIN)
def test_a_revision_in_plain_words_goes_first(ledger, routine, fact, revision, subgoal):
    ledger.write_many([*routine[:20], fact, *routine[20:40], revision, *routine[40:]])
    assert [hit.passage for hit in ledger.recall(subgoal, k=2).hits] == [revision, fact]


@pytest.mark.parametrize(
    "remark",
    [
        "The billing service crashed with a KeyError: 'currency'",
        "billing service raised ValueError: bad date",
        "Error in the billing service: connection refused",
        "Thanks, the billing service works now",
        "I have finished the refactor of the billing service and all tests pass",
    ],
)
def test_an_error_or_a_word_on_progress_revises_nothing(ledger, routine, remark):
    fact = "Maria owns the billing service"
    ledger.write_many([*routine[:3], fact, *routine[3:6], remark])
    first = ledger.recall("who owns billing?").hits[0]
    assert (first.passage, first.notes) == (fact, ())


@pytest.mark.parametrize(
    "remark",
    [
        "I withdrew 50 euros from the savings account",
        "Anna withdrew from the savings account workshop",
        "The cash machine retracted my savings account card",
    ],
)
def test_a_cue_word_alone_corrects_nothing(ledger, remark):
    ledger.write_many(["The savings account holds 900 euros", remark])
    hits = ledger.recall("how many euros does the savings account hold?").hits
    assert hits[0].passage == "The savings account holds 900 euros"
    assert [hit.notes for hit in hits] == [(), ()]


@pytest.mark.parametrize(
    ("subgoal", "first"),
    [
        ("which tool do we use to format the code?", "ruff"),
        ("which tool is used to format the code?", "ruff"),
        ("what should I use to format the code?", "ruff"),
        ("which tool did we use to use to format the code?", "black"),
        ("what used to be the tool to format the code?", "black"),
    ],
)
def test_used_to_looks_back_only_where_it_means_the_past(ledger, subgoal, first):
    ledger.write_many(["We format the code with black", "We switched to ruff to format the code"])
    assert first in ledger.recall(subgoal).hits[0].passage


@pytest.mark.parametrize(
    ("old", "new", "subgoal"),
    [
        *PLAIN,
        ("The staging port is 6200", "The staging port is 7100", "what is the staging port?"),
        ("pytest tests/api\n3 failed", "pytest tests/api\n12 passed", "do the api tests pass?"),
    ],
)
def test_which_is_later_goes_by_the_entries_own_times(ledger, old, new, subgoal):
    ledger.write(new, time="2026-11-02")
    ledger.write(old, time="2024-03-05")
    first = ledger.recall(subgoal).hits[0]
    assert (first.passage, first.notes) == (new, ())


def test_importing_an_older_log_does_not_make_it_the_present(tmp_path):
    logs = []
    for port, time in ((7100, "2026-11-02T09:00:00Z"), (6200, "2024-03-05T09:00:00Z")):
        message = {"role": "user", "content": f"Staging runs on port {port}.", "timestamp": time}
        logs.append(tmp_path / f"{port}.json")
        logs[-1].write_text(json.dumps([message]))
    assert main(["import", str(tmp_path / "logs.ledger"), *map(str, logs)]) == 0
    with Ledger(tmp_path / "logs.ledger") as ledger:
        new, old = ledger.recall("which port does staging run on?").hits
    assert (new.passage, new.notes) == ("Staging runs on port 7100.", ())
    assert old.notes == (("likely revised by", new.entry.id),)
