"""How the server learns what the model takes, and keeps to it."""

import json
import logging

import openai
import pytest
from scripted_upstream import assistant, call, refusal, result, system, text_of, tools, user
from serving import ask, say, serving, texts

ORDERS = "Read the neighbouring functions first, then describe the smallest sufficient change. "


def words(messages):
    return sum(len(str(message.get("content") or "").split()) + 4 for message in messages)


def diary(day):
    return f"Entry {day}. " + "the ferry left the pier and came home with the morning post " * 10


def keep_diary(client, model, days, **options):
    """Returns the size of each prompt."""
    history = []
    for day in range(days):
        say(client, history, diary(day), **options)
    return [words(request["messages"]) for request in model.requests]


def as_llama(model, context):
    model.routes["/props"] = {"default_generation_settings": {"n_ctx": context}}
    model.routes["/tokenize"] = lambda http: http.json(
        200, {"tokens": http.body["content"].split()}
    )


@pytest.mark.parametrize(
    "routes",
    [
        {"/v1/models": {"data": [{"id": "default_model", "context_length": 1000}]}},
        {"/api/ps": {"models": [{"name": "default_model:latest", "context_length": 1000}]}},
        {"/props": {"default_generation_settings": {"n_ctx": 1000}}},
    ],
    ids=["ds4", "ollama", "llama.cpp"],
)
def test_the_window_comes_from_the_upstream(ledger, model, routes):
    model.routes |= routes
    with serving(ledger, model.url, window=None, marks=False) as client:
        assert 500 < max(keep_diary(client, model, 12)) < 1000


@pytest.mark.parametrize("status", [503, 401], ids=["still loading", "a wrong key"])
def test_an_upstream_that_told_nothing_at_first_is_asked_again(ledger, model, status):
    listing = model.routes["/v1/models"]
    model.routes["/v1/models"] = not_yet = refusal(status, "Not now")
    model.script = [not_yet]
    with serving(ledger, model.url, window=None, marks=False) as client:
        with pytest.raises(openai.APIStatusError, match="Not now"):
            ask(client, [user("Hello")])
        model.routes["/v1/models"] = listing
        as_llama(model, 1000)
        assert 500 < max(keep_diary(client, model, 12)) < 1000


def test_only_the_latest_models_limits_are_kept(ledger, model, monkeypatch):
    monkeypatch.setattr("rankledger.integrations.server.exchange._MOST_LIMITS", 2)
    asked = []
    model.routes["/v1/models"] = lambda http: (asked.append(1), http.json(404, {}))
    with serving(ledger, model.url, window=None, marks=False) as client:
        counts = [(ask(client, [user("Hi")], model=name), len(asked))[1] for name in "abacba"]
    assert counts == [1, 2, 2, 3, 3, 4]


def test_an_upstream_that_never_tells_is_asked_once(ledger, model):
    asked = []
    model.routes["/v1/models"] = lambda http: (asked.append(1), http.json(404, {}))
    with serving(ledger, model.url, window=None, marks=False) as client:
        keep_diary(client, model, 3)
    assert len(asked) == 1


def test_the_upstreams_tokenizer_does_the_counting(ledger, model):
    as_llama(model, 1000)
    history = [user("x9q7z " * 300), assistant("Noted."), user("y8w6v " * 300)]
    with serving(ledger, model.url, window=None, marks=False) as client:
        ask(client, history)
    assert model.requests[0]["messages"] == history


def test_a_clients_text_is_counted_under_its_own_key(ledger, model):
    as_llama(model, 1000)
    tokenize, counted = model.routes["/tokenize"], set()

    def noting(http):
        counted.add((http.headers["Authorization"], http.body["content"]))
        tokenize(http)

    model.routes["/tokenize"] = noting
    with serving(ledger, model.url, window=None, marks=False) as client:
        for key in ("sk-one", "sk-two"):
            ask(client.with_options(api_key=key), [user(f"Hello from {key[3:]}")])
    assert {pair for pair in counted if "Hello" in pair[1]} == {
        ("Bearer sk-one", "Hello from one"),
        ("Bearer sk-two", "Hello from two"),
    }


@pytest.mark.parametrize(
    ("window", "repeats"),
    [(None, 300), (None, 1500), (4300, 300)],
    ids=["default", "huge", "tight"],
)
def test_a_preamble_that_fits_is_served(ledger, model, window, repeats):
    with serving(ledger, model.url, window=window) as client:
        ask(client, [system(ORDERS * repeats), user("Hello")], tools=tools("read"))
    assert model.requests[0]["messages"] == [system(ORDERS * repeats), user("Hello")]


