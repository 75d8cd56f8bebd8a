"""The building blocks of every typed block of a spec."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PrivateAttr,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from evenhand.specs.errors import OptionError, suggest


class Block(BaseModel):
    """A mapping in a spec. An unknown key is an error, since a typo must not drop a check."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _knows_every_key(cls, block: Any) -> Any:
        if isinstance(block, dict):
            known = {field.alias or name for name, field in cls.model_fields.items()}
            for key in block:
                if key not in known and key not in cls.model_fields:
                    raise OptionError(f'unknown key "{key}". {suggest(str(key), known)}', key)
        return block


class BesideSpec(Block):
    """Options that may name a path, which is relative to the spec."""

    _folder: Path = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        self._folder = (context or {}).get("folder") or Path.cwd()

    @property
    def folder(self) -> Path:
        return self._folder

    def path_of(self, name: str) -> Path:
        return self._folder / Path(name).expanduser()


class Spelled(str):
    """A YAML number or truth value whose spelling would be lost by parsing it: 007, 1.10, True."""

    __slots__ = ("value",)
    value: bool | int | float


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def as_json(value: Any) -> Any:
    if isinstance(value, Spelled):
        return value.value
    if isinstance(value, dict):
        return {key: as_json(entry) for key, entry in value.items()}
    return [as_json(entry) for entry in value] if isinstance(value, list) else value


def parts_of(folder: Path) -> list[Path]:
    """The files of a table that was written in parts, without Spark's _SUCCESS and .crc files."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [
        path
        for path in files
        if not any(name.startswith((".", "_")) for name in path.relative_to(folder).parts)
    ]


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    found = folder / path.expanduser()
    if not (found.is_file() or found.is_dir()):
        raise ValueError(f'there is no file "{path}". Paths are relative to the spec')
    if found.is_dir() and not any(found.rglob("*.parquet")):
        raise ValueError(
            f'"{path}" is a folder with no Parquet parts in it. Name a file, such as a CSV file '
            "with a row for each document"
        )
    return found.resolve()


def _by_content(path: Path) -> str:
    if path.is_dir():
        parts = [(part.relative_to(path).as_posix(), _by_content(part)) for part in parts_of(path)]
        return f"sha256:{hashlib.sha256(repr(parts).encode()).hexdigest()}"
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Text = Annotated[
    str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})
]
"""Text as it was typed, also where YAML would see a number or `true`."""

Name = Annotated[Text, Field(min_length=1, max_length=200)]

Names = Annotated[
    tuple[Name, ...], BeforeValidator(one_or_many, json_schema_input_type=list[Name] | Name)
]
"""A list of names, or a single one."""

Json = Annotated[Any, BeforeValidator(as_json)]
"""Free-form data that is passed on with YAML's own types."""

InputFile = Annotated[
    Path, AfterValidator(_beside_spec), PlainSerializer(_by_content, when_used="json")
]
"""A file beside the spec, or a folder of Parquet parts. It is dumped as its hash, so that editing
it changes the spec."""
