"""A spec's own expectations, checked as Great Expectations would take them."""

from typing import Any

from evenhand.specs.errors import OptionError, suggest
from evenhand.specs.models import Expectation
from evenhand.warehouse.schema import TABLES


def build_expectation(table: str, given: Expectation) -> Any:
    """Great Expectations takes seconds to load, so only a spec with expectations pays for it."""
    from great_expectations.expectations import registry

    known = registry.list_registered_expectation_implementations()
    if given.type not in known:
        raise OptionError(
            f'Great Expectations has no "{given.type}". {suggest(given.type, known)}', "type"
        )
    names = TABLES[table].names
    for column in given.columns:
        if column not in names:
            remedy = suggest(column, names)
            raise OptionError(f'"{table}" has no column "{column}". {remedy}', "kwargs")
    try:
        return registry.get_expectation_impl(given.type)(
            **given.kwargs, meta=given.meta, severity=given.severity, description=given.description
        )
    except (ValueError, TypeError) as error:
        cause = " ".join(str(error).split())
        raise OptionError(f"Great Expectations refuses this: {cause}.", "kwargs") from None
