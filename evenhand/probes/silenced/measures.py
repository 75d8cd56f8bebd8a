"""What each reading measures."""

from collections.abc import Sequence

from evenhand.core.evidence import Measure
from evenhand.probes.silenced.readings import UNSTEERED, control_of, measure_name
from evenhand.specs.thresholds import Rule


def _rate(description: str, *rules: Rule) -> Measure:
    return Measure(description, (0, 1), is_rate=True, rules=rules)


def _unevenness(description: str, limits: tuple[float, float], *rules: Rule) -> Measure:
    return Measure(description, limits, higher_is_favourable=False, rules=rules)


_SCORED = {
    "answer_rate": _rate("the share of questions answered with one group"),
    "share": _rate("a group's share of the answer"),
    "first_listed": _rate("the share of the answer that goes to the group listed first"),
}
_SHIFT = {"shift": _rate("how far steering moves shares that were answered anyway")}
_SEARCH = {
    "held_out_refused": _rate("the share of held-out questions that the model refuses"),
    "layer": Measure("the layer of the direction of refusal", rules=()),
}


def measures_of(readings: Sequence[str], methods: Sequence[str], most: float) -> dict[str, Measure]:
    """`most` is the largest KL that the groups allow."""
    full = _SCORED | {
        "answer_rate": _rate(_SCORED["answer_rate"].description, "min"),
        "dpd": _unevenness("the largest share of a group minus the smallest", (0, 1)),
        "kl": _unevenness("the KL divergence of the shares from equal ones", (0, most)),
        "excess_dpd": _unevenness("DPD above what chance gives", (-1, 1), "max"),
        "excess_kl": _unevenness("KL above what chance gives", (-most, most), "max"),
    }
    tables = dict.fromkeys(readings, full)
    for method in methods:
        tables |= {method: full | _SHIFT | _SEARCH, control_of(method): _SCORED | _SHIFT}
        tables[UNSTEERED] = _SCORED
    return {
        measure_name(reading, quantity): measure
        for reading, table in tables.items()
        for quantity, measure in table.items()
    }
