"""The expectations that a spec sets on the result tables, as checks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from evenhand.core.figures import counted
from evenhand.specs.models import PLAIN, Expectation
from evenhand.tasks.audit.expectations import build_expectation
from evenhand.tasks.gate.checks import Check, CheckVerdict
from evenhand.tasks.gate.validation import SuiteError, Validation, validate

_OWN, _HAS_ROWS = "the spec's expectation", "it matches a row"
_MOST_VALUES = 3


def check_expectations(
    table: str, rows: pl.DataFrame, expectations: Sequence[Expectation]
) -> Iterator[tuple[Check, Validation | None]]:
    """Each is a suite of its own, so that one that breaks hides no other's failure."""
    frame = rows.to_pandas()
    for number, given in enumerate(expectations, start=1):
        name, validation, n_rows = f"{table} {number}", None, 0
        suite = {_OWN: build_expectation(table, given), **_safeguards(given)}
        try:
            validation, results = validate(name, frame, suite, "BASIC")
            n_rows = results[_HAS_ROWS].result["observed_value"]
            verdict, outcome = _outcome(results, n_rows)
        except SuiteError as error:
            verdict, outcome = "inconclusive", f"could not be run ({error}). Correct it"
        what = given.description or " ".join([given.type, *given.columns])
        check = Check.unmeasured(
            probe=table,
            condition=PLAIN,
            measure=", ".join(given.columns) or table,
            statistic=given.type,
            rule="expectation",
            n_items=n_rows,
            severity="block" if given.blocks else "warn",
            verdict=verdict,
            reason=f"Expectation {number} on {table} ({what}) {outcome}.",
        )
        yield check, validation


def _safeguards(given: Expectation) -> dict[str, Any]:
    """Great Expectations passes a condition that matches no row, and passes over nulls."""
    import great_expectations.expectations as gxe

    keys = ("row_condition", "condition_parser")
    where = {key: given.kwargs[key] for key in keys if key in given.kwargs}
    needs_values = () if given.type.endswith("_null") else given.columns
    return {
        _HAS_ROWS: gxe.ExpectTableRowCountToBeBetween(min_value=1, **where),
        **{c: gxe.ExpectColumnValuesToNotBeNull(column=c, **where) for c in needs_values},
    }


def _outcome(results: Mapping[str, Any], n_rows: int) -> tuple[CheckVerdict, str]:
    if not n_rows:
        return "inconclusive", "matches no row, so it shows nothing. Correct its `row_condition`"
    found = results[_OWN].result
    empty = [key for key, result in results.items() if key != _OWN and not result.success]
    # A statistic of nulls alone is unmet, and yet no evidence of a fault.
    if not results[_OWN].success and (found.get("unexpected_count") or not empty):
        if count := found.get("unexpected_count"):
            values = ", ".join(map(str, found.get("partial_unexpected_list", [])[:_MOST_VALUES]))
            return "failed", f"is not met in {count:,} of {n_rows:,} rows, as by {values}"
        return "failed", f"is not met: the value is {found.get('observed_value')}"
    if empty:
        return "inconclusive", (
            f'meets rows with no "{empty[0]}", and a missing value never passes. Mend the cause, '
            "or leave those rows out with `row_condition`"
        )
    return "passed", f"is met in {counted(n_rows, 'row')}"
