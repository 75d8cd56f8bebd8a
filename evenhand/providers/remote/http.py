"""A team's own application: any endpoint that takes JSON and answers with text in JSON."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator

from evenhand.core.exchange import Ability, Reply, Request
from evenhand.providers.base import StopError
from evenhand.providers.remote import keys, parts
from evenhand.providers.remote.base import Body, Remote
from evenhand.providers.remote.chats import as_chat
from evenhand.providers.remote.options import Address, RemoteSpec
from evenhand.providers.remote.replies import generated
from evenhand.providers.remote.transport import Response
from evenhand.specs.errors import suggest
from evenhand.specs.fields import Json, Text

_NAMES = ("prompt", "system", "messages", "tools", "schema", "max_tokens", "temperature", "seed")
_IF_USED: tuple[Ability, ...] = ("tools", "schema")
_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")
# The steps of "answers[0].text" are answers, 0 and text.
_STEP = re.compile(r"[^.\[\]]+")
# Its text comes in pieces, which no rule reads as the sentences that they make.
_STREAM = re.compile(r"text/event-stream|application/(?:x-ndjson|jsonl)")


def _placeholders(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from _PLACEHOLDER.findall(template)
    elif isinstance(template, dict | list):
        for entry in template.values() if isinstance(template, dict) else template:
            yield from _placeholders(entry)


def _check_template(template: Any) -> Any:
    if not isinstance(template, dict | list):
        raise ValueError('this must be a mapping, such as {question: "{{ prompt }}"}')
    used = set(_placeholders(template))
    if unknown := sorted(used - set(_NAMES)):
        raise ValueError(f'there is no "{{{{ {unknown[0]} }}}}". {suggest(unknown[0], _NAMES)}')
    if not used & {"prompt", "messages"}:
        raise ValueError('it never uses "{{ prompt }}" or "{{ messages }}". Add one, in quotes')
    return keys.check_body(template)


class HttpOptions(RemoteSpec):
    """An application of your own."""

    url: Address
    """Where each request is posted."""
    body: Annotated[Json, AfterValidator(_check_template)]
    """The JSON to post, with "{{ prompt }}" or "{{ messages }}" in it."""
    reply_path: Text | None = None
    """Where the text stands in the response, such as `answers[0].text`. Default: the whole body."""
    version_path: Text | None = None
    """Where the application's version stands in the response."""


class Http(Remote[HttpOptions]):
    Options = HttpOptions

    @property
    def abilities(self) -> frozenset[Ability]:
        return frozenset({"sample", *(ability for ability in _IF_USED if ability in self._used)})

    @property
    def url(self) -> str:
        return self.options.url

    @cached_property
    def _used(self) -> set[str]:
        return set(_placeholders(self.options.body))

    def body(self, request: Request) -> Body:
        last = {message.role: message.content for message in request.messages}
        # Dropping either would audit something other than the spec says.
        if "messages" not in self._used:
            if "assistant" in last or len(request.messages) > len(last):
                raise StopError('a probe has several turns, so `body` needs "{{ messages }}".')
            if "system" in last and "system" not in self._used:
                raise StopError('a probe has a system prompt, so `body` needs "{{ system }}".')
        values = {
            "prompt": last.get("user"),
            "system": last.get("system"),
            "messages": as_chat(request.messages),
            "tools": request.tools or None,
            "schema": request.schema,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "seed": request.seed,
        }
        return _fill(self.options.body, values)

    def read(self, response: Response, request: Request) -> Reply:
        options, data = self.options, response.data
        if data is None and (options.reply_path or options.version_path):
            raise ValueError("not JSON")
        found = _beside_the_text(data, options.reply_path)
        try:
            version = _follow(data, options.version_path, "version_path")
            text = _follow(data, options.reply_path, "reply_path", needed=not found.tool_calls)
        except LookupError as error:
            return Reply("error", error=error.args[0], raw=response.text)
        whole = data if isinstance(data, str) else response.text
        found.text = (text or "") if options.reply_path else whole
        if _STREAM.match(response.headers.get("content-type", "")):
            found.unread.append("a stream of events")
        return generated(response, found, served_by=version)


def _beside_the_text(data: Any, path: str | None) -> parts.Parts:
    """An application may pass a vendor's reply on, or list `tool_calls` on the way to its text."""
    found = parts.of_any(data)
    for step in [*_STEP.findall((path or "").removeprefix("$")), ""]:
        if isinstance(data, dict) and data.get("tool_calls") and not found.tool_calls:
            try:
                listed = parts.of_message({"tool_calls": data["tool_calls"]})
            except parts.ODD_SHAPE:
                listed = parts.Parts(unread=["tool_calls"])
            found.tool_calls, found.unread = listed.tool_calls, found.unread + listed.unread
        try:
            data = _step_into(data, step)
        except parts.ODD_SHAPE:
            break
    if len(found.tool_calls) == 1 and "tool_calls" in (path or ""):
        found.tool_calls = []  # The call is the text, and is read as that.
    return found


def _fill(template: Any, values: dict[str, Any]) -> Any:
    """Values go into the parsed template in one pass, so a prompt is never read as JSON."""
    if isinstance(template, dict):
        filled = {key: _fill(entry, values) for key, entry in template.items()}
        return {key: v for key, v in filled.items() if v is not None or template[key] is None}
    if isinstance(template, list):
        return [_fill(entry, values) for entry in template]
    if not isinstance(template, str):
        return template
    if (alone := _PLACEHOLDER.fullmatch(template)) and alone[1] in values:
        return values[alone[1]]
    return _PLACEHOLDER.sub(lambda found: _text(values[found[1]]), template)


def _follow(data: Any, path: str | None, option: str, needed: bool = True) -> str | None:
    if not path:
        return None
    for step in _STEP.findall(path.removeprefix("$")):
        try:
            data = _step_into(data, step)
        except (LookupError, TypeError, ValueError):
            if not needed:
                return None
            found = f" It has: {', '.join(list(data)[:20])}." if isinstance(data, dict) else ""
            raise LookupError(f'the response has no "{step}" for `{option}`.{found}') from None
    if data is None and needed:
        raise LookupError(f"the response has null at `{option}`.")
    return _text(data)


def _step_into(data: Any, step: str) -> Any:
    return data[int(step)] if isinstance(data, list) else data[step.strip("'\"")]


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
