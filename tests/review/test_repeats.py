"""Reruns of one action, and copies of one text."""

import pytest

from rankledger.ledger import store_of

FAILED = "pytest tests/test_login.py\nFAILED test_expiry - AssertionError: token still valid"
PASSED = "pytest tests/test_login.py\n12 passed in 0.4s"
FACT = "The job queue lives in Postgres"
OTHERS = [
    "The job queue is drained by four workers",
    "Failed jobs leave the queue after three tries",
    "A dashboard shows the depth of the job queue",
]


@pytest.mark.parametrize(
    "subgoal", ["do the login tests pass?", "AssertionError token still valid"]
)
def test_the_latest_result_goes_first(ledger, routine, subgoal):
    old = ledger.write(FAILED).id
    ledger.write_many(routine)
    new = ledger.write(PASSED).id
    recall = ledger.recall(subgoal, k=3)
    assert [hit.entry.id for hit in recall.hits[:2]] == [new, old]
    assert f"rerun as #{new}" in recall.text.splitlines()[1]


def test_every_older_result_points_to_the_latest(ledger):
    *older, latest = ledger.write_many(f"{FAILED} ({n} left)" for n in range(6, 0, -1))
    hits = ledger.recall("login tests").hits
    assert hits[0].entry.id == latest
    assert {hit.entry.id: hit.notes for hit in hits[1:]} == dict.fromkeys(
        older, (("rerun as", latest),)
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (FAILED, "pytest tests/test_logout.py\n12 passed in 0.4s"),
        ("sql: SELECT id\nFROM users\n3 rows", "sql: SELECT id\nFROM orders\n9 rows"),
        ("think\nIt may be a double click.", "think\nThe labels have the same flaw."),
        ("Meeting notes\nThe login page is slow", "Meeting notes\nHiring goes on"),
        ("user: Thanks!\nNow the login page", "user: Thanks!\nNow the invoices"),
    ],
)
def test_another_action_is_no_rerun(ledger, first, second):
    ledger.write_many([first, second])
    assert [hit.notes for hit in ledger.recall(first).hits] == [(), ()]


def test_a_rerun_that_is_filtered_out_or_withdrawn_does_not_count(ledger):
    ledger.write(FAILED, step=1)
    new = ledger.write(PASSED, step=2)
    assert [hit.notes for hit in ledger.recall("login tests", before_step=2).hits] == [()]
    ledger.retract(new.id, "ran on the wrong branch")
    assert [hit.notes for hit in ledger.recall("login tests").hits] == [()]


def test_a_result_says_that_it_was_rerun_in_the_window(ledger):
    _, new = ledger.write_many([FAILED, PASSED])
    (hit,) = store_of(ledger).searcher.search("login tests", exclude=[new]).hits
    assert hit.notes == (("rerun as", new),)


def test_a_real_test_that_failed_and_then_passed(ledger, shared_data):
    import json

    run = json.loads((shared_data / "ama" / "swebench-147.json").read_bytes())
    ledger.write_many(
        {"text": f"{turn['action']}\n{turn['observation']}", "step": turn["turn_idx"]}
        for turn in run["trajectory"][36:]
    )
    for subgoal in (
        "does auth_tests.test_email_invalidation pass?",
        "test_email_invalidation FAIL",
    ):
        hits = {hit.entry.step: hit for hit in ledger.recall(subgoal).hits}
        assert list(hits).index(56) < list(hits).index(44)
        assert hits[44].notes == (("rerun as", hits[56].entry.id),)


@pytest.mark.parametrize(
    "echo",
    [
        lambda n: FACT,
        lambda n: f"{FACT} (note {n % 50})",
        lambda n: f"Turn {n % 50}: {FACT.lower()}.",
        lambda n: ("As I recalled, ", "Noted: ", "To repeat, ", "Remember that ")[n % 4] + FACT,
    ],
    ids=["copied", "numbered", "counted", "introduced"],
)
@pytest.mark.parametrize("exact", [False, True])
def test_500_echoes_do_not_crowd_the_top(ledger, routine, echo, exact):
    ledger.write_many([*routine, FACT, *OTHERS, *map(echo, range(500))])
    found = [
        hit.passage
        for hit in ledger.recall("where does the job queue live?", k=8, exact=exact).hits
    ]
    assert "postgres" in found[0].lower()
    assert set(OTHERS) <= set(found)


@pytest.mark.parametrize("exact", [False, True])
def test_thousands_of_variants_leave_room_for_the_rest(ledger, exact):
    ledger.write_many([*OTHERS, *(f"{FACT} (note {n % 50})" for n in range(9000))])
    hits = ledger.recall("where does the job queue live?", k=8, exact=exact).hits
    assert hits[0].passage.startswith(FACT) and len(hits) == 8
    assert set(OTHERS) <= {hit.passage for hit in hits}


def test_every_named_step_comes_first_among_its_variants(ledger):
    ledger.write_many({"text": f"{FACT} (note {n})", "step": n} for n in range(900))
    hits = ledger.recall("what did we say of the job queue in steps 20 to 25?").hits
    assert {hit.entry.step for hit in hits[:6]} == set(range(20, 26))


def test_copies_are_never_hidden(ledger):
    ledger.write_many([FACT] * 200)
    assert len(ledger.recall("job queue", k=5).hits) == 5
    assert len(ledger.recall("job queue", k=200).hits) == 200


@pytest.mark.parametrize(
    "facts",
    [
        [f"Service {name} uses port {80 + n}" for n, name in enumerate("ABCDEFGH")],
        [f"Service {n} uses port {80 + n}" for n in range(8)],
        [f"Service {name} uses port 80" for name in "ABCDEFGH"],
        [
            f"The {name} service uses port {80 + n}"
            for n, name in enumerate("auth mail map ad".split())
        ],
    ],
)
def test_facts_that_look_alike_are_all_returned(ledger, routine, facts):
    ledger.write_many([*routine, *facts])
    hits = ledger.recall("which ports do the services use?", k=len(facts)).hits
    assert {(hit.passage, hit.notes) for hit in hits} == {(fact, ()) for fact in facts}


@pytest.mark.parametrize(
    ("one", "other"), [("यह कार मेरी है", "यह वार मेरी है"), ("请把 丁 放在桌上", "请把 両 放在桌上")]
)
def test_letters_that_differ_in_one_bit_make_no_copy(ledger, one, other):
    ledger.write_many([one, other, one])
    lost = {hit.passage: hit.reasons["repeat"] for hit in ledger.recall(one, k=3).hits}
    assert lost[one] < lost[other]


def test_a_long_list_of_hits_keeps_its_variants(ledger):
    ledger.write_many([*(f"{FACT} (note {n})" for n in range(300)), *(["Lunch is at noon"] * 5)])
    assert all(FACT in hit.passage for hit in ledger.recall("job queue", k=200).hits[128:])
