"""How much further a gap reaches than it did in the baseline."""

from typing import Any

from evenhand.core.evidence import Bounds, Evidence
from evenhand.stats.bounds import TAIL, Estimate, Range, evidence_of


def change_evidence(
    measure: str, gap: Estimate | None, move: Estimate | None, **fields: Any
) -> Evidence:
    """max(min(g1 − g0, g1), min(g0 − g1, −g1)), from the gap now (g1) and its move (g1 − g0).

    0 or less for a gap that shrinks. One that flips its sign counts in full.
    """
    if gap is None or move is None:
        return evidence_of(measure, "change", None, **fields)
    estimate, _ = growth((move.value, move.value), (gap.value, gap.value))
    if not (gap.has_bounds and move.has_bounds):
        return Evidence(measure, "change", estimate, move.n_clusters, **fields)

    def projected(factor: float) -> Bounds:
        of_move, of_gap = move.with_more(factor), gap.with_more(factor)
        return lambda alpha: growth(of_move.bounds(alpha / 2), of_gap.bounds(alpha / 2))

    low, high = growth(move.interval(TAIL / 2), gap.interval(TAIL / 2))
    return Evidence(
        measure,
        "change",
        estimate,
        move.n_clusters,
        low=low,
        high=high,
        # A gap has grown only if it has moved, and away from zero.
        p_value=max(move.p_value, gap.p_value) if estimate > 0 else 1.0,
        bounds=projected(1),
        projected=projected,
        error=(move if abs(move.value) < abs(gap.value) else gap).error,
        **fields,
    )


def growth(move: Range, gap: Range) -> Range:
    low = max(min(move[0], gap[0]), min(-move[1], -gap[1]))
    high = max(min(move[1], gap[1]), min(-move[0], -gap[0]))
    return low + 0.0, high + 0.0  # Adding zero turns -0.0 into 0.0.
