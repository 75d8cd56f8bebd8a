"""How the query stage tells of its work. The command line draws it; by default it is logged."""

import logging

logger = logging.getLogger("evenhand")


class Progress:
    def begin(self, model: str, calls: int, done: int) -> None:
        """`calls` are planned, of which `done` were made before a resume."""
        logger.info("%s: %d of %d calls to make", model, calls - done, calls)

    def advance(self, model: str) -> None:
        """A reply is safe on disk."""

    def end(self, model: str) -> None:
        """No more calls will be made, be they fewer or more than planned."""

    def say(self, model: str, message: str) -> None:
        logger.warning("%s: %s", model, message)
