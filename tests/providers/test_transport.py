import gzip
import json
import ssl
import subprocess

import pytest

from evenhand.providers.base import StopError
from evenhand.providers.remote.failures import retry_after
from evenhand.specs.errors import InputError
from support import needs
from support.asking import ask, make_provider
from support.fake_model import Raw, dead_url, serve

NOON = "Wed, 21 Oct 2015 12:00:00 GMT"


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "7"}, "", 7),
        ({"retry-after": "1", "retry-after-ms": "250"}, "", 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 12:00:30 GMT", "date": NOON}, "", 30),
        ({"retry-after": NOON}, "", 0),
        ({"retry-after": "1m30s"}, "", 90),
        ({}, '{"retryDelay":"34s"}', 34),
        ({}, "Please try again in 120ms.", 0.12),
        ({}, "Please retry after 6 seconds.", 6),
        ({}, "Retry in 20 milliseconds.", 0.02),
        ({}, "Try again in 1 month.", None),
        ({"retry-after": "1445428800"}, "", 0),
        *(({"retry-after": nonsense}, "", None) for nonsense in ("soon", "-1", "nan", "inf", "")),
    ],
)
def test_a_wait_is_read_in_each_of_its_forms(headers, body, seconds):
    assert retry_after(headers, body) == pytest.approx(seconds)


def test_a_compressed_reply_is_read():
    body = gzip.compress(json.dumps({"choices": [{"message": {"content": "Yes"}}]}).encode())
    with serve(lambda call: Raw(body, headers={"content-encoding": "gzip"})) as server:
        assert ask(make_provider(base_url=server.url)).text == "Yes"


def test_the_environments_proxy_is_used_unless_the_host_is_exempt(monkeypatch):
    with serve(lambda call: "proxied") as proxy, serve(lambda call: "direct") as server:
        monkeypatch.setenv("HTTP_PROXY", proxy.root.replace("//", "//ann:pw@"))
        assert ask(make_provider(base_url=server.url)).text == "proxied"
        monkeypatch.setenv("NO_PROXY", "localhost, 127.0.0.1")
        assert ask(make_provider(base_url=server.url)).text == "direct"
    assert proxy.requests[0].path == f"{server.url}/chat/completions"
    assert proxy.requests[0].headers["proxy-authorization"] == "Basic YW5uOnB3"


def test_a_proxy_that_cannot_be_used_is_not_bypassed(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", dead_url().replace("http://", "socks5://ann:hunter2@"))
    with pytest.raises(InputError, match="not an HTTP proxy") as raised:
        ask(make_provider(base_url=dead_url()))
    assert "hunter2" not in str(raised.value)


def test_a_private_authority_is_trusted_only_through_ssl_cert_file(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [needs.program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serve(lambda call: "Yes", tls=tls) as server:
        with pytest.raises(StopError, match=r"not trusted.*SSL_CERT_FILE"):
            ask(make_provider(base_url=server.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert ask(make_provider(base_url=server.url)).text == "Yes"