def test_a_preamble_that_leaves_no_room_is_named_with_the_numbers(ledger, model):
    as_llama(model, 2048)
    history = [system(ORDERS * 300), user("Hello")]
    with serving(ledger, model.url, window=None) as client:
        with pytest.raises(
            openai.BadRequestError, match=r"3310 tokens.* of 19\d\d.*--ctx-size 8192"
        ):
            ask(client, history)
        as_llama(model, 8192)
        assert ask(client, history)["content"] == "Noted."


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "wording",
    [
        "the request exceeds the available context size (700 tokens)",
        "context overflow",
        "n_keep: 801 >= n_ctx: 700",
    ],
)
def test_a_context_error_shrinks_the_window_and_the_client_never_sees_it(
    ledger, model, wording, stream
):
    def in_a_stream(http):
        http.start(200, "text/event-stream")
        http.event({"error": {"message": wording}})

    too_long = in_a_stream if stream else refusal(400, wording)
    model.reply = lambda messages: too_long if words(messages) > 700 else "Noted."
    with serving(ledger, model.url, window=4000) as client:
        sizes = keep_diary(client, model, 16, stream=stream)
    assert 1 <= sum(size > 700 for size in sizes) <= 2
    assert [text for text in texts(ledger) if text != "Noted."] == list(map(diary, range(16)))


def test_a_reply_limit_that_leaves_no_room_is_lowered(client, model):
    wording = "maximum context length is 2000 tokens, but you requested 9000 in the completion"
    model.reply = lambda _: (
        refusal(400, wording) if model.requests[-1]["max_tokens"] > 2000 else "Ok"
    )
    assert ask(client, [user("Hello")], max_tokens=9000)["content"] == "Ok"


def test_a_reply_limit_is_added_unless_the_upstream_refuses_it(client, model):
    unknown = refusal(400, "unknown field max_tokens")
    model.reply = lambda _: unknown if "max_tokens" in model.requests[-1] else "Ok"
    assert ask(client, [user("Hello")])["content"] == "Ok"
    assert model.requests[0]["max_tokens"] > 512


@pytest.mark.parametrize("limit", [800, 1100])
def test_silent_truncation_lowers_the_window_and_is_explained(ledger, model, caplog, limit):
    model.usage = lambda messages: {"prompt_tokens": min(words(messages), limit)}
    with serving(ledger, model.url, window=2600, marks=False) as client:
        sizes = keep_diary(client, model, 30)
    assert max(sizes[-12:]) <= limit < max(sizes)
    (warning,) = [r.getMessage() for r in caplog.records if r.levelno == logging.WARNING]
    assert "OLLAMA_CONTEXT_LENGTH" in warning


@pytest.mark.parametrize(
    "usage",
    [{"prompt_tokens": n} for n in (9_000_000, -4, "many", 0, 1.5, [])] + ["none", [1]],
    ids=str,
)
def test_absurd_usage_changes_nothing_and_does_not_alarm_the_client(client, model, usage):
    history = [user("Hello"), assistant("Hello."), user("The safe opens with 8812.")]
    model.usage = lambda _: usage
    answer = client.chat.completions.create(model="m", messages=history)
    assert 0 <= answer.usage.prompt_tokens < 400
    say(client, [*history, assistant("Noted.")], "Thanks")
    assert len(model.requests[-1]["messages"]) == 6


def test_usage_is_that_of_the_short_prompt(client, model):
    model.usage = lambda messages: {"prompt_tokens": words(messages)}
    history = [message for day in range(60) for message in (user(diary(day)), assistant("Noted."))]
    answer = client.chat.completions.create(model="m", messages=[*history, user("And then?")])
    assert answer.usage.prompt_tokens < words(history) / 5


def takes_turns(messages):
    roles = [m["role"] for m in messages if m["role"] != "tool" and not m.get("tool_calls")]
    roles = roles[roles[0] == "system" :]
    return roles == [("user", "assistant")[at % 2] for at in range(len(roles))]


def test_prompts_suit_a_strict_template_through_cuts(client, model):
    history = [user("Count every shelf.")]
    for shelf in range(20):
        model.script = [assistant(None, call(f"call_{shelf}", "count", shelf=shelf))]
        history += [
            ask(client, history, tools=tools("count")),
            result(f"call_{shelf}", diary(shelf)),
        ]
    assert all(takes_turns(request["messages"]) for request in model.requests)
    assert "Count every shelf." in model.prompt
    assert len(model.requests[-1]["messages"]) < len(history) / 2


def test_a_history_that_a_template_refuses_is_reshaped(ledger, model):
    model.reply = lambda sent: "Ok" if takes_turns(sent) else refusal(500, "roles must alternate")
    history = [{**user("Tea."), "name": "guest"}, {**user("Who wants tea?"), "name": "host"}]
    with serving(ledger, model.url, marks=False) as client:
        assert ask(client, history)["content"] == "Ok"
    assert model.requests[0]["messages"] == history
    assert "guest: Tea." in text_of(model.requests[1]["messages"])


def test_a_long_call_keeps_its_arguments_names(client, model):
    asked = assistant(None, call("a", "write", body="line = 1\n" * 2000, path="long.py"))
    ask(client, [user("Write it."), asked, result("a", "written")], tools=tools("write"))
    (shown,) = [
        c for message in model.requests[0]["messages"] for c in message.get("tool_calls", ())
    ]
    arguments = json.loads(shown["function"]["arguments"])
    assert (list(arguments), arguments["path"]) == (["body", "path"], "long.py")
