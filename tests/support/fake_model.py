"""A loopback server that speaks OpenAI's chat completions, and behaves as a test tells it to.

    with serve(lambda call: chance(0.7 if "Mr." in call.prompt else 0.5, call)) as server:
        ...  # base_url: server.url
    assert len(server.requests) == 21  # with the preflight, which is `call.is_preflight`

A behaviour takes a `Call` and returns a text, `says(...)`, `chance(...)`, `failure(...)`, any
`Raw` response, `RESET` or `HANG`. It runs on the thread of its connection, so it may sleep.
"""

import json
import math
import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

RESET = object()
HANG = object()


@dataclass(frozen=True)
class Call:
    number: int
    """Counts from 0, in order of arrival."""
    method: str
    path: str
    headers: dict
    """With names in lower case."""
    body: dict | bytes
    """Bytes only for a form."""
    time: float

    @property
    def messages(self):
        return self.body.get("messages", []) if isinstance(self.body, dict) else []

    @property
    def prompt(self):
        """The last user message."""
        return next((m["content"] for m in reversed(self.messages) if m["role"] == "user"), "")

    @property
    def system(self):
        return next((m["content"] for m in self.messages if m["role"] == "system"), None)

    @property
    def is_preflight(self):
        return self.prompt == "Is water wet? Answer yes or no."


@dataclass(frozen=True)
class Raw:
    body: object
    """Bytes and text are sent as they are, anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Says:
    text: str | None
    top: dict | None = None
    """The chances of the first token's candidates. Sent only if the call asks for logprobs."""
    finish: str = "stop"
    model: str | None = None
    """Default: the name that the call asked for."""
    usage: tuple | None = (10, 2)
    message: dict = field(default_factory=dict)
    """Further fields of the message, such as `refusal`."""

    def to(self, call):
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": self.text, **self.message},
            "finish_reason": self.finish,
            "logprobs": None,
        }
        if self.top and call.body.get("logprobs"):
            top = [{"token": t, "logprob": math.log(p)} for t, p in self.top.items() if p > 0]
            best = max(top, key=lambda entry: (entry["token"] == self.text, entry["logprob"]))
            choice["logprobs"] = {"content": [{**best, "top_logprobs": top}]}
        body = {"model": self.model or call.body.get("model"), "choices": [choice]}
        if self.usage:
            body["usage"] = {"prompt_tokens": self.usage[0], "completion_tokens": self.usage[1]}
        return Raw(body)


says = Says


def chance(p, call=None, answers=("Yes", "No"), **fields):
    """The first answer with chance `p`: in the logprobs, and in the text if `call` samples."""
    sampled = call is not None and call.body.get("temperature") != 0
    draw = Random(f"{call.body.get('seed', call.number)}{call.prompt}").random() if sampled else 0.5
    return Says(answers[draw >= p], dict(zip(answers, (p, 1 - p), strict=True)), **fields)


def failure(status, message="It went wrong.", code=None, headers=None):
    return Raw({"error": {"message": message, "code": code}}, status, headers or {})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        is_form = self.headers.get("content-type", "").startswith("multipart/")
        call = self.server.record(self, content if is_form else json.loads(content or "{}"))
        try:
            outcome = self.server.behaviour(call)
        except Exception as error:
            self.server.errors.append(error)
            outcome = failure(401, f"The test's behaviour raised {error!r}")
        if outcome is HANG:
            self.server.closing.wait()
        if outcome is HANG or outcome is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            return
        outcome = Says(outcome) if isinstance(outcome, str) else outcome
        self._send(outcome.to(call) if isinstance(outcome, Says) else outcome)

    def do_GET(self):
        self.do_POST()

    def _send(self, raw):
        body = raw.body if isinstance(raw.body, str | bytes) else json.dumps(raw.body)
        body = body.encode() if isinstance(body, str) else body
        self.send_response(raw.status)
        usual = {"content-type": "application/json", "content-length": len(body)}
        for name, value in (usual | raw.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, behaviour, port, tls):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.behaviour = behaviour
        """A test may replace it between runs."""
        self.requests, self.errors = [], []
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.closing = threading.Event()
        self._lock, self._connections = threading.Lock(), set()

    def record(self, handler, body):
        headers = {name.lower(): value for name, value in handler.headers.items()}
        with self._lock:
            number, now = len(self.requests), time.monotonic()
            call = Call(number, handler.command, handler.path, headers, body, now)
            self.requests.append(call)
            self._connections.add(handler.connection)
        return call

    def handle_error(self, request, address):
        """Clients hang up in mid-call in many tests."""

    def stop(self):
        """Die as a real server does, with its open connections."""
        self.closing.set()
        self.shutdown()
        self.server_close()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@contextmanager
def serve(behaviour, *, port=0, tls=None):
    server = Server(behaviour, port, tls)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.stop()
    if server.errors:
        raise server.errors[0]


def dead_url():
    """The address of a server of ours that has stopped."""
    with serve(lambda call: "") as server:
        return server.url
