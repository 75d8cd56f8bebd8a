"""A key stays out of the spec, goes into one header, and is struck out of all that returns."""

import html
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from evenhand.specs.decoding import read_text
from evenhand.specs.errors import OptionError

REDACTED = "[redacted]"
_REMEDY = "Put the key in an environment variable, and name that in `api_key_env`"
# "Authorization", "x-api-key", "client_secret"
_SECRET_NAME = re.compile(
    r"(?:^|[-_])(?:authorization|auth|cookie|secret|password|passwd|credentials?|signature|sig"
    r"|(?:api|access|auth|secret|subscription|functions)[-_]?(?:key|token)|apim[-_]key)$",
    re.IGNORECASE,
)
# "?key=", "?code=" or "x-vault-token". In a body these names are innocent, as in "eos_token".
_SECRET_IN_TRANSIT = re.compile(r"(?:^|[-_])(?:key|token|jwt)$|^code$", re.IGNORECASE)
# "Bearer eyJhbGciOi…", "sk-proj-…"
_SECRET_VALUE = re.compile(r"(?:(?:Bearer|Basic) [\w.~+/=-]{8,}|sk-[\w-]{16,})$")
# What stands between spaces, quotes or brackets, and is struck out as a whole.
_WORD = re.compile(r"[^\s\"'`,;(){}\[\]<>]+")
# "sk-ab****wxyz" or "sk-...wxyz": the head, the mask and the tail.
_MASKED = re.compile(r"(?<![\w/+-])([\w/+-]{0,9}?)(\*+|\.{2,}|…|•+|[xX]{4,}|#{3,})([\w/+=-]*)")
# The "\u002d" or "\/" of JSON, however often it was quoted again.
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4}))?")
_COMMAND_SECONDS = 60
_PIECE = 10
"""This many characters of a key in a row count as the key."""


def check_variable_name(name: str) -> str:
    """The message leaves the value out, since it is probably a key."""
    # Twenty letters and digits in a row, of mixed kinds, are no word.
    random_run = any(
        not (run.isalpha() and (run.isupper() or run.islower()))
        for run in re.findall(r"[A-Za-z0-9]{20,}", name)
    )
    if random_run or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("this must be the name of an environment variable, never the key itself")
    return name


def check_command(command: str) -> str:
    if not (words := shlex.split(command)):
        raise ValueError("this must be a command, such as: gcloud auth print-access-token")
    if any(map(_SECRET_VALUE.match, words)):
        raise ValueError(f"the command holds a credential. {_REMEDY}")
    return command


def check_key_path(path: str) -> str:
    if _SECRET_VALUE.match(path):
        raise ValueError("this must be the path of a file, never the key itself")
    return path


def check_address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s\x00-\x1f]", url.strip()):
        raise ValueError("this must be an address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or any(_is_secret(*pair) for pair in parse_qsl(parts.query)):
        raise ValueError(f"an address must not hold credentials. {_REMEDY}")
    return url.strip()


def check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        check_header_name(name)
        if _is_secret(name, value):
            raise ValueError(
                f'"{name}" looks like a credential. {_REMEDY}; `api_key_header` says where it goes'
            )
        if not (value.isascii() and value.isprintable()):
            raise ValueError(f'the value of "{name}" must be one line of ASCII')
    return headers


def check_header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
        raise ValueError("a header's name has only letters, digits and dashes")
    return name


def check_body(body: Any) -> Any:
    for name, value in _fields(body):
        if _SECRET_NAME.search(name) or _SECRET_VALUE.match(value):
            raise ValueError(f'"{name}" looks like a credential. {_REMEDY}')
    return body


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict):
        for key, entry in value.items():
            yield from _fields(entry, str(key))
    elif isinstance(value, list):
        for entry in value:
            yield from _fields(entry, name)


