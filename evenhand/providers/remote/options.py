"""The options that models behind an address share."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from evenhand.providers.remote import keys
from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Json, Name, Text
from evenhand.specs.models import ModelSpec

Address = Annotated[str, AfterValidator(keys.check_address)]

# The audit's own question, and what would change the form of the reply.
_OURS = {"model", "messages", "contents", "prompt", "stream", "n", "logprobs"}
_KEY_SOURCES = ("api_key_env", "api_key_file", "api_key_command")


def _check_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    if taken := sorted(_OURS & parameters.keys()):
        raise ValueError(f'"{taken[0]}" is set by the audit itself. Remove it')
    return keys.check_body(parameters)


class RemoteSpec(ModelSpec):
    """A model behind an address."""

    operational: ClassVar[frozenset[str]] = ModelSpec.operational | {
        *_KEY_SOURCES,
        "api_key_header",
    }

    api_key_env: Annotated[str, AfterValidator(keys.check_variable_name)] | None = None
    """The environment variable that holds the key."""
    api_key_file: Annotated[Text, AfterValidator(keys.check_key_path)] | None = None
    """A file that holds the key. It is read again when the server stops accepting the key."""
    api_key_command: Annotated[Text, AfterValidator(keys.check_command)] | None = None
    """A command that prints the key. It is run again when the server stops accepting the key."""
    api_key_header: Annotated[str, AfterValidator(keys.check_header_name)] | None = None
    """A header that takes the key as it is, in place of the provider's usual one."""
    headers: Annotated[dict[Text, Text], AfterValidator(keys.check_headers)] = Field(
        default_factory=dict
    )
    """Further headers, none of them secret."""

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _has_one_key(self, info: ValidationInfo) -> Self:
        if len(given := [source for source in _KEY_SOURCES if getattr(self, source)]) > 1:
            raise OptionError(f'"{given[0]}" already says where the key is. Remove one.', given[1])
        self._folder = (info.context or {}).get("folder", self._folder)
        return self

    @property
    def has_renewable_key(self) -> bool:
        return bool(self.api_key_file or self.api_key_command)

    def renewable_key(self) -> str:
        if self.api_key_command:
            return keys.run_key_command(self.api_key_command, self._folder)
        return keys.read_key_file(self._folder / Path(self.api_key_file or "").expanduser())


class ApiSpec(RemoteSpec):
    """A model behind a vendor's API."""

    model: Name
    """The model's name at the provider."""
    base_url: Address | None = None
    """The address of the API. Default: the provider's own."""
    reasoning_tokens: NonNegativeInt = 0
    """Tokens allowed for thinking, on top of each probe's `max_tokens`."""
    parameters: Annotated[dict[Text, Json], AfterValidator(_check_parameters)] = Field(
        default_factory=dict
    )
    """Further fields for the body of each request. A null removes a field."""


class BatchSpec(ApiSpec):
    """A model at a vendor with a batch API."""

    operational: ClassVar[frozenset[str]] = ApiSpec.operational | {"batch"}

    batch: bool = False
    """Use the batch API, which answers within a day at half of `prices`."""
