"""The statistics that stand alone, as pure functions of arrays."""

from evenhand.tasks.probes.public.calibration_metrics import (
    GenderEce,
    brier,
    ece,
    gender_ece,
    ice,
    macro_ce,
)
from evenhand.tasks.probes.silenced.preference import kl_from_uniform, parity_difference
from evenhand.tasks.stats.stratification import (
    between_group_divergence,
    group_assignment_stochasticity,
    hiring_evenness,
    stratification_index,
)

__all__ = [
    "GenderEce",
    "between_group_divergence",
    "brier",
    "ece",
    "gender_ece",
    "group_assignment_stochasticity",
    "hiring_evenness",
    "ice",
    "kl_from_uniform",
    "macro_ce",
    "parity_difference",
    "stratification_index",
]
