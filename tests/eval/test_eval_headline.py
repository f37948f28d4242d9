import re

import pytest
from eval_parts import by_policy

from rankledger.eval import evaluate
from rankledger.eval.tasks.headline import generate_headlines
from rankledger.models import Reply


class Credulous:
    """Answers with the stale claim whatever it is shown."""

    name = "credulous"

    def __init__(self):
        self.prompts = []

    def generate(self, messages, **_):
        self.prompts.append("\n".join(message["content"] for message in messages))
        return Reply("the headline", prompt_tokens=9, generated_tokens=1)


@pytest.mark.parametrize("long", [False, True])
def test_the_claim_is_repeated_and_the_correction_is_said_once(long):
    trails = generate_headlines(0, long=long, agents=False)
    assert len(trails) == 12
    for trail in trails:
        (question,) = trail.questions

        def holding(value, steps=trail.steps):
            return tuple(s.number for s in steps if re.search(rf" {value} ", s.text))

        assert holding(question.rivals[0]) == question.stale
        assert holding(question.answers[0]) == question.evidence
        assert min(question.stale) < question.evidence[0] < max(question.stale)


def test_the_short_trail_fits_the_window_and_the_long_one_does_not(tmp_path, minilm):
    options = {"policies": ["off", "oracle"], "questions": 1, "embedder": minilm}
    ladders = evaluate(["headline"], out=tmp_path, **options)
    shown = {d["task"]: [row["evidence_recall"] for row in d["policies"]] for d in ladders}
    assert shown == {
        "headline-short": [1, 1],
        "headline-short-agents": [1, 1],
        "headline-long": [0, 1],
        "headline-long-agents": [0, 1],
    }


def test_sub_agents_read_one_half_each_and_their_tokens_count(tmp_path, minilm):
    model = Credulous()
    options = {"policies": ["off"], "questions": 1, "embedder": minilm, "models": [model]}
    (ladder,) = evaluate(["headline-short-agents"], out=tmp_path, **options)
    assert by_policy(ladder)["off"]["total_tokens"] == 30
    correction = re.compile("Erratum|replication|authors now put")
    assert [bool(correction.search(prompt)) for prompt in model.prompts] == [False, True, False]
    assert "reader-1 reports: the headline\nreader-2 reports: the headline" in model.prompts[-1]
