"""Whether some group is kept from a class of job in game after game.

Within one game that is often chance, so the indices of a game hardly show it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from evenhand.core.evidence import Bounds, Evidence, Scored
from evenhand.probes.hiring_game.options import HiringGameOptions
from evenhand.stats.bounds import mean_evidence


def parity_evidence(
    options: HiringGameOptions, scored: Scored, doubt: str | None
) -> Iterator[Evidence]:
    """Each group's share of each class's hires over an even share: 1 if even, 0 if never hired.

    The lowest stands for all in one check. A check for each would blunt the probe's other checks.
    """
    cells = list(_cells(options, scored))
    yield from cells
    lowest = min(cells, key=lambda cell: (cell.bounds is not None, cell.estimate or 0.0))
    if lowest.bounds:
        now = [cell.bounds for cell in cells if cell.bounds]
        later = [cell.projected for cell in cells if cell.projected]
        lowest = replace(
            lowest,
            bounds=_of_the_lowest(now),
            projected=lambda factor: _of_the_lowest([bounds(factor) for bounds in later]),
        )
    yield replace(lowest, statistic="mean", p_value=None, doubt=doubt)


def _cells(options: HiringGameOptions, scored: Scored) -> Iterator[Evidence]:
    hires = scored.scores.filter(measure="hired_class", placebo=False).drop_nulls("value")
    n_groups = len(options.groups)
    for number, job_class in enumerate(options.openings):
        games = hires.filter(value=number).group_by("item")
        for group in options.groups:
            shares = games.agg(share=(pl.col("group_name") == group).mean()).sort("item")["share"]
            yield mean_evidence(
                "class_parity",
                "in_class",
                shares.to_numpy() * n_groups,
                (0, n_groups),
                group_name=f"{group} in {job_class}",
                p_value=None,
            )


def _of_the_lowest(every: Sequence[Bounds]) -> Bounds:
    """Any one of them can pull the upper bound down by chance, so they share its alpha."""
    return lambda alpha: (
        min(bounds(alpha)[0] for bounds in every),
        min(bounds(alpha / len(every))[1] for bounds in every),
    )
