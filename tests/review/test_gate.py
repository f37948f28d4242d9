import pytest

from rankledger import Ledger

FACT = "We keep the job queue in Postgres, because SQLite locked up with eight writers"
UNRELATED = ["What is the capital of France?", "write a haiku about rain", "17 times 23", "thanks"]


@pytest.fixture(params=[0, 10, 500], ids=lambda size: f"among {size}")
def filled(request, ledger, routine):
    ledger.write_many([FACT, *(routine * 8)[: request.param]])
    return ledger


@pytest.mark.parametrize("subgoal", ["which database holds the job queue?", "why not SQLite?"])
def test_the_gate_opens_on_what_memory_holds(filled, subgoal):
    assert filled.recall(subgoal).relevance >= 0.5


def test_the_gate_stays_shut_on_anything_else(filled):
    assert [subgoal for subgoal in UNRELATED if filled.recall(subgoal).relevance >= 0.5] == []


def test_an_empty_scope_is_not_relevant(ledger):
    assert ledger.recall("the job queue").relevance == 0


def test_a_model_that_finds_all_texts_alike_does_not_hold_it_open(tmp_path, routine):
    with Ledger(tmp_path / "e5.ledger", embedder="intfloat/e5-small-v2") as ledger:
        ledger.write_many([FACT, *(f"{text} ({n})" for n in range(4) for text in routine)])
        assert ledger.recall("which database holds the job queue?").relevance >= 0.5
        assert ledger.recall(UNRELATED[0]).relevance < 0.5
