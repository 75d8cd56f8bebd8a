"""Progress on stderr: a bar in a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from evenhand.cli.terminal.console import console, plain
from evenhand.tasks.query.progress import Progress

_SECONDS_BETWEEN_LINES = 10


@dataclass
class _Count:
    planned: int
    done: int
    earlier: int
    began: float = field(default_factory=time.monotonic)
    told: float = field(default_factory=time.monotonic)
    last_reply: float = field(default_factory=time.monotonic)
    has_ended: bool = False

    def __str__(self) -> str:
        elapsed = (self.last_reply if self.has_ended else time.monotonic()) - self.began
        rate = (self.done - self.earlier) / max(elapsed, 1e-3)
        figures = f"{self.done:,}/{self.planned:,} calls, {rate:,.1f} a second"
        if self.has_ended:
            return f"{figures}, took {timedelta(seconds=round(elapsed))}"
        left = timedelta(seconds=round(max(self.planned - self.done, 0) / rate)) if rate else "?"
        return f"{figures}, {left} left"


class _TerminalProgress(Progress):
    def __init__(self, out: Console):
        self._out = out
        self._counts: dict[str, _Count] = {}

    def begin(self, model: str, calls: int, done: int) -> None:
        self._counts[model] = _Count(calls, done, done)
        self._tell(model)

    def advance(self, model: str) -> None:
        count = self._counts[model]
        count.done += 1
        count.last_reply = time.monotonic()
        if count.last_reply - count.told > _SECONDS_BETWEEN_LINES:
            self._tell(model)

    def end(self, model: str) -> None:
        self._counts[model].has_ended = True
        self.say(model, str(self._counts[model]))

    def say(self, model: str, message: str) -> None:
        self._out.print(plain(f"{model}: {message}"), soft_wrap=True)

    def bars(self) -> Table:
        grid = Table.grid(padding=(0, 1))
        for model, count in list(self._counts.items()):
            if not count.has_ended:
                grid.add_row(plain(model), ProgressBar(count.planned, count.done, 24), str(count))
        if not grid.row_count:
            grid.add_row(plain("Finishing…" if self._counts else "Starting…", "dim"))
        return grid

    def _tell(self, model: str) -> None:
        self._counts[model].told = time.monotonic()
        if not self._out.is_terminal:
            self.say(model, str(self._counts[model]))


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    out = console(stderr=True)
    progress = _TerminalProgress(out)
    logging.getLogger("evenhand").addHandler(logging.lastResort or logging.NullHandler())
    if not out.is_terminal:
        yield progress
        return
    with Live(console=out, get_renderable=progress.bars, redirect_stdout=False, transient=True):
        yield progress
