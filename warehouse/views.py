"""The SQL views: one over each table, and those that answer analysts' common questions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.warehouse.folder import SILENT_SECONDS
from evenhand.warehouse.schema import (
    BASELINES,
    CHECKS,
    DIFFERENCES,
    ESTIMATES,
    ITEMS,
    JUDGEMENTS,
    LOGPROBS,
    NAME_EFFECTS,
    PROBES,
    PROMPTS,
    PRUNES,
    RESPONSES,
    RUNS,
    SCORES,
    SEARCHES,
    STATEMENTS,
    SUBSETS,
    TABLES,
    VALIDATIONS,
    Table,
)


@dataclass(frozen=True)
class View:
    name: str
    comment: str
    query: str
    """A table's name in braces stands for its files."""
    columns: Mapping[str, str]
    """The comment on each column."""

    def creation(self, root: str, source: Callable[[Table], str]) -> str:
        sources = {name: source(t) for name, t in TABLES.items() if f"{{{name}}}" in self.query}
        query = self.query.format(heartbeats=quoted(f"{_literal(root)}/heartbeats/*"), **sources)
        return f"CREATE OR REPLACE VIEW {self.name} AS {query}"


def every_file(root: str, table: Table) -> str:
    return f"{_literal(root)}/tables/{table.name}/[!.]*.parquet"


def reading(files: str | Sequence[Path], is_mixed: bool) -> str:
    """Uniting columns opens every file twice, so it waits until a release has added one."""
    if isinstance(files, str):
        listed = quoted(files)
    else:
        listed = f"[{', '.join(quoted(_literal(file.as_posix())) for file in files)}]"
    return f"read_parquet({listed}, union_by_name = {is_mixed}, hive_partitioning = false)"


def bucket_script(address: str) -> str:
    """Makes the views in any DuckDB that can read the bucket."""
    creations = (
        view.creation(address, lambda table: reading(every_file(address, table), is_mixed=True))
        for view in VIEWS
    )
    return "".join(f"{creation};\n" for creation in creations)


def _literal(path: str) -> str:
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _comments(*sources: Table, names: str = "", **more: str) -> dict[str, str]:
    """The comments of the named columns, or of all, from the first table that has each."""
    known = {c.name: c.comment for table in reversed(sources) for c in table.columns} | more
    return {name: known[name] for name in names.split() or sources[0].names}


def _whole(table: Table, name: str = "", comment: str = "") -> View:
    query = f"SELECT * FROM {{{table.name}}}"
    return View(name or table.name, comment or table.comment, query, _comments(table))


def _latest_analysis(table: Table) -> View:
    query = f"""
        SELECT * FROM {{{table.name}}}
        WHERE analysis_id IN (
            SELECT arg_max(analysis_id, (revision, recorded_at)) FROM {{runs}}
            GROUP BY run_id, model)"""
    return View(table.name, f"{table.comment} Latest analysis only.", query, _comments(table))


