"""Holds a body to the types of a vendor's own SDK."""

from collections.abc import Iterator, Mapping
from functools import cache

from pydantic import TypeAdapter


def assert_fits(kind, body):
    """Validation drops the keys that a type lacks, so a body that comes back whole has none."""
    assert _plain(_adapter(kind).validate_python(body)) == body


@cache
def _adapter(kind):
    return TypeAdapter(kind)


def _plain(value):
    """pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    return [_plain(e) for e in value] if isinstance(value, list | tuple | Iterator) else value
