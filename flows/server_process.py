"""The private Prefect server's process. It lives until its parent closes its standard input."""

import asyncio
import gc
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # Start-up makes many objects and frees few.
    asyncio.run(_serve(Path(os.environ["PREFECT_HOME"])))


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


async def _serve(home: Path) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    with _database(home):
        import uvicorn
        from prefect.server.api.server import create_app

        app = create_app(ephemeral=True, final=True)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="on"))
        serving = asyncio.create_task(server.serve([listener]))
        while not server.started:
            if serving.done():
                raise SystemExit("The Prefect server did not start.")
            await asyncio.sleep(0.02)
    gc.freeze()
    gc.enable()
    print(listener.getsockname()[1], flush=True)
    await serving


@contextmanager
def _database(home: Path) -> Iterator[None]:
    """Lets one server at a time make or migrate the database, and redoes a making that was cut."""
    unfinished, ready = home / "evenhand.creating", home / f"evenhand.{version('prefect')}.ready"
    if ready.exists() and (home / "prefect.db").exists():
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
        yield
        return
    with FileLock(home / "evenhand.lock"):
        if unfinished.exists() or not (home / "prefect.db").exists():
            ready.unlink(missing_ok=True)
            unfinished.touch()
            for leftover in home.glob("prefect.db*"):
                leftover.unlink()
        yield
        unfinished.unlink(missing_ok=True)
        ready.touch()


if __name__ == "__main__":
    main()
