import hashlib
import json
from collections import Counter

import pytest

from rankledger.eval.tasks.eviction import generate_eviction


def digest(half):
    runs = [generate_eviction(seed, half) for seed in range(3)]
    content = [
        [run.goal, run.records(), [(q.text, q.answers, q.evidence, q.stale) for q in run.questions]]
        for run in runs
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def test_the_generator_is_frozen():
    # Published figures rest on these runs. A changed generator is a new task with a new name.
    assert digest("tuning") == "177b2429e581b72e"
    assert digest("reporting") == "cdd3bd4e96209813"


def test_the_halves_share_no_step_and_no_question():
    def texts(half):
        runs = [generate_eviction(seed, half) for seed in range(5)]
        return {item.text for run in runs for item in run.steps + run.questions}

    assert not texts("tuning") & texts("reporting")


@pytest.mark.parametrize("half", ["tuning", "reporting"])
@pytest.mark.parametrize("seed", range(3))
def test_the_labels_match_the_steps(seed, half):
    run = generate_eviction(seed, half)
    steps = {step.number: step for step in run.steps}
    assert list(steps) == list(range(1, 500))
    assert Counter(question.category for question in run.questions) == {
        "decision": 5,
        "keyed revision": 3,
        "unkeyed revision": 3,
        "unmarked decision": 3,
        "finished work": 4,
        "goal": 2,
        "no memory": 4,
    }
    for question in run.questions:
        (answer,) = question.answers
        if question.category == "no memory":
            assert answer in question.text or answer in run.goal
            continue
        (evidence,) = question.evidence
        assert answer in steps[evidence].text
        assert answer not in question.text
        assert 94 <= min(question.evidence + question.stale) <= 154
        for stale in question.stale:
            assert stale < evidence
            assert answer not in steps[stale].text
            assert steps[stale].key == steps[evidence].key
            assert bool(steps[stale].key) == (question.category == "keyed revision")
