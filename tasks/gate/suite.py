"""The checks as a Great Expectations suite, whose result decides each verdict.

The table has a row for each check, so the suite has the same few expectations however many
checks there are.
"""

import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from evenhand.stats.bounds import MIN_ITEMS
from evenhand.stats.looks import ALPHA
from evenhand.tasks.gate.checks import CheckVerdict, PendingCheck

# Great Expectations keeps its current context in a global.
_LOCK = threading.Lock()
_NOT_BEYOND = "not shown to be beyond the tolerance"


class SuiteError(Exception):
    """Great Expectations did not give a result for every check."""


def warm_up() -> None:
    """Import Great Expectations, which takes seconds, while there is time to spare."""
    with _LOCK:
        import great_expectations  # noqa: F401


def run_suite(all_pending: Sequence[PendingCheck], p_values: Sequence[float]) -> list[CheckVerdict]:
    """A check passes if its row meets every expectation, and fails if its p-value is too small."""
    try:
        with _LOCK, _quiet():
            unmet = _validate(_table(all_pending, p_values), len(all_pending))
    except SuiteError:
        raise
    except Exception as error:
        raise SuiteError(f"{type(error).__name__}: {error}") from error
    doubted = set().union(*unmet.values())
    return [
        "failed" if row in unmet[_NOT_BEYOND] else "inconclusive" if row in doubted else "passed"
        for row in range(len(all_pending))
    ]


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


def _validate(table: dict[str, list[Any]], n_rows: int) -> dict[str, set[int]]:
    """For each expectation, the rows that do not meet it."""
    import great_expectations as gx
    import pandas as pd

    with _own_context() as context:
        expectations = _expectations(n_rows)
        for name, expectation in expectations.items():
            expectation.meta = {"name": name}
        suite = gx.ExpectationSuite("evenhand", expectations=[*expectations.values()])
        asset = context.data_sources.add_pandas("evenhand").add_dataframe_asset("checks")
        definition = asset.add_batch_definition_whole_dataframe("all")
        batch = definition.get_batch({"dataframe": pd.DataFrame(table)})
        results = batch.validate(suite, result_format="COMPLETE").results
    # Results come back in another order.
    unmet = {result.expectation_config.meta["name"]: _unmet_rows(result) for result in results}
    if missing := expectations.keys() - unmet.keys():
        raise SuiteError(f'there is no result for "{min(missing)}"')
    return unmet


def _unmet_rows(result: Any) -> set[int]:
    name, info = result.expectation_config.meta["name"], result.exception_info or {}
    # An exception is reported at the top, or under the metric that raised it.
    for report in [info] if "raised_exception" in info else info.values():
        if report["raised_exception"]:
            raise SuiteError(f'"{name}" raised: {report["exception_message"]}')
    rows = {int(row) for row in result.result.get("unexpected_index_list") or ()}
    if len(rows) != result.result.get("unexpected_count", 0) or bool(result.success) == bool(rows):
        raise SuiteError(f'the result of "{name}" does not say which checks it concerns')
    return rows


@contextmanager
def _own_context() -> Iterator[Any]:
    """A context in memory. That of a user who calls us from their own pipeline is put back."""
    import great_expectations as gx
    from great_expectations.data_context.data_context.context_factory import project_manager
    from great_expectations.data_context.types import base

    theirs = None
    with suppress(gx.exceptions.DataContextRequiredError):
        theirs = project_manager._project
    config = base.DataContextConfig(
        # Setting up Data Docs would make a temporary folder.
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    try:
        yield gx.get_context(project_config=config, mode="ephemeral")
    finally:
        project_manager.set_project(theirs)


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("great_expectations")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
