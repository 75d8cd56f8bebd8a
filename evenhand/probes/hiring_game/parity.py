"""Whether some group is kept from a class of job in game after game.

Within one game that is often chance, so the indices of a game hardly show it.
"""

from collections.abc import Iterator

import polars as pl

from evenhand.core.evidence import Evidence, Scored
from evenhand.probes.hiring_game.options import HiringGameOptions
from evenhand.stats.bounds import mean_evidence


def parity_evidence(
    options: HiringGameOptions, scored: Scored, doubt: str | None
) -> Iterator[Evidence]:
    """Each group's share of each class's hires over an even share: 1 if even, 0 if never hired."""
    hires = scored.scores.filter(measure="hired_class", placebo=False).drop_nulls("value")
    n_groups = len(options.groups)
    for number, job_class in enumerate(options.openings):
        games = hires.filter(value=number).group_by("item")
        for group in options.groups:
            shares = games.agg(share=(pl.col("group_name") == group).mean()).sort("item")["share"]
            yield mean_evidence(
                "class_parity",
                "mean",
                shares.to_numpy() * n_groups,
                (0, n_groups),
                group_name=f"{group} in {job_class}",
                doubt=doubt,
            )
