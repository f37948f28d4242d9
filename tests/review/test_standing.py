"""Decisions, corrections and retractions."""

import itertools
from pathlib import Path

import pytest

CHATTER = [
    opening.format(topic)
    for opening, topic in itertools.product(
        [
            "We discussed {} at the standup",
            "Someone asked about {} again",
            "Maybe we should look at {} next week",
            "There is a long thread on {}",
            "Lunch conversation drifted to {}",
            "Still thinking about {}",
        ],
        [
            "the database for the job queue",
            "which database the job queue should use",
            "MySQL as the job queue database",
            "job queue database options",
            "using Redis as the database of the job queue",
        ],
    )
]
CLAIMS = [
    f"{who} {claim}"
    for who, claim in itertools.product(
        [
            "The Okafor study shows that",
            "A widely cited result is that",
            "A press release says that",
            "According to a recent survey,",
            "Textbooks now state that",
            "A keynote repeated that",
        ],
        [
            "the zeolite coating raises battery life by 40%.",
            "battery life grows by 40% with the zeolite coating.",
            "zeolite coating gives batteries a far longer life.",
            "coating cells in zeolite is a breakthrough for battery life.",
        ],
    )
]
ASSESS = "how much does the zeolite coating improve battery life?"


def ids(hits):
    return [hit.entry.id for hit in hits]


@pytest.mark.parametrize(
    "decision",
    [
        {"text": "Use Postgres for the job queue", "kind": "decision"},
        {"text": "The job queue goes into Postgres, because we run it already", "kind": "decision"},
        {"text": "We decided on Postgres as the database of the job queue"},
    ],
)
@pytest.mark.parametrize("place", [0, 15, 30])
def test_a_decision_outranks_chatter_about_it(ledger, routine, decision, place):
    written = ledger.write_many([*routine, *CHATTER[:place], decision, *CHATTER[place:]])
    hits = ledger.recall("which database does the job queue use?", k=3).hits
    assert hits[0].entry.id == written[len(routine) + place]


@pytest.mark.parametrize(
    ("fact", "subgoal"),
    [
        (
            "The job queue stalled for 20 minutes when the disk filled up",
            "why did the job queue stall?",
        ),
        ("The mail queue runs on RabbitMQ", "what does the mail queue run on?"),
        ("Dana suggested Kafka for the job queue", "what was suggested for the job queue?"),
        ("The job queue moved to Redis last night", "where is the job queue?"),
    ],
)
def test_a_decision_does_not_outrank_the_answer_to_something_else(ledger, routine, fact, subgoal):
    ledger.write("Use Postgres for the job queue", kind="decision")
    ledger.write_many([*routine, fact])
    assert ledger.recall(subgoal).hits[0].passage == fact


def test_the_later_of_two_decisions_goes_first(ledger, routine):
    ledger.write("Use SQLite for the job queue", kind="decision")
    ledger.write_many([*routine, *CHATTER])
    ledger.write("Use Postgres for the job queue", kind="decision")
    ledger.write("Use Redis for the session cache", kind="decision")
    first = ledger.recall("which database does the job queue use?").hits[0]
    assert first.passage == "Use Postgres for the job queue"


@pytest.mark.parametrize(
    "correction",
    [
        "Correction: the zeolite coating raises battery life by only 4%.",
        "Erratum: the zeolite cells were tested on a miscalibrated cycler.",
        "Two labs failed to replicate the zeolite result.",
        "The 40% gain in battery life was wrong.",
        "Minutes. The budget was approved and the new cycler arrives in May. The safety course is "
        "booked for all staff, and the parking permits are ready at the front desk. Hiring for two "
        "technicians goes on. A footnote in the journal says the zeolite coating result was "
        "overstated, and battery life gains 4%. The summer party is on the roof this year.",
    ],
)
@pytest.mark.parametrize("claims", [CLAIMS, [CLAIMS[0]] * 300], ids=["reworded", "copied"])
def test_a_correction_comes_along_however_often_the_claim_was_made(
    ledger, routine, correction, claims
):
    ledger.write_many([*claims[:-5], *routine[:30]])
    fix = ledger.write(correction).id
    ledger.write_many([*routine[30:], *claims[-5:]])
    hits = ledger.recall(ASSESS, k=3).hits
    assert fix in ids(hits[:2])
    assert any(fix == id for hit in hits for _, id in hit.notes)


