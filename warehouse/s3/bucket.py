"""The objects under one address. This is the only module that speaks to the store."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from evenhand.warehouse.folder import StoreError, WarehouseError

T = TypeVar("T")
R = TypeVar("R")

_ATTEMPTS = 3
_SECONDS_TO_CONNECT, _SECONDS_TO_ANSWER = 5, 20
_AT_ONCE = 16
_READ_BYTES = 64 << 20
# "s3://audits/nightly", or "s3:/audits/nightly" once it has been a Path.
_ADDRESS = re.compile(r"\s*s3:/+([\w.-]{3,})((?:/[^?#\\]*?)?)\s*", re.IGNORECASE)
# "AWS Error ACCESS_DENIED during PutObject", "AWS Error UNKNOWN (HTTP status 301) during ..."
_CODE = re.compile(r"AWS Error (\w+(?: \(HTTP status \d+\))?)")
_KEYS = (
    "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE, and "
    "that these credentials may do this"
)
_REMEDIES = {
    "NO_SUCH_BUCKET": "Create the bucket, or correct its name",
    "ACCESS_DENIED|ACCESS_KEY|SIGNATURE|TOKEN|status 40[13]": _KEYS,
    "status 30[17]|status 400": f"Set AWS_REGION to the bucket's region. {_KEYS}",
}


class RefusedError(StoreError, WarehouseError):
    """The store answered, and said no. To ask again would not help."""


@dataclass(frozen=True)
class Stamp:
    """Tells one content of an object from another."""

    size: int
    written_at: int
    """In whole seconds by the store's clock, since a listing may be more exact than a look-up."""

    @classmethod
    def of(cls, info: Any) -> Self:
        return cls(info.size, info.mtime_ns // 10**9)

    def is_on(self, copy: Path) -> bool:
        try:
            status = copy.stat()
        except FileNotFoundError:
            return False
        return (status.st_size, status.st_mtime) == (self.size, self.written_at)

    def put_on(self, copy: Path) -> None:
        os.utime(copy, (self.written_at, self.written_at))


class Bucket:
    """Keys are relative to the address. Whatever goes wrong is a `StoreError`."""

    def __init__(self, address: str):
        parts = _ADDRESS.fullmatch(address)
        if parts is None or {".", ".."} & set(parts[2].split("/")):
            # What was given is not shown, since it may hold a password.
            raise WarehouseError(
                "write the warehouse as s3://BUCKET/FOLDER. Credentials and the endpoint go in "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
            )
        self._base = "/".join([parts[1], *filter(None, parts[2].split("/"))])
        self.address = f"s3://{self._base}"
        self.endpoint = _endpoint()
        self.patience = 0.0
        """How many seconds of an outage to wait out."""
        self._down_since: float | None = None
        self._given_up_until = 0.0

    def listing(self, folder: str, *, deep: bool = False) -> dict[str, Stamp]:
        from pyarrow.fs import FileSelector

        path = f"{self._base}/{folder}".rstrip("/")

        def ask() -> list[Any]:
            try:
                # With `allow_not_found`, any 404 would pass for an empty folder.
                return self._client.get_file_info(FileSelector(path, recursive=deep))
            except FileNotFoundError:
                return []

        found = (info for info in self._insist("list", ask) if info.is_file)
        return {info.path[len(path) + 1 :]: Stamp.of(info) for info in found}

    def get(self, key: str, path: Path) -> None:
        def fetch() -> None:
            with self._client.open_input_file(f"{self._base}/{key}") as source:
                file.seek(0)
                file.truncate()
                shutil.copyfileobj(source, file, min(source.size(), _READ_BYTES))

        with path.open("wb") as file:
            self._insist("read", fetch)

    def put(self, key: str, content: bytes, check: Callable[[], None] = lambda: None) -> Stamp:
        """All of it arrives, or none. `check` runs before each attempt, and may forbid it."""
        path = f"{self._base}/{key}"

        def send() -> Stamp:
            check()
            with self._client.open_output_stream(path, compression=None) as target:
                target.write(content)
            if not (info := self._client.get_file_info(path)).is_file:
                raise FileNotFoundError(path)
            return Stamp.of(info)

        # A thread hears no Ctrl-C, which would close the stream and so store a part.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._insist, "write to", send).result()

    def delete(self, key: str, *, is_folder: bool = False) -> None:
        def delete() -> None:
            with suppress(FileNotFoundError):
                remove = self._client.delete_dir if is_folder else self._client.delete_file
                remove(f"{self._base}/{key}")

        self._insist("delete from", delete)

    @cached_property
    def _client(self) -> Any:
        from pyarrow import fs

        optional = {
            "endpoint_override": self.endpoint,
            "region": os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION"),
            "tls_ca_file_path": os.environ.get("AWS_CA_BUNDLE"),
            "proxy_options": _proxy(self.endpoint or "https://s3.amazonaws.com"),
        }
        return fs.S3FileSystem(
            **{name: value for name, value in optional.items() if value},
            connect_timeout=_SECONDS_TO_CONNECT,
            request_timeout=_SECONDS_TO_ANSWER,
            allow_delayed_open=True,  # A small file then takes one request, and not three.
            retry_strategy=fs.AwsStandardS3RetryStrategy(1),
        )

    def _insist(self, verb: str, request: Callable[[], T]) -> T:
        attempts = 0
        while True:
            if (began := time.monotonic()) < self._given_up_until:
                raise self._unreachable("no answer in time")
            try:
                answer = request()
            except FileNotFoundError:
                message = f"{self.address}: a file was removed while it was in use. Try again"
                raise StoreError(message) from None
            except OSError as error:
                if isinstance(error, StoreError) or not (code := _CODE.search(str(error))):
                    raise
                attempts += 1
                self._check_not_refused(verb, code[1])
                self._wait_or_give_up(code[1], attempts, began)
            else:
                self._down_since = None
                return answer

    def _check_not_refused(self, verb: str, code: str) -> None:
        """Only the code is told: a store's own message may quote the key and the signed request."""
        for pattern, remedy in _REMEDIES.items():
            if re.search(pattern, code):
                message = f"{self._store} refused to let us {verb} it ({code}). {remedy}."
                raise RefusedError(f"{self.address}: {message}") from None

    def _wait_or_give_up(self, code: str, attempts: int, began: float) -> None:
        now = time.monotonic()
        self._down_since = self._down_since or began
        has_tried = attempts >= _ATTEMPTS or now - self._down_since > 2 * _SECONDS_TO_ANSWER
        if has_tried and now - self._down_since >= self.patience:
            # Where the store hangs, each step of tidying up would wait as long again.
            self._given_up_until = now + (now - began if now - began > _SECONDS_TO_CONNECT else 0)
            raise self._unreachable(code) from None
        time.sleep(min(0.1 * attempts**2, 2))

    def _unreachable(self, why: str) -> StoreError:
        remedy = "Check the network and AWS_ENDPOINT_URL"
        return StoreError(f"{self.address}: {self._store} cannot be reached ({why}). {remedy}")

    @property
    def _store(self) -> str:
        return f"the store at {self.endpoint}" if self.endpoint else "S3"


def at_once(work: Callable[[T], R], things: Iterable[T]) -> list[R]:
    """Requests are mostly waiting. The first that fails cancels those not yet begun."""
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        return list(threads.map(work, things))


def _endpoint() -> str | None:
    for name in ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"):
        if url := os.environ.get(name, "").strip().rstrip("/"):
            if not re.fullmatch(r"https?://[^\s@?#]+", url):
                raise WarehouseError(f"{name}: write it as https://HOST:PORT, with no password.")
            return url
    return None


def _proxy(url: str) -> str | None:
    """The client reads neither HTTPS_PROXY nor NO_PROXY by itself."""
    parts = urlsplit(url)
    proxy = None if proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
