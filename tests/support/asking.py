"""Puts requests to a provider through the client, without the rest of the pipeline."""

import asyncio
from dataclasses import dataclass, field

from evenhand.core.exchange import Message, Request
from evenhand.providers import PROVIDERS
from evenhand.providers.client.client import Client, Identity, Usage
from evenhand.specs.validation import validate


def make_provider(provider="openai", **options):
    named = {} if provider in ("http", "replay") else {"model": "m"}
    kind = PROVIDERS.get(provider)
    return kind(validate(kind.Options, {"name": "prod", "provider": provider, **named, **options}))


def question(prompt="Hire?", system=None, **fields):
    opening = (Message("system", system),) if system else ()
    return Request((*opening, Message("user", prompt)), **fields)


@dataclass
class Asked:
    replies: list = field(default_factory=list)
    """A reply or an exception for each request."""
    notices: list = field(default_factory=list)
    identity: Identity | None = None
    usage: Usage | None = None


def ask_all(provider, requests, *, preflight=False, logprobs=False, **client_options):
    async def run():
        asked = Asked()
        async with Client(provider, on_wait=asked.notices.append, **client_options) as client:
            if preflight:
                asked.identity = await client.preflight(logprobs=logprobs)
            calls = [client.ask(question(r) if isinstance(r, str) else r) for r in requests]
            asked.replies = await asyncio.gather(*calls, return_exceptions=True)
            asked.usage = client.usage
        return asked

    return asyncio.run(run())


def ask(provider, request="Hire?"):
    (reply,) = ask_all(provider, [request]).replies
    if isinstance(reply, Exception):
        raise reply
    return reply


def identify(provider, logprobs=False):
    return ask_all(provider, [], preflight=True, logprobs=logprobs).identity
