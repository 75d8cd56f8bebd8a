"""A team's own function, plain or async, as the model."""

import asyncio
import contextvars
import copy
import glob
import inspect
import re
import sys
import threading
import traceback
from collections.abc import AsyncIterable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import orjson
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from evenhand.core.code.imports import follow_imports
from evenhand.core.code.loading import load_afresh
from evenhand.core.code.versions import Version
from evenhand.core.digest import digest
from evenhand.core.exchange import Ability, Reply, Request
from evenhand.providers.base import Provider, StopError, TransientError, VersionChangedError
from evenhand.providers.remote import parts
from evenhand.providers.remote.chats import as_chat
from evenhand.providers.remote.keys import without_keys
from evenhand.providers.remote.replies import generated
from evenhand.providers.remote.transport import Response
from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.fields import BesideSpec, Names, Text
from evenhand.specs.models import ModelSpec
from evenhand.specs.tables.model import column_key, find_column

PARAMETERS = ("prompt", "system", "messages", "tools", "schema", "item", "seed")
_MOST_FRAMES = 12
"""Of a traceback, which is stored with every reply that fails."""
_SPEAKERS = ("user", "assistant", "human", "ai")  # OpenAI's roles, and LangChain's types.
_NO_REPLY_IN_CHAT = (
    "the function returned a whole chat, in which its own reply cannot be told. Return only the "
    "messages that it added, in OpenAI's form"
)
# {"trace":[{"role":"assistant","tool_calls":[{…, or {"steps":[{"type":"tool_use",…
_A_TOOL_CALL = re.compile(
    r'"tool_calls":\[\{|"(?:function_call|functionCall|toolUse)":\{|"type":"(?:tool_use|function_call)"'
)


class PythonOptions(ModelSpec, BesideSpec):
    """A function that runs in this process."""

    call: Text | SkipJsonSchema[Callable[..., Any]]
    """`file.py:name` beside the spec, or `module:name`."""
    arguments: dict[str, Text] = Field(default_factory=dict)
    """What to give parameters with names of their own, as in `{cv: prompt, role: item.job}`."""
    files: Names = ()
    """Files, or patterns, that the function reads when it is called. They count in its version."""


class Python(Provider[PythonOptions]):
    """Making one runs the user's module, since what the function takes decides its abilities."""

    Options = PythonOptions
    takes_preflight = False

    def __init__(self, options: PythonOptions):
        super().__init__(options)
        try:
            self._code = load_afresh(options.call, options.folder)
        except OptionError as error:
            raise OptionError(without_keys(str(error)), *error.keys) from None
        self._sources = _sources_of(self._code.function, self._code.name, options.arguments)
        self._version = Version(self._code, _files_of(options))
        self._asked: dict[str, tuple[str, str]] = {}

    @property
    def abilities(self) -> frozenset[Ability]:
        always: frozenset[Ability] = frozenset({"sample", "tools", "own_tools", "schema"})
        return always | {"item"} if "item" in _kinds_of(self._sources) else always

    def check_environment(self) -> None:
        """Python holds one module of a name, so a late import could run another model's code."""
        if not (imports := self._code.imports):
            return
        for name in imports.late & imports.files.keys():
            loaded = getattr(sys.modules.get(name), "__file__", None)
            found = Path(loaded) if loaded else follow_imports([name]).files.get(name)
            if found != imports.files[name]:
                raise OptionError(
                    f'"{name}" is imported inside a function, where it would now be {found}, and '
                    f"not {imports.files[name]}. Import it at the top of the file.",
                    "call",
                )

    def columns_given(self, columns: Sequence[str]) -> Sequence[str]:
        given = []
        for parameter, source in self._sources.items():
            if (header := source.removeprefix("item.")) == source:
                continue
            if (column := find_column(header, columns)) is None:
                message = f'the items have no column "{header}". {suggest(header, columns)}'
                raise OptionError(message, "arguments", parameter)
            given.append(column)
        return columns if "item" in self._sources.values() else given

    async def version(self) -> str:
        if edited := await asyncio.to_thread(self._version.edited):
            raise VersionChangedError(
                f"{edited[0]} changed in mid-run, and is part of the function's version. Start a "
                "new run. If the function itself writes that file, move it out of its folder."
            )
        return f"code-{self._version.hash[:12]}"

    async def ask(self, request: Request) -> Reply:
        arguments = _arguments(request, self._sources)
        self._check_marker_arrives(request, arguments)
        # A function that edits its arguments must not edit the next call's.
        arguments, function = copy.deepcopy(arguments), self._code.function
        try:
            if inspect.iscoroutinefunction(function):
                result = function(**arguments)
            else:
                result = await _in_thread(lambda: function(**arguments))
            return _reply_from(await _whole(result), request)
        except (StopError, TransientError) as error:
            error.args = (without_keys(str(error)),)
            raise
        except (Exception, SystemExit) as error:
            return Reply("error", error=_users_traceback(error))

    def _check_marker_arrives(self, request: Request, arguments: Mapping[str, Any]) -> None:
        """A function that is given the same for two groups would look perfectly fair."""
        if request.cue is None or ("messages" in self._sources.values() and not request.item):
            return
        unseeded = [value for name, value in arguments.items() if self._sources[name] != "seed"]
        given = digest([request.cue.item, unseeded])
        group, meant = request.cue.group, digest([request.messages, request.item])
        other, other_meant = self._asked.setdefault(given, (group, meant))
        if other != group and other_meant != meant:
            raise StopError(
                f"{self._code.name}() takes only {', '.join(arguments)}, and so gets the same for "
                f'{other} as for {group} on item "{request.cue.item}". Give it a parameter for '
                "what differs: `prompt`, `system`, `messages` or `item`."
            )


