"""A server on loopback that sends prepared answers, for servers that cannot run here."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedServer(ThreadingHTTPServer):
    """Each answer is a (status, body) pair, a list of chunks to stream, or None for silence."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.requests = [], []
        self.base_url = f"http://127.0.0.1:{self.server_port}/v1"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "authorization": self.headers["Authorization"]})
        answer = self.server.answers.pop(0)
        if answer is None:
            self.server.closing.wait()
        elif isinstance(answer, list):
            events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in answer)
            self._send(200, "text/event-stream", events)
        else:
            self._send(answer[0], "application/json", json.dumps(answer[1]))

    def _send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def whole(**message):
    return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}


def stream(*deltas):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return [*chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}]}]
