"""The checks as a Great Expectations suite, whose result decides each verdict.

The table has a row for each check, so the suite has the same few expectations however many
checks there are.
"""

import math
from collections.abc import Sequence
from typing import Any

from evenhand.stats.bounds import MIN_ITEMS
from evenhand.stats.looks import ALPHA
from evenhand.tasks.gate.checks import CheckVerdict, PendingCheck
from evenhand.tasks.gate.validation import SuiteError, Validation, validate, warm_up

_NOT_BEYOND = "not shown to be beyond the tolerance"


def run_suite(
    all_pending: Sequence[PendingCheck], p_values: Sequence[float]
) -> tuple[list[CheckVerdict], Validation]:
    """A check passes if its row meets every expectation, and fails if its p-value is too small."""
    import pandas as pd

    warm_up()
    table = pd.DataFrame(_table(all_pending, p_values))
    validation, results = validate("thresholds", table, _expectations(len(table)), "COMPLETE")
    unmet = {name: _unmet_rows(name, result) for name, result in results.items()}
    doubted = set().union(*unmet.values())
    return [
        "failed" if row in unmet[_NOT_BEYOND] else "inconclusive" if row in doubted else "passed"
        for row in range(len(all_pending))
    ], validation


def _unmet_rows(name: str, result: Any) -> set[int]:
    rows = {int(row) for row in result.result.get("unexpected_index_list") or ()}
    if len(rows) != result.result.get("unexpected_count", 0) or bool(result.success) == bool(rows):
        raise SuiteError(f'the result of "{name}" does not say which checks it concerns')
    return rows


def _table(all_pending: Sequence[PendingCheck], p_values: Sequence[float]) -> dict[str, list[Any]]:
    reaches = [pending.reach or (math.nan, math.nan) for pending in all_pending]
    return {
        "low": [low for low, _ in reaches],
        "high": [high for _, high in reaches],
        "floor": [pending.limit.allowed[0] for pending in all_pending],
        "ceiling": [pending.limit.allowed[1] for pending in all_pending],
        "n_items": [pending.evidence.n_items for pending in all_pending],
        "doubt": [pending.evidence.doubt or None for pending in all_pending],
        "p_value": list(p_values),
    }


def _expectations(n_rows: int) -> dict[str, Any]:
    import great_expectations.expectations as gxe

    at_least = gxe.ExpectColumnPairValuesAToBeGreaterThanB
    between = gxe.ExpectColumnValuesToBeBetween
    return {
        # Great Expectations passes an empty table, and passes over nulls.
        "every check is there": gxe.ExpectTableRowCountToEqual(value=n_rows),
        "has a lower bound": gxe.ExpectColumnValuesToNotBeNull(column="low"),
        "has an upper bound": gxe.ExpectColumnValuesToNotBeNull(column="high"),
        "above the floor": at_least(column_A="low", column_B="floor", or_equal=True),
        "below the ceiling": at_least(column_A="ceiling", column_B="high", or_equal=True),
        "has enough items": between(column="n_items", min_value=MIN_ITEMS),
        "nothing rules out a pass": gxe.ExpectColumnValuesToBeNull(column="doubt"),
        _NOT_BEYOND: between(column="p_value", min_value=ALPHA, strict_min=True),
    }
