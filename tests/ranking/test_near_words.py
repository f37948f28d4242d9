"""Single words are compared by the shipped table, beside the vectors of whole texts."""

import pytest

from rankledger import Ledger


def reasons(ledger, subgoal, name):
    return {hit.entry.id: hit.reasons[name] for hit in ledger.recall(subgoal, k=20).hits}


@pytest.mark.parametrize("reopened", [False, True])
def test_one_near_word_counts_among_many_others(tmp_path, reopened):
    chores = "Watered the ferns, paid the gas bill, ironed shirts and {} before the late train"
    with Ledger(tmp_path / "ledger", embedder="static-minilm") as ledger:
        apt = ledger.write(chores.format("fed the puppy")).id
        ledger.write(chores.format("read the manual"))
        ledger.write_many(f"Build {number} passed" for number in range(600))
        hits = ledger.recall("dog", k=1).hits
    if reopened:
        with Ledger(tmp_path / "ledger", embedder="static-minilm") as ledger:
            hits = ledger.recall("dog", k=1).hits
    assert hits[0].entry.id == apt and hits[0].reasons["near words"] > 2
    assert sum(hits[0].reasons.values()) == pytest.approx(hits[0].score, abs=1e-4)


def test_words_of_another_script_are_not_matched_by_their_letters(ledger):
    ledger.write("Сервер слушает порт 6543", step=1)
    ledger.write("Трое просят пресс вернуть", step=2)
    hits = ledger.recall("какой порт слушает сервер").hits
    assert hits[0].entry.step == 1 and {hit.reasons["near words"] for hit in hits} == {0}


def test_a_word_that_every_match_has_weighs_less(ledger):
    ledger.write_many(f"Caroline fixed bug {number}" for number in range(60))
    common, rare = ledger.write_many(["Caroline is here", "The dog is here"])
    ledger.write_many(["Caroline walked a dog"])
    gains = {
        hit.entry.id: hit.reasons["near words"] for hit in ledger.recall("Caroline dog", k=70).hits
    }
    assert gains[rare] > 3 * gains[common] > 0


def test_near_words_side_by_side_count_as_a_phrase(ledger):
    together, apart = ledger.write_many(
        ["I bought a red automobile and a lamp", "I bought a red lamp and an automobile"]
    )
    gains = reasons(ledger, "red car", "near phrase")
    assert gains[together] > 0 == gains[apart]


def test_a_turn_gains_by_near_words_before_it_in_its_own_run(ledger):
    reply = "I take her to the beach on Sundays!"
    ledger.write("I have a puppy now!", run="monday")
    unrelated = ledger.write(reply + " ", run="tuesday").id
    related = ledger.write(reply, run="monday").id
    gains = reasons(ledger, "does my dog like the beach?", "near coverage")
    assert gains[related] > 1.5 * gains[unrelated] > 0


def test_a_retracted_turn_lends_no_words(ledger):
    first, reply = ledger.write_many(["I have a puppy now!", "I take her to the beach!"])
    before = reasons(ledger, "does my dog like the beach?", "near coverage")[reply]
    ledger.retract(first, "it was a cat")
    assert reasons(ledger, "does my dog like the beach?", "near coverage")[reply] < before / 1.3


def test_minilm_compares_the_words_of_what_it_embeds_but_not_of_given_vectors(tmp_path, minilm):
    vector, filler = minilm.embed(["Fed the puppy", "Build passed"])
    with Ledger(tmp_path / "ledger", embedder=minilm) as ledger:
        ledger.write_many({"text": f"Build {n} passed", "vector": filler} for n in range(600))
        embedded = ledger.write("Fed the puppy").id
        given = ledger.write("Walked the puppy", vector=vector).id
        fresh = ledger.recall("dog", k=2).hits
    with Ledger(tmp_path / "ledger", embedder=minilm) as ledger:
        reopened = ledger.recall("dog", k=2).hits
    assert [hit.reasons for hit in reopened] == [hit.reasons for hit in fresh]
    found = {hit.entry.id: hit.reasons for hit in fresh}
    assert found[embedded]["near words"] > 1 and found[given]["near words"] == 0
    assert found[given]["semantic"] > found[embedded]["semantic"]  # It stands in.


def test_the_pieces_of_one_long_name_are_no_phrase(ledger):
    entry = ledger.write("I fitted a Kumaraswamy to it").id
    (hit,) = ledger.recall("Kumaraswamy").hits
    assert hit.entry.id == entry and hit.reasons["near words"] > 0 == hit.reasons["near phrase"]