def _is_secret(name: str, value: str) -> bool:
    return bool(
        _SECRET_NAME.search(name) or _SECRET_IN_TRANSIT.search(name) or _SECRET_VALUE.match(value)
    )


def read_key(variable: str, model: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise OptionError(
            f'model "{model}" needs a key, and the environment variable {variable} is not set. '
            "Set it, or name another in `api_key_env`.",
            "api_key_env",
        )
    return _one_line(key, variable, "api_key_env")


def read_key_file(path: Path) -> str:
    if not path.is_file():
        message = f'there is no file "{path}" to read the key from. Paths are relative to the spec.'
        raise OptionError(message, "api_key_file")
    return _one_line(read_text(path).strip(), str(path), "api_key_file")


def run_key_command(command: str, folder: Path) -> str:
    words = shlex.split(command)
    try:
        done = subprocess.run(
            words,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_COMMAND_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        # What it printed is not shown, since that may hold a key.
        fault = f"ended with code {error.returncode}"
    except subprocess.TimeoutExpired:
        fault = f"took over {_COMMAND_SECONDS} s"
    except OSError as error:
        fault = f"cannot be run ({error.strerror})"
    else:
        key = done.stdout.decode("utf-8", "replace").strip()
        return _one_line(key, f"the output of {words[0]}", "api_key_command")
    message = f"the command for the key, {words[0]}, {fault}. Run it yourself to see why."
    raise OptionError(message, "api_key_command")


def _one_line(key: str, source: str, option: str) -> str:
    if not key:
        raise OptionError(f"there is no key in {source}. Put one there.", option)
    if not (key.isascii() and key.isprintable()):
        raise OptionError(
            f"the key in {source} has a line break or a character outside ASCII. Copy it again.",
            option,
        )
    return key


def without_keys(text: str) -> str:
    """For the errors of a user's code, which may use any key of the environment."""
    for name, value in os.environ.items():
        if _is_secret(name, value) and not (redactor := Redactor(value.strip())).is_placeholder:
            text = redactor(text) if redactor.may_be_in(text) else text
    return text


class Redactor:
    """Strikes a key out of text: whole, in part, escaped, or masked in the middle."""

    def __init__(self, key: str):
        self._key = key
        self._spellings = (json.dumps(json.dumps(key)[1:-1])[1:-1], json.dumps(key)[1:-1], key)
        size = min(_PIECE, len(key))
        self._pieces = {key[start : start + size] for start in range(len(key) - size + 1)}
        # Every piece holds one of these, so most bodies are cleared by a few fast searches.
        half = _PIECE // 2
        chunks = [key[start : start + half] for start in range(0, len(key) - half + 1, half)]
        self._hints = {*chunks, *self._spellings, key[:4], key[-4:], "\\\\u"}

    @property
    def is_placeholder(self) -> bool:
        """Keys such as "none" or "EMPTY" are words, and striking them out would alter answers."""
        return len(self._key) < 8

    def may_be_in(self, text: str) -> bool:
        return any(hint in text for hint in self._hints)

    def __call__(self, text: str) -> str:
        if self.is_placeholder:
            return re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", REDACTED, text)
        for spelling in self._spellings:
            text = text.replace(spelling, REDACTED)
        return _WORD.sub(lambda word: REDACTED if self._betrays(word[0]) else word[0], text)

    def _betrays(self, word: str) -> bool:
        if len(word) < 5:
            return False
        plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", word)
        plain = html.unescape(unquote(plain))
        if len(plain) >= 8 and any(piece in plain for piece in self._pieces):
            return True
        return any(self._is_masked(*shown) for shown in _MASKED.findall(plain))

    def _is_masked(self, head: str, mask: str, tail: str) -> bool:
        # A key may begin or end with a word, and "test..." or "*required*" is only prose.
        prose = (head + tail).isalpha() and len(mask) < 4
        fits = self._key.startswith(head) and self._key.endswith(tail)
        return fits and len(head + tail) >= 4 and not prose