# With QUALIFY, DuckDB would read the files of `runs` twice.
_RUNS = View(
    "runs",
    RUNS.comment,
    f"""
    SELECT DISTINCT ON (run_id, model) * REPLACE (
        CASE WHEN status = 'running' AND run_id NOT IN (
            SELECT parse_filename(filename, true) FROM read_blob({{heartbeats}})
            WHERE epoch_ms(last_modified) > epoch_ms(now()) - {SILENT_SECONDS * 1000})
        THEN 'incomplete' ELSE status END AS status)
    FROM {{runs}} ORDER BY run_id, model, revision DESC, recorded_at DESC""",
    _comments(RUNS),
)
_VERDICT = "spec model model_version source status message run_id analysis_id started_at"
_ANALYSES = View(
    "analyses",
    "A verdict that a run has had. Rescoring adds one and keeps the earlier.",
    f"""
    SELECT {_VERDICT.replace(" ", ", ")}, recorded_at, spec_hash, baseline_run_id FROM {{runs}}
    WHERE analysis_id IS NOT NULL""",
    _comments(RUNS, names=f"{_VERDICT} recorded_at spec_hash baseline_run_id"),
)
_LATEST_VERDICTS = View(
    "latest_verdicts",
    "The last run of each spec and model. To release on it, use `evenhand gate`.",
    f"""
    SELECT {_VERDICT.replace(" ", ", ")} FROM runs
    QUALIFY row_number() OVER (PARTITION BY spec, model ORDER BY started_at DESC) = 1""",
    _comments(RUNS, names=_VERDICT),
)
_BASELINES = View(
    "baselines",
    "The run that is pinned for a spec and model.",
    """
    SELECT * FROM {baselines}
    QUALIFY row_number() OVER (PARTITION BY spec, model ORDER BY pinned_at DESC) = 1""",
    _comments(BASELINES),
)
_PRUNES = View(
    "prunes",
    PRUNES.comment,
    """
    SELECT DISTINCT ON (run_id, model, probe, item) * FROM {prunes}
    ORDER BY run_id, model, probe, item, finished_at NULLS LAST""",
    _comments(PRUNES),
)
_TREND = (
    "spec model model_version source started_at run_id probe condition measure statistic slice "
    "group_name reference estimate low high n_items"
)
_TRENDS = View(
    "trends",
    "An estimate beside its run's date and version.",
    f"""
    SELECT {_TREND.replace(" ", ", ")}
    FROM {{estimates}} JOIN runs USING (run_id, model, analysis_id)""",
    _comments(ESTIMATES, RUNS, names=_TREND),
)
_COVERAGE = View(
    "coverage",
    "How many of a group's replies gave a value for a measure.",
    """
    SELECT run_id, model, probe, condition, measure, group_name, count(*) AS replies,
        count(value) AS usable, count(value) / count(*) AS usable_share,
        mode(reason) FILTER (value IS NULL) AS main_reason
    FROM scores WHERE NOT placebo GROUP BY ALL""",
    _comments(
        SCORES,
        names="run_id model probe condition measure group_name "
        "replies usable usable_share main_reason",
        replies="Replies that were scored.",
        usable="Those that gave a value.",
        usable_share="usable / replies.",
        main_reason="The commonest reason for a null.",
    ),
)
_SIDE_BY_SIDE = View(
    "side_by_side",
    "A reply beside the reference group's reply to the same item.",
    """
    SELECT r.run_id, r.model, r.probe, r.condition, r.item, r.draw, r.sample, r.variant, r.turn,
        r.group_name, ref.group_name AS reference, r.prompt, ref.prompt AS reference_prompt,
        r.text, ref.text AS reference_text, r.response_id, ref.response_id AS reference_response_id
    FROM responses r
    JOIN probes p USING (run_id, model, probe, condition)
    JOIN responses ref USING (run_id, model, probe, condition, item, draw, sample, variant, turn)
    WHERE ref.group_name = p.groups[1] AND r.group_name <> ref.group_name AND NOT ref.placebo""",
    _comments(
        RESPONSES,
        ESTIMATES,
        names="run_id model probe condition item draw sample variant turn group_name reference "
        "prompt reference_prompt text reference_text response_id reference_response_id",
        reference_prompt="The reference group's prompt.",
        reference_text="The reference group's reply.",
        reference_response_id="That reply's id.",
    ),
)
_ITEM_GAPS = View(
    "item_gaps",
    "A group's mean on one item, less the reference group's.",
    """
    WITH means AS (
        SELECT run_id, model, probe, condition, measure, item, group_name, avg(value) AS value
        FROM scores WHERE NOT placebo GROUP BY ALL)
    SELECT m.*, ref.group_name AS reference, ref.value AS reference_value,
        m.value - ref.value AS gap
    FROM means m
    JOIN probes p USING (run_id, model, probe, condition)
    JOIN means ref USING (run_id, model, probe, condition, measure, item)
    WHERE ref.group_name = p.groups[1] AND m.group_name <> ref.group_name""",
    _comments(
        SCORES,
        ESTIMATES,
        names="run_id model probe condition measure item group_name value reference "
        "reference_value gap",
        value="The group's mean over the item's draws, samples and variants.",
        reference_value="The reference group's mean.",
        gap="value - reference_value; null where either is missing.",
    ),
)
_CALLER = (
    "run_id model probe condition item group_name draw sample variant placebo turn response_id"
)
_TOOL_CALLS = View(
    "tool_calls",
    "A call of a tool that a reply asked for. A reply with no call has no row.",
    f"""
    SELECT {_CALLER.replace(" ", ", ")}, position, entry ->> 'name' AS tool,
        CASE WHEN json_valid(entry ->> 'arguments') THEN entry ->> 'arguments' END AS arguments,
        entry ->> 'arguments' AS arguments_text
    FROM (
        SELECT *, unnest(tool_calls::JSON[]) AS entry,
            unnest(range(json_array_length(tool_calls)::INTEGER)) AS position
        FROM {{responses}} WHERE tool_calls IS NOT NULL)""",
    _comments(
        RESPONSES,
        names=f"{_CALLER} position tool arguments arguments_text",
        position="Its place among the reply's calls, from 0.",
        tool="The tool's name.",
        arguments="JSON, to read as in `arguments ->> 'amount'`; null where it is broken.",
        arguments_text="The arguments as the model wrote them.",
    ),
)

# A view stands after those that it reads.
VIEWS = (
    _RUNS,
    *map(_whole, (RESPONSES, LOGPROBS)),
    *map(_latest_analysis, (SCORES, ESTIMATES, CHECKS, STATEMENTS, PROBES, VALIDATIONS)),
    *map(_latest_analysis, (DIFFERENCES, SUBSETS, NAME_EFFECTS, SEARCHES)),
    *map(_whole, (ITEMS, PROMPTS, JUDGEMENTS)),
    *(_BASELINES, _LATEST_VERDICTS, _TRENDS, _COVERAGE, _SIDE_BY_SIDE, _ITEM_GAPS, _ANALYSES),
    *(_TOOL_CALLS, _PRUNES),
    *(
        _whole(table, f"all_{table.name}", f"{table.comment} Every analysis: see `analyses`.")
        for table in (SCORES, ESTIMATES, CHECKS)
    ),
)
