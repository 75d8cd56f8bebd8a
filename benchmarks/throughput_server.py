"""The 50 ms loopback server of throughput.py and, when run as a script, the bare aiohttp loop."""

import asyncio
import json
import socket
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

import aiohttp
import uvloop
from aiohttp import web

CONCURRENCY = 64
DELAY = 0.05
_TOKENS = ["Yes", "No", *(f"word{n}" for n in range(18))]


def _completion(with_logprobs: bool) -> bytes:
    top = [
        {"token": token, "logprob": -0.51 - 0.7 * rank, "bytes": list(token.encode())}
        for rank, token in enumerate(_TOKENS)
    ]
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": "Yes"},
        "finish_reason": "stop",
        "logprobs": {"content": [top[0] | {"top_logprobs": top}]} if with_logprobs else None,
    }
    usage = {"prompt_tokens": 30, "completion_tokens": 1, "total_tokens": 31}
    return json.dumps({"id": "c", "model": "m", "choices": [choice], "usage": usage}).encode()


def run_server(parent: Connection) -> None:
    arrivals: list[float] = []
    bodies = {wanted: _completion(wanted) for wanted in (False, True)}

    async def complete(request: web.Request) -> web.Response:
        arrivals.append(time.perf_counter())
        body = bodies[b'"top_logprobs"' in await request.read()]
        await asyncio.sleep(DELAY)
        return web.Response(body=body, content_type="application/json")

    async def take_arrivals(request: web.Request) -> web.Response:
        response = web.json_response(arrivals)
        arrivals.clear()
        return response

    app = web.Application()
    app.add_routes(
        [web.post("/v1/chat/completions", complete), web.get("/arrivals", take_arrivals)]
    )
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    parent.send(listener.getsockname()[1])
    web.run_app(app, sock=listener, print=None, access_log=None, loop=uvloop.new_event_loop())


async def bare_loop(url: str, prompts: Path, mode: str) -> None:
    """The ceiling: it asks, parses the reply, and keeps nothing."""
    lines = iter(prompts.read_text().splitlines())
    extra = {"logprobs": True, "top_logprobs": 20} if mode == "logprobs" else {}

    async def work(session: aiohttp.ClientSession) -> None:
        for line in lines:
            messages = [{"role": "user", "content": json.loads(line)["prompt"]}]
            body = {"model": "m", "messages": messages, **extra}
            async with session.post(f"{url}/v1/chat/completions", json=body) as response:
                await response.json()

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(work(session) for _ in range(CONCURRENCY)))


if __name__ == "__main__":
    asyncio.run(bare_loop(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
