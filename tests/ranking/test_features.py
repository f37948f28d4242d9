import pytest

from rankledger.eval.tasks.eviction import generate_eviction


def steps(recall):
    return [hit.entry.step for hit in recall.hits]


@pytest.fixture
def run(ledger):
    ledger.write_many({"text": f"make test\n{n % 7} failed", "step": n} for n in range(200, 230))
    return ledger


@pytest.mark.parametrize(
    ("subgoal", "named"),
    [
        ("what failed at step 212?", {212}),
        ("Step #205", {205}),
        ("compare steps 203 and 220", {203, 220}),
        ("what happened between steps 210 and 213", {210, 211, 212, 213}),
        ("steps 201-203", {201, 202, 203}),
        ("at step 204, 3 tests failed", {204}),
        ("what did we run in turn 207?", {207}),
    ],
)
def test_named_steps_come_first(run, subgoal, named):
    assert set(steps(run.recall(subgoal))[: len(named)]) == named


@pytest.mark.parametrize("subgoal", ["turn 210 degrees", "the next step: 210 tests", "line 212"])
def test_other_numbers_name_no_step(run, subgoal):
    assert not any(hit.reasons["named step"] for hit in run.recall(subgoal).hits)


def test_an_answer_is_found_by_the_question_before_it(ledger):
    chat = ["Ana: I love your garden!", "Ben: Thanks, I worked on it all spring."] * 3
    chat[2:2] = ["Ana: What did you name your new puppy?", "Ben: Biscuit! My niece chose it."]
    ledger.write_many({"text": text, "step": step} for step, text in enumerate(chat))
    assert 3 in steps(ledger.recall("What is Ben's puppy called?", k=2))


def test_a_named_speaker_or_source_is_favoured(ledger):
    ledger.write("The launch should wait a week", source="Ana", step=1)
    ledger.write("The launch should go ahead", source="Ben", step=2)
    assert steps(ledger.recall("what does Ana say about the launch?"))[0] == 1
    assert steps(ledger.recall("what does Ben say about the launch?"))[0] == 2


def test_an_edit_outranks_a_view_when_a_change_is_asked_for(ledger):
    ledger.write("edit_file pay.py\ntimeout = 30", step=1)
    ledger.write("view_file pay.py\ntimeout = 30", step=2)
    assert steps(ledger.recall("where did we change the timeout in pay.py?"))[0] == 1


def test_the_fast_path_agrees_with_the_exact_one_on_real_embeddings(ledger):
    """Generated notes are the hard case: many score alike."""
    histories = [generate_eviction(seed, "tuning") for seed in range(4)]
    ledger.write_many(sorted({step.text for history in histories for step in history.steps}))
    assert len(ledger) > 1024
    agreed = [
        len({*ids(ledger, question.text, False)} & {*ids(ledger, question.text, True)})
        for history in histories
        for question in history.questions
    ]
    assert sum(agreed) >= 0.99 * 10 * len(agreed)


def ids(ledger, subgoal, exact):
    return [hit.entry.id for hit in ledger.recall(subgoal, k=10, exact=exact).hits]


def test_a_real_conversation_is_recalled_and_both_paths_agree(ledger, shared_data):
    from rankledger.eval.tasks.locomo import load_locomo

    history = load_locomo(shared_data / "locomo")[0]
    ledger.write_many(history.records())
    found = agreed = 0
    for question in history.questions:
        found += question.evidence_recall(steps(ledger.recall(question.text, k=10)))
        agreed += len({*ids(ledger, question.text, False)} & {*ids(ledger, question.text, True)})
    assert found >= 0.77 * len(history.questions)
    assert agreed >= 0.99 * 10 * len(history.questions)