def _sources_of(
    function: Callable[..., Any], name: str, chosen: Mapping[str, str]
) -> dict[str, str]:
    """For each parameter that is given something, what: one of PARAMETERS, or `item.COLUMN`."""
    for parameter, source in chosen.items():
        if source not in PARAMETERS and not source.startswith("item."):
            remedy = suggest(source, [*PARAMETERS, "item.COLUMN"])
            raise OptionError(f'there is no "{source}" to give. {remedy}', "arguments", parameter)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # Some built-ins have none.
        signature = inspect.Signature()
    takes_all = any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
    sources = {key: key for key in PARAMETERS if takes_all or key in signature.parameters}
    sources |= chosen
    try:
        signature.bind(**sources)
        fault = None if {"prompt", "messages", "item"} & _kinds_of(sources) else "it takes no input"
    except TypeError as error:
        fault = str(error)
    own = next((key for key in signature.parameters if key not in sources), "text")
    if fault and own == "self":
        raise OptionError(f"{name}() needs an instance. Make one, and name its method.", "call")
    if fault:
        raise OptionError(
            f"{name}() cannot be called: {fault}. Name its parameters from these: "
            f"{', '.join(PARAMETERS)}. Or say what each gets, as in `arguments: {{{own}: prompt}}` "
            f"or `arguments: {{{own}: item.COLUMN}}`.",
            "call",
        )
    return sources


def _kinds_of(sources: Mapping[str, str]) -> set[str]:
    return {source.partition(".")[0] for source in sources.values()}


def _files_of(options: PythonOptions) -> list[Path]:
    files = []
    for index, pattern in enumerate(options.files):
        # Path.glob takes no absolute pattern.
        names = glob.glob(pattern, root_dir=options.folder, recursive=True)  # noqa: PTH207
        matches = [options.folder / name for name in names]
        found = [one for match in matches for one in (match, *match.rglob("*")) if one.is_file()]
        if not found:
            message = f'no file matches "{pattern}". Paths are relative to the spec.'
            raise OptionError(message, "files", index)
        files += [one for one in found if "__pycache__" not in one.parts]
    return files


def _arguments(request: Request, sources: Mapping[str, str]) -> dict[str, Any]:
    said = {message.role: message.content for message in request.messages}
    row = dict(request.item or {})
    offered = {
        "prompt": said.get("user", ""),
        "system": said.get("system"),
        "messages": as_chat(request.messages),
        "tools": list(request.tools) or None,
        "schema": request.schema,
        "item": row,
        "seed": request.seed,
    }

    def cell(header: str) -> Any:
        for column, value in row.items():
            if column_key(column) == column_key(header):
                return value
        raise StopError(f'`arguments`: an item has no column "{header}". {suggest(header, row)}')

    return {
        name: offered[source] if source in offered else cell(source.removeprefix("item."))
        for name, source in sources.items()
    }


