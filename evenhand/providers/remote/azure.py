"""Azure OpenAI: OpenAI's chat completions, addressed by deployment."""

from functools import cached_property
from typing import cast
from urllib.parse import quote, urlsplit

from evenhand.providers.remote.base import Address
from evenhand.providers.remote.openai import OpenAI, OpenAIOptions
from evenhand.specs.fields import Name


class AzureOptions(OpenAIOptions):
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

    @cached_property
    def url(self) -> str:
        options = cast(AzureOptions, self.options)
        parts = urlsplit(options.base_url)
        if parts.path.rstrip("/").endswith("/openai/v1"):
            # Azure's newer API has no versions, and reads the deployment from the body.
            return self.at("/chat/completions")
        # The portal shows the whole address of a deployment, and people paste that.
        root = parts.path.partition("/openai/deployments/")[0].rstrip("/").removesuffix("/openai")
        path = f"{root}/openai/deployments/{quote(options.model, safe='')}/chat/completions"
        version = "" if "api-version=" in parts.query else f"api-version={options.api_version}"
        query = "&".join(filter(None, (parts.query, version)))
        return parts._replace(path=path, query=query).geturl()
