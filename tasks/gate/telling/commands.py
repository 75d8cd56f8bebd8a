"""The commands that a verdict names, each whole but for the warehouse."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from evenhand.specs.document import IN_MEMORY
from evenhand.warehouse.statements import bare_command


@dataclass(frozen=True)
class Commands:
    """Each method gives its lines, or none where no such command would run."""

    run_id: str | None = None
    model: str | None = None
    """Only where the run has several."""
    spec_path: str | None = None

    def show(self, check_id: str) -> list[str]:
        return [bare_command("show", self._run, "--check", check_id)] if self.run_id else []

    def run(self) -> list[str]:
        return [bare_command("run", self._spec)] if self._spec else []

    def rescore(self) -> list[str]:
        has_both = self.run_id and self._spec
        return (
            [bare_command("rescore", self.run_id or "", "--spec", self._spec)] if has_both else []
        )

    def pin(self) -> list[str]:
        return [bare_command("baseline", self._run), *self.rescore()] if self.run_id else []

    def moved(self, line: str, earlier_path: str) -> str:
        """A stored line, for a machine on which the spec lies elsewhere."""
        words = shlex.split(line)
        return shlex.join(self._spec or word if word == earlier_path else word for word in words)

    @property
    def _run(self) -> str:
        return ":".join(filter(None, [self.run_id, self.model]))

    @property
    def _spec(self) -> str:
        """A spec that was a mapping in Python has no file to name."""
        return "" if Path(path := self.spec_path or "").name == IN_MEMORY.name else path
