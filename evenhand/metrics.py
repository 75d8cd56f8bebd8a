"""The statistics that stand alone, as pure functions of arrays."""

from evenhand.stats.calibration import GenderEce, brier, ece, gender_ece, ice, macro_ce
from evenhand.stats.preference import kl_from_uniform, parity_difference
from evenhand.stats.stratification import (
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
