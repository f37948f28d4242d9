from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

pytest.importorskip("mlx_lm")

from rankledger.models import MLXModel

pytestmark = pytest.mark.parametrize("architecture", ["qwen3_5", "deepseek_v41", "llama"])

SAME = 1e-4
SYSTEM = {"role": "system", "content": "Migrate the job system."}


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


@pytest.fixture
def load(tiny, architecture):
    return lambda **options: MLXModel(tiny(architecture), max_tokens=4, **options)


def output(reply):
    return reply.reasoning, reply.text


def length_of(model, messages):
    """A little less than the tokens that `messages` take at the start of a prompt."""
    return model.count_tokens([*messages, user("")]) - 26


@pytest.fixture
def answer(monkeypatch):
    """Generates a reply, and also returns its first logits: they show a wrong cache at once."""
    seen = []

    def greedy(logprobs):
        seen.append(np.array(logprobs))
        return logprobs.argmax(-1)

    def generate(model, prompt, **options):
        seen.clear()
        return model.generate(prompt, **options), seen[0]

    monkeypatch.setattr("rankledger.models.mlx_model.make_sampler", lambda *_, **__: greedy)
    return generate


@pytest.fixture
def check_reuse(load, answer):
    """Takes (history, rest of the prompt) for each step, and compares with a fresh cache."""

    def check(steps, **options):
        reusing, fresh = load(**options), load(**options, cached_conversations=0)
        repeated = 0
        for history, rest in steps:
            reply, logits = answer(reusing, history + rest, stable=len(history))
            expected, expected_logits = answer(fresh, history + rest)
            assert output(reply) == output(expected)
            assert np.abs(logits - expected_logits).max() < SAME
            assert expected.cached_tokens == 0
            assert reply.cached_tokens >= repeated
            repeated = length_of(reusing, history)

    return check


@pytest.mark.parametrize("thinking", [True, False])
def test_the_prefix_is_reused_and_the_output_is_the_same(check_reuse, thinking):
    turns = [message for i in range(4) for message in (user(f"step {i}"), assistant("done"))]
    # As in the harness, what was recalled does not stay in the history.
    steps = [([SYSTEM, *turns[: 2 * i]], [user(f"RECALL\nstep {i}")]) for i in range(4)]
    check_reuse(steps, thinking=thinking)


def test_a_cache_of_another_prefix_would_show(load, answer):
    model = load()
    tail = [user("one"), assistant("done"), user("go on")]
    other = {"role": "system", "content": SYSTEM["content"].upper()}
    _, logits = answer(model, [SYSTEM, *tail])
    _, other_logits = answer(model, [other, *tail])
    assert np.abs(logits - other_logits).max() > 10 * SAME


def tool_loop(rounds):
    call = {"id": "c", "function": {"name": "ls", "arguments": '{"n": 1}'}}
    result = {"role": "tool", "tool_call_id": "c", "content": "ok"}
    return [SYSTEM, user("go"), *[{"role": "assistant", "tool_calls": [call]}, result] * rounds]


@pytest.mark.parametrize("rest", [[], [user("RECALL")]], ids=["plain", "with recall"])
def test_a_tool_loop_keeps_its_prefix(check_reuse, rest):
    check_reuse([(tool_loop(rounds), rest) for rounds in (1, 2)])


def test_the_system_message_outlives_a_cut_of_the_window(load):
    model = load()
    model.generate([SYSTEM, user("one"), assistant("1"), user("two")])
    model.generate([SYSTEM, user("one"), assistant("1"), user("two"), assistant("2"), user("3")])
    cut = [SYSTEM, user("two"), assistant("2"), user("four")]
    reply = model.generate(cut)
    assert reply.cached_tokens >= len(SYSTEM["content"])
    assert output(reply) == output(load().generate(cut))


def test_a_sub_agent_does_not_push_out_its_manager(load):
    model = load()
    manager = [SYSTEM, user("delegate this"), assistant("asking"), user("wait")]
    model.generate(manager)
    for step in range(3):
        model.generate([{"role": "system", "content": "Help."}, user(f"part {step}")])
    assert model.generate(manager).cached_tokens >= length_of(model, manager[:-1])


def test_an_interrupted_reply_leaves_a_sound_cache(load):
    def interrupt(text):
        raise KeyboardInterrupt

    model = load(thinking=False)
    prompt = [SYSTEM, user("one"), assistant("1"), user("two")]
    with pytest.raises(KeyboardInterrupt):
        model.generate(prompt, on_text=interrupt)
    assert output(model.generate(prompt)) == output(load(thinking=False).generate(prompt))


def test_each_step_may_run_on_a_new_thread(load):
    with ThreadPoolExecutor(1) as loader:
        model = loader.submit(load, temperature=0.8, seed=1).result()
    prompt = [SYSTEM, user("one"), assistant("1"), user("two")]
    replies = []
    for _ in range(2):
        with ThreadPoolExecutor(2) as workers:
            replies += workers.map(model.generate, [prompt, prompt])
    replies.append(model.generate(prompt))
    assert len({output(reply) for reply in replies}) == 1
    assert replies[-1].cached_tokens > 0


def test_a_batch_gives_the_replies_of_single_calls(load):
    model = load()
    prompts = [[SYSTEM, user(text)] for text in ("one", "a much longer one", "three")]
    batch, singles = model.generate_batch(prompts), [model.generate(p) for p in prompts]
    for batched, single in zip(batch, singles, strict=True):
        assert output(batched) == output(single)
        assert batched.prompt_tokens == single.prompt_tokens
        assert batched.finish_reason == single.finish_reason
