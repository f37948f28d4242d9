"""The features that tell a conversation's turns apart."""

import pytest

from rankledger import Ledger

FIRST = "I adopted a greyhound from the shelter in Leeds, and my flat suits her."
AGAIN = "My flat suits her, the greyhound I adopted from the Leeds shelter."
ASKED = "where did I adopt my greyhound?"


def reason(ledger, subgoal, name):
    return {hit.entry.id: hit.reasons[name] for hit in ledger.recall(subgoal, k=20).hits}


def test_a_turn_that_repeats_its_conversation_has_no_new_terms(ledger):
    first, again = (ledger.write(text, run="monday").id for text in (FIRST, AGAIN))
    elsewhere = ledger.write(AGAIN + " ", run="tuesday").id
    gains = reason(ledger, ASKED, "new terms")
    assert gains[first] == gains[elsewhere] > 0 > gains[again]


def test_terms_are_new_whatever_other_runs_said_meanwhile(ledger):
    ledger.write("Hello, can you help me?", run="monday")
    other = ledger.write(FIRST, run="tuesday").id
    own = ledger.write(AGAIN, run="monday").id
    gains = reason(ledger, ASKED, "new terms")
    assert gains[own] == gains[other]


def test_terms_stay_known_across_segments(ledger):
    ledger.write(FIRST, run="monday")
    ledger.write("".join(f"{number} {'x' * 780}\n" for number in range(17_000)), run="logs")
    again = ledger.write(AGAIN, run="monday").id
    assert reason(ledger, ASKED, "new terms")[again] < 0


@pytest.mark.parametrize("purged_first", [False, True])
def test_a_purged_turn_has_told_nothing(tmp_path, purged_first):
    with Ledger(tmp_path / "ledger", embedder="static-minilm") as ledger:
        first = ledger.write(FIRST).id
        before = reason(ledger, ASKED, "new terms")[first]
        if purged_first:
            ledger.purge(first)
        again = ledger.write(AGAIN).id
        if not purged_first:
            ledger.purge(first)
        assert reason(ledger, ASKED, "new terms") == {again: before}


@pytest.mark.parametrize(
    ("text", "is_aside"),
    [
        ("Can you sort my list? By the way I moved to Leeds.", True),
        ("I moved to Leeds, by the way.", True),
        ("btw I moved to Leeds", True),
        ("For the record, I moved to Leeds.", True),
        ("I judge Leeds by the way it looks.", False),
        ("I waited for the record shop in Leeds to open.", False),
    ],
)
def test_an_aside_is_favoured(ledger, text, is_aside):
    entry = ledger.write(text).id
    assert (reason(ledger, "did I move to Leeds?", "aside")[entry] > 0) == is_aside


def test_a_turn_gains_by_being_like_the_best_hits(ledger):
    ledger.write_many(
        [
            "I own a guitar, my favourite instrument.",
            "My other instrument is a piano that I play daily.",
            "I bought a violin, a new instrument for me.",
        ]
    )
    drums = ledger.write("I am selling my old drum set.").id
    taxes = ledger.write("I am filing my old tax forms.").id
    gains = reason(ledger, "how many instruments do I own?", "second hop")
    assert gains[drums] > gains[taxes] + 0.2


def test_a_long_reply_is_a_turn_though_it_addresses_nobody(ledger):
    text = "Greyhounds sleep for most of the day and need two short walks. " * 5
    reply = ledger.write(text, source="assistant", run="chat").id
    page = ledger.write(text + ".", source="wiki", run="reading").id
    gains = reason(ledger, "how much do greyhounds sleep?", "new terms")
    assert gains[reply] > gains[page] == 0


@pytest.mark.parametrize(
    ("subgoal", "favoured"),
    [
        ("Where did I adopt my greyhound?", "from a shelter in Leeds"),
        ("how much did I pay for my greyhound?", "for 80 pounds"),
        ("why did I adopt my greyhound?", None),
        ("I forget the vet who saw my greyhound", None),
    ],
)
def test_a_question_for_a_name_or_a_number_favours_a_turn_with_one(ledger, subgoal, favoured):
    endings = ["from a shelter in Leeds", "for 80 pounds", "at last"]
    ids = ledger.write_many(f"I adopted my greyhound {ending}!" for ending in endings)
    gains = reason(ledger, subgoal, "asked value")
    assert [gains[id] > 0 for id in ids] == [ending == favoured for ending in endings]