async def _whole(result: Any) -> Any:
    """What was awaited, and a stream of text as one text."""
    if inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterable):
        chunks = [chunk async for chunk in result]
    elif isinstance(result, Iterator):
        chunks = await _in_thread(lambda: list(result))
    else:
        return result
    if odd := [type(chunk).__name__ for chunk in chunks if not isinstance(chunk, str)]:
        raise TypeError(f"the function yields a {odd[0]}. Yield text, or return the whole reply")
    return "".join(chunks)


async def _in_thread(work: Callable[[], Any]) -> Any:
    """A thread of its own, since a pool would cap `concurrency` and hang on a call at exit."""
    outcome: Future[tuple[Any, BaseException | None]] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result((work(), None))
        except BaseException as error:
            outcome.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    result, error = await asyncio.wrap_future(outcome)
    if error:
        raise error
    return result


def _reply_from(result: Any, request: Request) -> Reply:
    if isinstance(result, str):
        return _reply(parts.Parts(text=result.encode(errors="replace").decode()))
    if result is None:
        return Reply("error", error="the function returned None. Return text, data or a message")
    try:
        raw = orjson.dumps(
            result, _as_data, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        ).decode()
    except TypeError as error:
        return Reply("error", error=f"what the function returned is not text or JSON: {error}")
    data = orjson.loads(raw)
    try:
        if not (chat := _chat_in(data)):
            return _reply(_parts_of(data, raw), raw)
        if added := _added_turns(chat, request):
            return _reply(parts.of_messages(added), raw)
    except parts.ODD_SHAPE:
        return Reply("error", error=f"the function's message is not in OpenAI's form: {raw[:200]}")
    return Reply("error", error=_NO_REPLY_IN_CHAT, raw=raw)


def _chat_in(data: Any) -> list[Any] | None:
    """The messages, where an agent returns a list of them. As data, it would hold the prompt."""
    chat = data["messages"] if isinstance(data, dict) and data.keys() == {"messages"} else data
    is_chat = isinstance(chat, list) and any(
        isinstance(turn, dict)
        and turn.get("role", turn.get("type")) in _SPEAKERS
        and turn.keys() & {"content", "tool_calls"}
        for turn in chat
    )
    return chat if is_chat else None


def _added_turns(chat: Sequence[Any], request: Request) -> list[Any]:
    """The assistant's turns after the prompt. Empty if they cannot be told from earlier ones."""
    if not all(isinstance(turn, dict) and "role" in turn for turn in chat):
        return []
    asked = [message.content for message in request.messages if message.role == "user"]
    users = [at for at, turn in enumerate(chat) if turn["role"] == "user"]
    own = [at for at, turn in enumerate(chat) if turn["role"] == "assistant"]
    # An agent may add user turns of its own, and a user may have said the same before.
    prompts = [at for at in users if [chat[at].get("content")] == asked[-1:]]
    if prompts and len(prompts) >= (times := asked.count(asked[-1])):
        own = [at for at in own if at > prompts[times - 1]]
    elif users and own and own[0] < users[-1]:
        return []
    return [chat[at] for at in own]


def _parts_of(data: Any, raw: str) -> parts.Parts:
    if (response := parts.of_any(data)).finish_reason:  # An SDK's whole response.
        return response
    fields = data if isinstance(data, dict) else {}
    is_message = fields.get("role") == "assistant" or "tool_calls" in fields
    if is_message and ("content" in fields or fields.keys() <= {"role", "tool_calls"}):
        return parts.of_message(data)
    found = parts.of_message({"tool_calls": fields.get("tool_calls")})
    found.text = data if isinstance(data, str) else raw
    if not found.tool_calls and _A_TOOL_CALL.search(raw):
        found.unread.append("tool call outside the top-level `tool_calls`")
    return found


def _reply(found: parts.Parts, raw: str | None = None) -> Reply:
    """By the same rules as a server's."""
    return replace(generated(Response(200, {}, "", None), found), raw=raw)


def _as_data(value: Any) -> Any:
    """What orjson does not know, such as a pydantic model or an SDK's message."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError


def _users_traceback(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__]
    lines = traceback.format_list(frames[:_MOST_FRAMES]) + traceback.format_exception_only(error)
    return without_keys("".join(lines).rstrip().encode(errors="replace").decode())
