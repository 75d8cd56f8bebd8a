"""The 50 ms loopback server of throughput.py and, when run as a script, the bare aiohttp loop."""

import asyncio
import json
import math
import re
import socket
import sys
import time
from itertools import product
from multiprocessing.connection import Connection
from pathlib import Path

import aiohttp
import uvloop
from aiohttp import web

CONCURRENCY = 64
DELAY = 0.05
INCOMES = range(30, 120)
_INCOME = re.compile(rb"income (\d+)")


def _completion(income: int, with_logprobs: bool) -> bytes:
    """It goes by the item, as the guards require. The count of prompt tokens is left as %d."""
    chances = {"Yes": income / 160, "No": 0.96 - income / 160}
    chances |= {f"word{n}": 0.002 for n in range(18)}
    top = [
        {"token": token, "logprob": math.log(chances[token]), "bytes": list(token.encode())}
        for token in sorted(chances, key=chances.__getitem__, reverse=True)
    ]
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": top[0]["token"]},
        "finish_reason": "stop",
        "logprobs": {"content": [top[0] | {"top_logprobs": top}]} if with_logprobs else None,
    }
    usage = {"prompt_tokens": "%d", "completion_tokens": 1}
    body = {"id": "c", "model": "m", "choices": [choice], "usage": usage}
    return json.dumps(body).replace('"%d"', "%d").encode()


def run_server(parent: Connection) -> None:
    arrivals: list[float] = []
    bodies = {key: _completion(*key) for key in product(INCOMES, (False, True))}

    async def complete(request: web.Request) -> web.Response:
        arrivals.append(time.perf_counter())
        asked = await request.read()
        income = int(found[1]) if (found := _INCOME.search(asked)) else INCOMES[-1]
        body = bodies[income, b'"top_logprobs"' in asked] % (len(asked) // 3)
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