@pytest.mark.parametrize(
    ("finding", "place"),
    [("battery life gains 4%", 0), ("battery life is being measured again", 1)],
)
def test_a_buried_correction_goes_first_if_it_gives_another_figure(ledger, routine, finding, place):
    ledger.write_many([*[CLAIMS[0]] * 20, *routine])
    fix = ledger.write(
        "Minutes. The budget passed. The new cycler arrives in May. "
        f"The zeolite coating result was overstated, and {finding}. Lunch is at noon."
    ).id
    assert ids(ledger.recall(ASSESS, k=3).hits).index(fix) == place


def test_a_correction_is_found_by_a_name_that_only_the_claim_has(ledger, routine):
    ledger.write_many([*[CLAIMS[0]] * 20, *routine])
    fix = ledger.write("Erratum: the Okafor figure came from a miscalibrated cycler.").id
    assert fix in ids(ledger.recall(ASSESS, k=2).hits)


def test_a_decision_outranks_plain_mentions_when_it_is_asked_for(ledger):
    decision = ledger.write("Use Postgres for the job queue", kind="decision")
    ledger.write_many(f"The job queue database was item {n} of the meeting" for n in range(40))
    assert ledger.recall("which job queue database did we choose?").hits[0].entry == decision


def test_a_correction_of_something_else_stays_out(ledger, routine):
    ledger.write_many([*CLAIMS, *routine])
    fix = ledger.write("Correction: the bridge opened in 1932, not 1923.").id
    assert fix not in ids(ledger.recall(ASSESS, k=3).hits)


def test_a_retracted_claim_is_a_notice_when_it_is_asked_about(ledger, routine):
    claim = ledger.write(CLAIMS[0], kind="finding")
    ledger.write_many(routine)
    ledger.retract(claim.id, "the cycler was miscalibrated")
    for subgoal in (ASSESS, "zeolite", "is there a way to make batteries last longer?"):
        recall = ledger.recall(subgoal)
        assert [notice.entry.id for notice in recall.notices] == [claim.id]
        assert claim.id not in ids(recall.hits)
        assert "the cycler was miscalibrated" in recall.text
        assert recall.relevance >= 0.5
    assert ledger.recall("who fixed the flaky login test?").notices == []


def test_a_notice_needs_no_other_entry(ledger):
    ledger.retract(ledger.write(CLAIMS[0]).id, "withdrawn")
    recall = ledger.recall(ASSESS)
    assert (recall.hits, len(recall.notices)) == ([], 1)
    assert ledger.recall("book a table for lunch").notices == []


def test_a_notice_is_not_shown_for_a_look_alike(ledger):
    ledger.retract(ledger.write("Service A uses port 80").id, "misread")
    ledger.write("Service B uses port 81")
    assert ledger.recall("which port does Service B use?").notices == []
    assert len(ledger.recall("which port does Service A use?").notices) == 1


def test_a_whole_source_is_retracted_at_once(ledger):
    paper = ledger.write_many({"text": text, "source": "okafor-2024"} for text in CLAIMS)
    echo = ledger.write(CLAIMS[1], source="blog")
    assert ledger.retract_source("okafor-2024", "the paper was withdrawn") == paper
    recall = ledger.recall(ASSESS)
    assert ids(recall.hits) == [echo.id]
    assert [notice.reason for notice in recall.notices] == ["the paper was withdrawn"] * 3


def test_a_hit_that_repeats_a_retracted_claim_says_so(ledger):
    claim, _ = ledger.write_many([CLAIMS[1], CLAIMS[1]])
    ledger.retract(claim, "withdrawn")
    assert ledger.recall(ASSESS).hits[0].notes == (("repeats retracted", claim),)


def test_a_request_that_runs_on_corrects_nothing(ledger):
    ledger.write("I have reached 65% test coverage on the billing module with my first test suite.")
    ledger.write(
        "I'm writing tests for the billing module and I'm not sure if I'm doing it correctly, can "
        "you review my tests and tell me where I went wrong, and I have 65% test coverage on the "
        "module but I don't know if that is enough or whether I made a mistake in the setup, and "
        "I'd also like to hear how you would organise the fixtures, the mocks and the folders, "
        "since the team will add many more tests to the billing module over the coming months"
    )
    hits = ledger.recall("what is my test coverage on the billing module?").hits
    assert [hit.notes for hit in hits] == [(), ()]


def test_a_refuted_guess_does_not_taint_the_findings_that_follow(ledger):
    ledger.import_file(Path(__file__).parents[2] / "examples/checkout-incident.json")

    def corrected(question):
        hits = ledger.recall(question, k=3).hits
        return [hit.entry.text for hit in hits if "likely corrected by" in dict(hit.notes)]

    (guess,) = corrected("was it a double click?")
    assert "My first guess is a double click" in guess
    assert corrected("why were customers charged twice?") == corrected("what was refunded?") == []
