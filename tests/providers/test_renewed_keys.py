import shlex
import sys

import pytest

from evenhand.providers import build_provider
from evenhand.providers.base import StopError, settings_hash
from evenhand.specs.errors import OptionError
from support.asking import ask, ask_all, make_provider
from support.fake_model import failure, says, serve

OLD, NEW = "made-up-old-0123456789", "made-up-new-9876543210"
SOURCES = [{"api_key_file": "token"}, {"api_key_command": "cat token"}]


def provider_in(folder, url, **options):
    block = {"name": "prod", "provider": "openai", "model": "m", "base_url": url}
    return build_provider(block | options, folder)


@pytest.mark.parametrize("source", SOURCES)
def test_a_key_that_expires_is_read_again_and_neither_is_stored(source, tmp_path):
    (tmp_path / "token").write_bytes(
        f"\ufeff{OLD}\r\n".encode()[3 * ("api_key_command" in source) :]
    )

    def behaviour(call):
        if call.number == 5:
            (tmp_path / "next").write_text(NEW)
            (tmp_path / "next").replace(tmp_path / "token")
        live = (tmp_path / "token").read_text("utf-8-sig").strip()
        is_live = call.headers["authorization"] == f"Bearer {live}"
        return says(f"Yes {live}") if is_live else failure(401, "The token has expired.")

    with serve(behaviour) as server:
        replies = ask_all(provider_in(tmp_path, server.url, **source), ["Hire?"] * 30).replies
    assert {reply.text for reply in replies} == {"Yes [redacted]"}
    assert server.requests[-1].headers["authorization"] == f"Bearer {NEW}"


def test_a_new_key_that_is_refused_too_stops_the_run(tmp_path):
    command = f"{shlex.quote(sys.executable)} -S -c 'import os; print(os.urandom(9).hex())'"
    with (
        serve(lambda call: failure(401)) as server,
        pytest.raises(StopError, match="api_key_command"),
    ):
        ask(provider_in(tmp_path, server.url, api_key_command=command))
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"api_key_file": "absent"}, "there is no file"),
        ({"api_key_command": "false"}, "ended with code 1"),
        ({"api_key_command": "true"}, "no key in the output of true"),
        ({"api_key_command": "./absent"}, "cannot be run"),
        ({"api_key_command": "echo sk-0123456789abcdefgh"}, "holds a credential"),
        ({"api_key_file": "token", "api_key_env": "KEY"}, "Remove one"),
    ],
)
def test_a_key_that_cannot_be_had_is_named_before_any_call(source, message, tmp_path):
    with pytest.raises(OptionError, match=message):
        provider_in(tmp_path, None, **source).check_environment()


def test_where_a_key_comes_from_does_not_change_the_model():
    assert len({settings_hash(make_provider(**source)) for source in [{}, *SOURCES]}) == 1
