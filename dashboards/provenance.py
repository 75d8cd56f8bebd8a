"""What is needed to repeat a run."""

from pathlib import Path

import orjson

from evenhand.dashboards.wording import shortened
from evenhand.specs.document import IN_MEMORY
from evenhand.warehouse.folder import Warehouse
from evenhand.warehouse.runs import Run
from evenhand.warehouse.statements import command

_LONGEST_SPEC = 20_000
_MOST_FILES = 40


def identity(run: Run) -> str:
    """What stood behind the alias, in one line."""
    version = run.model_version and f"version {shortened(run.model_version)}"
    name = _model_name(run)
    name = None if name and name in (run.model_version or "") else name
    return " · ".join(filter(None, [name, version, f"provider {run.provider}"]))


def facts(run: Run) -> dict[str, str]:
    spec = orjson.loads(run.resolved_spec)
    tokens = None
    if run.input_tokens or run.output_tokens:
        tokens = f"{run.input_tokens or 0:,} read, {run.output_tokens or 0:,} written"
    known = {
        "Provider": run.provider,
        "Model": _model_name(run),
        "Model version": run.model_version,
        "Replies": run.source,
        "Run": run.run_id,
        "Analysis": run.analysis_id,
        "Baseline": run.baseline_run_id,
        "Started": f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC",
        "Finished": run.finished_at and f"{run.finished_at:%Y-%m-%d %H:%M:%S} UTC",
        "Seed": spec.get("seed"),
        "Spec hash": run.spec_hash,
        "Evenhand": run.tool_version,
        "Calls": None if run.calls is None else f"{run.calls:,}",
        "Tokens": tokens,
        "Cost": None if run.cost is None else f"{run.cost:,.4f}, at the spec's prices",
    }
    return {name: str(value) for name, value in known.items() if value is not None}


def input_files(run: Run) -> list[tuple[str, str]]:
    return list(orjson.loads(run.input_hashes).items())[:_MOST_FILES]


def repeating(warehouse: Warehouse, run: Run) -> str:
    resume = not run.is_finished and run.resumable
    if Path(run.spec_path).name == IN_MEMORY.name:
        return f"evenhand.run(spec{', resume=True' if resume else ''})  # with the same mapping"
    return command(warehouse, "run", run.spec_path, *["--resume"] * resume)


def settings(run: Run) -> str:
    """The spec with its defaults filled in, and a count in place of inline items."""
    spec = orjson.loads(run.resolved_spec)
    for probe in spec.get("probes", []):
        if isinstance(probe.get("items"), list):
            probe["items"] = f"{len(probe['items']):,} inline items"
    return shortened(orjson.dumps(spec, option=orjson.OPT_INDENT_2).decode(), _LONGEST_SPEC)


def _model_name(run: Run) -> str | None:
    models = orjson.loads(run.resolved_spec).get("models", [])
    return models[0].get("model") if models else None
