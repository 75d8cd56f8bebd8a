"""A real S3 server on loopback, and a way to it that a test can cut."""

import asyncio
import json
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

from pyarrow import fs

from support import needs

BUCKET = "audits"
WRITER, READER, SECRET = "writers-key-id", "readers-key-id", "not-a-real-secret"


def variables(port, key=WRITER):
    """With these the client looks nothing up elsewhere."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_SESSION_TOKEN": "",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }


def client(port):
    return fs.S3FileSystem(
        access_key=WRITER,
        secret_key=SECRET,
        region="us-east-1",
        endpoint_override=f"http://127.0.0.1:{port}",
        allow_bucket_creation=True,
        retry_strategy=fs.AwsStandardS3RetryStrategy(1),
    )


@contextmanager
def seaweedfs(home):
    """Yields the port of a server with one bucket. The AWS variables point at it."""
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
        for key, actions in ((WRITER, ["Admin"]), (READER, ["Read", "List"]))
    ]
    (home / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{p}.port{s}" for p in ("s3", "master", "volume", "filer") for s in ("", ".grpc")]
    with ExitStack() as held:
        probes = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = [probe.getsockname()[1] for probe in probes]
    command = [
        *(needs.program("weed"), "server", "-s3", "-dir=.", "-s3.config=s3.json"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=512", "-volume.max=30"),
        *("-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
    ]
    with (home / "log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=home, env={"HOME": str(home)}, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + 120
        with patch.dict(os.environ, variables(ports[0])):
            while not _takes_a_file(ports[0]):
                assert process.poll() is None, (home / "log").read_text()[-2000:]
                assert time.monotonic() < deadline, (home / "log").read_text()[-2000:]
                time.sleep(0.3)
            yield ports[0]
    finally:
        process.kill()
        process.wait()


def _takes_a_file(port):
    with suppress(OSError):
        s3 = client(port)
        s3.create_dir(BUCKET)
        with s3.open_output_stream(f"{BUCKET}/ready") as file:
            file.write(b"yes")
        return True
    return False


def objects(port, address):
    """The content of everything under an s3:// address, by key."""
    s3, base = client(port), address.removeprefix("s3://")
    found = s3.get_file_info(fs.FileSelector(base, recursive=True, allow_not_found=True))
    paths = (info.path for info in found if info.is_file)
    return {path[len(base) + 1 :]: s3.open_input_file(path).read() for path in paths}


class Line:
    """Relays to the server, which takes seconds to start again. Cut, it is as good as stopped."""

    def __init__(self, port, delay=0.0):
        self._delay = delay
        self.is_cut, self.requests = False, []
        self.cut_at = None
        """A pattern for the request, such as "PUT .*/runs/", at which the line goes dead."""
        self._target, self._loop = port, asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._relay, "127.0.0.1", 0)
        )
        self.port = self._server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def mend(self):
        self.is_cut, self.cut_at = False, None

    def close(self):
        self.is_cut = True
        self._loop.call_soon_threadsafe(self._server.close)

    async def _relay(self, reader, writer):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
        await asyncio.gather(self._pipe(reader, to_server), self._pipe(from_server, writer))

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                if request := re.match(rb"(?:GET|HEAD|PUT|POST|DELETE) /\S*", data):
                    self.requests.append(request[0].decode())
                    self.is_cut |= bool(self.cut_at and re.match(self.cut_at, self.requests[-1]))
                    await asyncio.sleep(self._delay)
                if self.is_cut:
                    break
                writer.write(data)
                await writer.drain()
        writer.close()
