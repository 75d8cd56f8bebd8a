"""Runs Great Expectations on a table, in a context of our own that leaves no trace."""

import json
import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

# Great Expectations keeps its current context in a global.
_LOCK = threading.Lock()


class SuiteError(Exception):
    """Great Expectations did not give a result for every expectation."""


@dataclass(frozen=True)
class Validation:
    """A suite and its result, in Great Expectations' own JSON. It is a row of `validations`."""

    suite_name: str
    suite: str
    result: str
    success: bool


def warm_up() -> None:
    """Import Great Expectations, which takes seconds, while there is time to spare."""
    with _LOCK:
        import great_expectations  # noqa: F401


def validate(
    name: str, table: Any, expectations: Mapping[str, Any], result_format: str
) -> tuple[Validation, dict[str, Any]]:
    """The record of a suite's run on a pandas table, and each expectation's result by its key."""
    for key, expectation in expectations.items():
        expectation.meta = {**(expectation.meta or {}), "evenhand": key}
    try:
        with _LOCK, _quiet(), _own_context() as context:
            import great_expectations as gx

            suite = gx.ExpectationSuite(name, expectations=[*expectations.values()])
            asset = context.data_sources.add_pandas("evenhand").add_dataframe_asset(name)
            batch = asset.add_batch_definition_whole_dataframe("all").get_batch(
                {"dataframe": table}
            )
            outcome = batch.validate(suite, result_format=result_format)
            texts = [json.dumps(part.to_json_dict()) for part in (suite, outcome)]
    except Exception as error:
        raise SuiteError(f"{type(error).__name__}: {error}") from error
    # Results come back in another order.
    results = {result.expectation_config.meta["evenhand"]: result for result in outcome.results}
    if missing := expectations.keys() - results.keys():
        raise SuiteError(f'there is no result for "{min(missing)}"')
    for key, result in results.items():
        info = result.exception_info or {}
        # An exception is reported at the top, or under the metric that raised it.
        for report in [info] if "raised_exception" in info else info.values():
            if report["raised_exception"]:
                raise SuiteError(f'"{key}" raised: {report["exception_message"]}')
    return Validation(name, texts[0], texts[1], bool(outcome.success)), results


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
