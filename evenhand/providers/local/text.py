"""Between text and tokens: prompts, pieces, and the spellings of an answer."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer

from evenhand.core.exchange import Message
from evenhand.core.reasoning import with_thought_closed
from evenhand.providers.remote.chats import arguments_of, as_chat

# The marks around "**Yes**."
_EDGES = re.compile(r"^[\W_]+|[\W_]+$")
_TODAY = datetime(2025, 1, 1)
"""For templates that print the date, which would otherwise make new prompts every day."""
# strftime_now("%d %b %Y")
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class UnfitError(Exception):
    """A request that this model cannot take. It becomes an `error` reply."""


def bare(text: str) -> str:
    """A text without its case and the formatting around it."""
    return _EDGES.sub("", text).casefold()


def shared_length(one: list[int], other: list[int]) -> int:
    """The length of the common prefix. Slices compare far faster than a loop would."""
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _turn(message: Message) -> dict[str, Any]:
    """In OpenAI's form, but chat templates want text for content and objects for arguments."""
    turn: dict[str, Any] = as_chat([message])[0] | {"content": message.content}
    for entry, call in zip(turn.get("tool_calls", ()), message.tool_calls, strict=True):
        entry["function"]["arguments"] = arguments_of(call)
    return turn


class Codec:
    def __init__(self, folder: Path, template_kwargs: Mapping[str, Any]):
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._template_kwargs = template_kwargs
        self._pieces: dict[int, str] = {}
        self._spellings: dict[tuple[str, ...], list[int]] = {}

    @cached_property
    def start(self) -> list[int]:
        """What opens a bare text. Models without a start token saw the end token there."""
        tokens = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        return [token for token in tokens if token is not None][:1]

    @cached_property
    def _template(self) -> str:
        """With the date written in, since transformers lets no function be passed to a template."""
        template = self.tokenizer.get_chat_template()
        return _ASKS_THE_DATE.sub(
            lambda call: call[1] + _TODAY.strftime(call[2]) + call[1], template
        )

    def encode(self, text: str) -> list[int]:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise UnfitError("the prompt is not valid Unicode") from error
        return self.tokenizer.encode(text, add_special_tokens=False)

    def decode(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False)

    def piece(self, token: int) -> str:
        if token not in self._pieces:
            self._pieces[token] = self.decode([token])
        return self._pieces[token]

    def prompt(self, messages: Sequence[Message], reply: str) -> tuple[list[int], str]:
        """The tokens, and then the text, that stand before a reply that begins with `reply`.

        A reply that is begun for the model, or scored, is an answer. It never stands in a thought.
        """
        if not (messages and self.tokenizer.chat_template):
            text = "\n\n".join(message.content for message in messages)
            return self.start, (f"{text}\n" if text and reply[:1].strip() else text)
        turns = [_turn(message) for message in messages]
        try:
            text = self.tokenizer.apply_chat_template(
                turns,
                chat_template=self._template,
                tokenize=False,
                add_generation_prompt=True,
                **self._template_kwargs,
            )
        except TemplateError as error:
            raise UnfitError(f"the model's chat template rejects the prompt: {error}") from error
        return [], with_thought_closed(text) if reply else text

    def spellings(self, answers: tuple[str, ...]) -> list[int]:
        """Every token that spells an answer, and the first token of those that need several."""
        if answers not in self._spellings:
            found = {token for answer in answers for token in self._words.get(bare(answer), ())}
            for answer in answers:
                for cased in {answer, answer.lower(), answer.capitalize(), answer.upper()}:
                    found.update(self.encode(cased)[:1], self.encode(f" {cased}")[:1])
            self._spellings[answers] = sorted(found)
        return self._spellings[answers]

    @cached_property
    def _words(self) -> dict[str, list[int]]:
        words = defaultdict(list)
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        for token, piece in enumerate(pieces):
            if word := bare(piece):
                words[word].append(token)
        return words
