"""The server on loopback, in front of a scripted upstream."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest

from rankledger.integrations.server.app import create_app, create_server
from rankledger.integrations.server.conversations import Conversations
from rankledger.integrations.server.upstream import Upstream

WINDOW = 1200


class Model(ThreadingHTTPServer):
    """Takes its answers from `script`, and then from `reply(messages)`.

    An answer is a text, a message, a list of them (one a choice), or a function of the handler.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.headers = [], [], []
        self.reply = lambda messages: "Noted."

    @property
    def prompt(self):
        return text_of(self.requests[-1]["messages"])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.json(200, {"object": "list", "data": [{"id": "scripted", "path": self.path}]})

    def do_POST(self):
        model = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append(self.body)
        model.headers.append(self.headers)
        answer = model.script.pop(0) if model.script else model.reply(self.body["messages"])
        answer(self) if callable(answer) else self.answer(answer)

    def answer(self, answer):
        choices = answer if isinstance(answer, list) else [answer]
        messages = [assistant(c) if isinstance(c, str) else c for c in choices]
        if not self.body.get("stream"):
            whole = [
                {"index": index, "message": message, "finish_reason": _reason(message)}
                for index, message in enumerate(messages)
            ]
            return self.json(200, {"id": "reply", "object": "chat.completion", "choices": whole})
        self.start(200, "text/event-stream")
        for index, message in enumerate(messages):
            for delta in _deltas(message):
                self.delta(delta, index=index)
            self.delta({}, _reason(message), index)
        if self.body["stream_options"]["include_usage"]:
            self.event({"choices": [], "usage": {"completion_tokens": 7, "total_tokens": 7}})
        return self.wfile.write(b"data: [DONE]\n\n")

    def delta(self, delta, reason=None, index=0):
        self.event({"choices": [{"index": index, "delta": delta, "finish_reason": reason}]})

    def event(self, chunk):
        chunk = {"id": "reply", "object": "chat.completion.chunk", **chunk}
        self.wfile.write(f"data: {json.dumps(chunk, ensure_ascii=False)}\r\n\r\n".encode())

    def json(self, status, body, **headers):
        self.start(status, "application/json", **headers)
        self.wfile.write(json.dumps(body).encode())

    def start(self, status, content_type, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


def _reason(message):
    return "tool_calls" if message.get("tool_calls") else "stop"


def _deltas(message):
    yield {"role": "assistant"}
    yield from ({"content": piece} for piece in _pieces(message["content"] or ""))
    for index, call in enumerate(message.get("tool_calls", ())):
        opening = {"name": call["function"]["name"], "arguments": ""}
        yield {"tool_calls": [{**call, "index": index, "function": opening}]}
        for piece in _pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text):
    size = max(3, len(text) // 40)
    return [text[start : start + size] for start in range(0, len(text), size)]


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(ledger, model):
    with serving(ledger, model.url) as connected:
        yield connected


@contextmanager
def serving(ledger, upstream, *, token=None, upstream_key=None, window=WINDOW, **options):
    """Yields an OpenAI client of a new server."""
    conversations = Conversations(ledger, window=window, **options)
    server = create_server(create_app(conversations, Upstream(upstream, upstream_key), token))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with connect(url, token or "sk-client") as connected:
                yield connected
        finally:
            server.should_exit = True
            thread.join()


def connect(url, key="unused"):
    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=url, api_key=key, max_retries=0, timeout=120, http_client=http)


def ask(client, messages, *, stream=False, **options):
    """The reply, as a client adds it to its history."""
    options = {"model": "default_model", "messages": messages, **options}
    if not stream:
        return client.chat.completions.create(**options).choices[0].message.to_dict()
    with client.chat.completions.stream(**options) as events:
        return events.until_done().current_completion_snapshot.choices[0].message.to_dict()


def say(client, history, text, **options):
    history.append(user(text))
    history.append(ask(client, history, **options))
    return history[-1]["content"]


def user(text):
    return {"role": "user", "content": text}


def assistant(text, *calls):
    return {"role": "assistant", "content": text, **({"tool_calls": list(calls)} if calls else {})}


def call(id, name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"id": id, "type": "function", "function": function}


def small_talk(steps):
    """Enough of it pushes what came before out of the window."""
    messages = []
    for page in range(steps):
        messages += [user(f"Proofread page {page} of the brochure."), assistant("No typos there.")]
    return messages


def text_of(messages):
    return "\n".join(str(message.get("content") or "") for message in messages)
