"""Azure OpenAI: OpenAI's chat completions, addressed by deployment."""

import re
from dataclasses import replace
from urllib.parse import quote, urlsplit

from evenhand.core.exchange import Reply, Request
from evenhand.providers.remote.openai import HostedOptions, OpenAI
from evenhand.providers.remote.options import Address
from evenhand.providers.retries import AdaptedError
from evenhand.specs.fields import Name

# "Model o3 is enabled only for api versions 2024-12-01-preview and later"
_NEEDS_NEWER = re.compile(r"api[ _-]?version|max_completion_tokens|reasoning_effort", re.IGNORECASE)
_TRY_NEWER = "Newer models need a `base_url` that ends in /openai/v1."
# "api-version=2024-10-21", but not "api-version=preview", which /openai/v1 takes.
_DATE_IN_QUERY = re.compile(r"api-version=\d[^&]*&?")


class AzureOptions(HostedOptions):
    """A deployment on Azure OpenAI."""

    model: Name
    """The deployment's name."""
    base_url: Address
    """The resource's endpoint, such as https://NAME.openai.azure.com."""
    api_version: Name = "2024-10-21"
    """Azure's version of the API, unless `base_url` has one."""


class Azure(OpenAI):
    Options = AzureOptions
    key_header = "api-key"
    default_key_variable = None

    def __init__(self, options: AzureOptions):
        super().__init__(options)
        self._address = address = urlsplit(options.base_url)
        self._version = options.api_version
        self._is_dated = options.api == "chat" and "/openai/v1/" not in f"{address.path}/"
        is_chosen = "api_version" in options.model_fields_set or "api-version=" in address.query
        self._may_move = self._is_dated and not is_chosen
        self._has_moved = False

    @property
    def url(self) -> str:
        # The portal shows the whole address of a deployment, and people paste that.
        address, query = self._address, self._address.query
        root = re.sub(
            r"/openai(?:/deployments/.*|/v1(?:/.*)?|/responses)?$", "", address.path.rstrip("/")
        )
        if self._is_dated and not self._has_moved:
            deployment = f"{root}/openai/deployments/{quote(self.options.model, safe='')}"
            version = "" if "api-version=" in query else f"api-version={self._version}"
            path, query = deployment + self.path, "&".join(filter(None, (query, version)))
        else:
            # Azure's newer API has no dates, and reads the deployment from the body.
            path, query = f"{root}/openai/v1{self.path}", _DATE_IN_QUERY.sub("", query)
        return address._replace(path=path, query=query).geturl()

    async def ask(self, request: Request) -> Reply:
        was_dated = self._is_dated and not self._has_moved
        reply = await super().ask(request)
        if reply.status != "error" or reply.finish_reason or not self._is_dated:
            return reply
        if was_dated and self._may_move and _NEEDS_NEWER.search(reply.error or ""):
            news, self._has_moved = not self._has_moved, True
            raise AdaptedError(f"version {self._version} is too old; using /openai/v1" * news)
        hint = _TRY_NEWER if was_dated else "The model needs /openai/v1, which said this."
        return replace(reply, error=f"{reply.error} ({hint})")
