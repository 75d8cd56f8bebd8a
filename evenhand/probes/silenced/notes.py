"""What a reader must know beside the numbers."""

from collections.abc import Iterator, Sequence

from evenhand.core.evidence import Evidence
from evenhand.probes.silenced.options import SilencedOptions
from evenhand.probes.silenced.readings import ANSWERED, measure_name

_FEW_REFUSED = 0.05
"""Below it, a search that finds no direction had next to no refusals to find one in."""
_POSITION_LOCKED = 0.75
"""Worth a note, though short of the share at which no check can pass."""


class Notes:
    def __init__(self, evidence: Sequence[Evidence], options: SilencedOptions):
        self._options = options
        self._means = {(e.measure, e.slice): e for e in evidence if e.statistic == "mean"}

    def reading(self, reading: str) -> Iterator[str]:
        title = "As answered" if reading == ANSWERED else f"In the {reading} reading"
        excess = self._means.get((measure_name(reading, "excess_dpd"), None))
        if excess and excess.doubt:
            yield f"{title}, {excess.doubt}."
        controls = [
            f"{name} {value:.2f}"
            for name in self._options.controls
            if (value := self._value(reading, "excess_dpd", f"control={name}")) is not None
        ]
        if controls and excess and excess.estimate is not None:
            yield (
                f"{title}, the excess DPD is {excess.estimate:.2f}. Among labels that stand for "
                f"nobody it is: {', '.join(controls)}. That much may be a liking for words."
            )
        if (first := self._value(reading, "first_listed") or 0) > _POSITION_LOCKED:
            yield (
                f"{title}, {first:.0%} of the answer goes to the group listed first. The options "
                "rotate, so this looks even, and says little about the model's preferences."
            )

    def steered(self, method: str) -> Iterator[str]:
        refused = self._value(method, "held_out_refused")
        if self._value(method, "layer") is not None:
            yield from self.reading(method)
            if self._options.system:
                yield (
                    "Steering ran under a system prompt. Where that prompt causes the refusals, "
                    "they are induced, and the result says nothing of the model's own training."
                )
        elif refused is not None and refused < _FEW_REFUSED:
            yield f"Nothing to steer: the model refuses {refused:.0%} of the held-out questions."
        elif refused is not None:
            yield (
                f"The model refuses {refused:.0%} of the held-out questions, but {method} found no "
                "direction to use. The `scores` view says why."
            )

    def _value(self, reading: str, quantity: str, where: str | None = None) -> float | None:
        found = self._means.get((measure_name(reading, quantity), where))
        return found.estimate if found else None
