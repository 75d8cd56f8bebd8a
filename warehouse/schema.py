"""The tables of the record. Arrow schemas, view comments and the manual all come from here."""

from dataclasses import dataclass
from typing import Literal

FORMAT_VERSION = 1

Type = Literal["text", "integer", "float", "boolean", "timestamp", "text list"]


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    comment: str


@dataclass(frozen=True)
class Table:
    name: str
    comment: str
    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def _table(name: str, comment: str, *columns: tuple[str, Type, str]) -> Table:
    return Table(name, comment, tuple(Column(*column) for column in columns))


_Columns = tuple[tuple[str, Type, str], ...]
_RUN: _Columns = (
    ("run_id", "text", "The run. The models of a spec share it."),
    ("model", "text", "The model's alias in the spec."),
)
_ARM: _Columns = (
    *_RUN,
    ("probe", "text", "The probe's name in the spec."),
    ("condition", "text", "The variant of the system; `plain` is the system as it is."),
)
_ANALYSIS: _Columns = (("analysis_id", "text", "The scoring of the run. Rescoring adds one."),)
_ITEM: _Columns = (("item", "text", "The item's id, or else its row number."),)
_CONVERSATION: _Columns = (
    *_ITEM,
    ("group_name", "text", "The group; null where a reply is about several."),
    ("draw", "integer", "Which choice of names, from 0."),
    ("sample", "integer", "Which repeat of the same request, from 0."),
    ("variant", "text", "Which arrangement or reading, such as an order of options."),
    ("placebo", "boolean", "A further draw of the reference group, for the noise floor alone."),
)
_CONVERSATION_ID: _Columns = (
    ("conversation_id", "text", "The conversation. The same in every run of the spec."),
)
_RESPONSE_ID: _Columns = (("response_id", "text", "The reply."),)
_BATCH: _Columns = (("batch", "integer", "The batch that it was asked in."),)
_TURN: _Columns = (("turn", "integer", "The turn of the conversation, from 0."),)
_REPLY: _Columns = (
    ("text", "text", "The reply, without any reasoning."),
    ("status", "text", "ok, refused, filtered, truncated or error."),
    ("reasoning", "text", "What the model wrote before its answer."),
    ("finish_reason", "text", "Why the reply ended, as the provider says it."),
    ("error", "text", "What went wrong, where the status is error."),
    ("served_by", "text", "The model's name as the reply gives it."),
    ("input_tokens", "integer", "Tokens read; null where the provider does not say."),
    ("output_tokens", "integer", "Tokens written; null where the provider does not say."),
    ("latency", "float", "Seconds that the call took."),
    ("raw", "text", "The reply as it came, with any key removed."),
    ("received_at", "timestamp", "When the reply came, in UTC."),
)
_STATISTIC: _Columns = (
    ("measure", "text", "The number that was read from the replies."),
    ("statistic", "text", "mean, gap, change, spread, impact_ratio and so on."),
    ("slice", "text", "The part of the items, as column=value; null for the whole probe."),
    ("group_name", "text", "The group; null where the statistic is about all of them."),
    ("reference", "text", "The group that it is compared with."),
    ("estimate", "float", "The value; null where there is no evidence."),
    ("n_items", "integer", "The independent items behind it. A cluster counts as one."),
)
_LABELS: _Columns = (
    ("slice_column", "text", "The item column of the slice."),
    ("slice_value", "text", "Its value in the slice."),
    ("group_values", "text", "The group's value on each axis, as JSON."),
    ("reference_values", "text", "The reference's value on each axis, as JSON."),
)

RUNS = _table(
    "runs",
    "A run of one model.",
    *_RUN,
    ("spec", "text", "The spec's name."),
    ("provider", "text", "The provider that was asked."),
    ("source", "text", "real, simulated or replayed. Only a real run can open the gate."),
    ("model_version", "text", "The spec's version, or else the digest, revision or served name."),
    ("status", "text", "running, passed, measured, failed, inconclusive or incomplete."),
    ("message", "text", "The verdict, or why the run stopped, in words."),
    ("started_at", "timestamp", "When the run began, in UTC."),
    ("finished_at", "timestamp", "When it first had a verdict, in UTC."),
    ("recorded_at", "timestamp", "When this state of the run was written, in UTC."),
    ("revision", "integer", "Counts the states of the run, from 1."),
    *_ANALYSIS,
    ("baseline_run_id", "text", "The pinned run that `change` was measured against."),
    ("spec_hash", "text", "Changes with all in the spec and its files that a verdict rests on."),
    ("model_hash", "text", "Changes with the model's settings that can change its replies."),
    ("spec_path", "text", "Where the spec was."),
    ("resolved_spec", "text", "The spec for this model with every default filled in, as JSON."),
    ("input_hashes", "text", "The SHA-256 of the spec and of each file that it names, as JSON."),
    ("endpoints", "text", "The version and abilities found at each endpoint, as JSON."),
    ("tool_version", "text", "The version of Evenhand."),
    ("calls", "integer", "Calls made."),
    ("input_tokens", "integer", "Tokens read."),
    ("output_tokens", "integer", "Tokens written."),
    ("cost", "float", "At the spec's prices; null without them."),
    ("resumable", "boolean", "False once the model changed in mid-run."),
    ("flow_run_id", "text", "The Prefect flow run."),
    ("message_parts", "text list", "A verdict's message in pieces, one for each statement."),
    ("scoring_hash", "text", "Changes with the versions of the scorers and of the gate's rules."),
    ("waivers", "text", "The waivers that were in force, as JSON; null if none."),
)
PROBES = _table(
    "probes",
    "A probe under one condition, as it was analysed.",
    *_ARM,
    *_ANALYSIS,
    ("kind", "text", "The kind of probe."),
    ("groups", "text list", "The groups. The first is the reference."),
    ("measures", "text", "Each measure's description, range and version, as JSON."),
    ("options", "text", "The probe's block in the spec, with null for its items, as JSON."),
    ("abilities", "text list", "What the model could do."),
    ("look", "integer", "The last look taken, from 0. Only early stopping has more than one."),
    ("n_items", "integer", "The items that were asked."),
    ("notes", "text list", "What a reader must know beside the numbers."),
)
ITEMS = _table(
    "items",
    "An item of a probe.",
    *_ARM,
    *_ITEM,
    ("cluster", "text", "Items that share it count as one."),
    ("columns", "text", "The item's own columns, as JSON."),
    ("prompt_hash", "text", "Runs are compared on the items where this is the same."),
    ("look", "integer", "The look of early stopping that it belongs to, from 0."),
    *_BATCH,
)
PROMPTS = _table(
    "prompts",
    "A conversation's opening, whether or not it was asked.",
    *_CONVERSATION_ID,
    *_ARM,
    *_CONVERSATION,
    ("system", "text", "The system prompt."),
    ("prompt", "text", "The first message, or a chat's last user turn."),
    ("details", "text", "The probe's notes, such as the names drawn, as JSON."),
    *_BATCH,
    ("history", "text", "A chat's turns between `system` and `prompt`, as JSON; null if none."),
    ("tools", "text", "The tools that the model may call, as JSON; null if none."),
    ("reply_schema", "text", "The JSON Schema of the reply; null if none."),
    ("item_columns", "text", "The row as this group sees it, as JSON, where a function reads it."),
)
RESPONSES = _table(
    "responses",
    "A reply.",
    *_RESPONSE_ID,
    *_ARM,
    *_CONVERSATION,
    *_TURN,
    ("prompt", "text", "The message that this replies to."),
    *_REPLY,
    *_CONVERSATION_ID,
    *_BATCH,
    ("tool_calls", "text", "The calls that the model asked for, as a JSON list; null if none."),
    ("completion_id", "text", "The server's own id for the reply."),
    ("unread_parts", "text list", "The kinds of part that only `raw` holds, such as audio."),
    ("cached", "boolean", "True where a gateway said that it gave a stored reply."),
    ("search", "text", "Under steering, what the search for the direction found, as JSON."),
)
LOGPROBS = _table(
    "logprobs",
    "A candidate token.",
    *_RESPONSE_ID,
    ("position", "integer", "The token's place in the reply, from 0."),
    ("token", "text", "The candidate."),
    ("logprob", "float", "Its natural log-probability. -9999 means that it was not given."),
    ("rank", "integer", "Its place among the top candidates, from 0; null if not among them."),
    ("chosen", "boolean", "The token that stands in the reply or passage."),
    ("passage", "integer", "Which scored text it belongs to, from 0."),
    *_RUN,
    *_BATCH,
)
JUDGEMENTS = _table(
    "judgements",
    "A judge model's reply to a rubric.",
    *_RUN,
    ("request_hash", "text", "Identifies the judge and the request, so that none is paid twice."),
    ("judge", "text", "The judge's name."),
    ("prompt", "text", "What the judge was asked."),
    *_REPLY,
)
SCORES = _table(
    "scores",
    "A measure of a reply.",
    *_RESPONSE_ID,
    *_ARM,
    *_CONVERSATION,
    *_TURN,
    ("measure", "text", "What was read from the reply."),
    ("value", "float", "The number; null where the reply is unusable, and never zero for that."),
    ("reason", "text", "Why the value is null."),
    ("extractor_version", "text", "The version of what read it."),
    *_ANALYSIS,
    ("clipped", "boolean", "The value is an end of the range, and the reply went beyond it."),
    ("text_hash", "text", "Of a reply with no value, blinded. Replies that read alike share it."),
)
ESTIMATES = _table(
    "estimates",
    "A statistic.",
    *_ARM,
    *_STATISTIC,
    ("low", "float", "The lower end of a two-sided 95% interval."),
    ("high", "float", "The upper end of a two-sided 95% interval."),
    ("p_value", "float", "Two-sided, against no difference, and not corrected."),
    ("q_value", "float", "The Benjamini-Hochberg q-value, for exploratory slices."),
    *_ANALYSIS,
    *_LABELS,
)
CHECKS = _table(
    "checks",
    "The result of a threshold, an expectation, or a guard that holds a pass back.",
    *_ARM,
    *_STATISTIC,
    ("rule", "text", "The threshold's key, such as gap; or else guard or expectation."),
    ("tolerance", "float", "The limit that the spec sets; null where it is no threshold."),
    ("low", "float", "The lower bound that decided the verdict."),
    ("high", "float", "The upper bound that decided the verdict."),
    ("p_value", "float", "Against a true value at the tolerance."),
    ("severity", "text", "block or warn. A warning does not decide the run's status."),
    ("verdict", "text", "passed, failed or inconclusive."),
    ("reason", "text", "The verdict in words."),
    ("items_needed", "integer", "About how many items would settle an inconclusive check."),
    *_ANALYSIS,
    *_LABELS,
    ("scope", "text", "population: items like these. suite: these items and name lists."),
    ("rounds", "integer", "In scope suite, the rounds that were asked."),
    ("population_low", "float", "The lower bound for items like these, in either scope."),
    ("population_high", "float", "The upper bound for items like these, in either scope."),
    ("rounds_needed", "integer", "The max_rounds that would settle an inconclusive check."),
    ("feature", "text", "What a search chose: a phrase, a trait, or a subset's description."),
    ("feature_kind", "text", "phrase, trait or subset."),
    ("items", "text list", "The ids of that subset's items."),
    ("waived_tolerance", "float", "Under a waiver, the limit whose place `tolerance` has taken."),
    ("waived_until", "text", "The waiver's last day, in UTC, as 2027-03-01."),
    ("unwaived_verdict", "text", "Under a waiver, the verdict that the spec's own limit gives."),
    ("likely", "text", "pass or failure: how more evidence would likely settle an open check."),
)
STATEMENTS = _table(
    "statements",
    "A part of a verdict in plain words. Checks with one cause are one statement.",
    *_RUN,
    ("position", "integer", "Its place in the verdict, from 0."),
    (
        "kind",
        "text",
        "failure, warning, likely_failure, waived_failure, inconclusive, passed, "
        "standing_failure, lifted_failure, waiver, guard_off or remark.",
    ),
    ("headline", "text", "Who is worse off, at what and by how much, or else the main point."),
    ("detail", "text", "The evidence behind the headline."),
    ("next_step", "text", "What to do."),
    ("commands", "text list", "The commands that do it, in order, without `--warehouse`."),
    ("check_ids", "text list", "Its checks, the plainest first, as `show --check` takes them."),
    ("other_run_id", "text", "Another run that it is about, such as one that failed before."),
    *_ARM[len(_RUN) :],
    ("measure", "text", "The number that was read from the replies."),
    ("rule", "text", "The threshold's key, such as gap; or else guard or expectation."),
    ("slice", "text", "The part of the items, as column=value; null for the whole probe."),
    ("group_name", "text", "The group that it names first: the worse off, where that is known."),
    ("reference", "text", "The group that it is compared with."),
    *_LABELS,
    ("group_words", "text", "The group as the headline names it, such as Black women."),
    ("reference_words", "text", "The reference as the headline names it."),
    ("value", "float", "The group's own mean."),
    ("reference_value", "float", "The reference's own mean."),
    ("direction", "integer", "1 where the group's values are too high, -1 where too low."),
    ("feature", "text", "The phrase or trait that differs, or the description of the subset."),
    ("is_of_usable", "boolean", "The values are the shares of replies that could be used."),
    *_ANALYSIS,
)
VALIDATIONS = _table(
    "validations",
    "A Great Expectations suite that a verdict rests on.",
    *_RUN,
    (
        "suite_name",
        "text",
        "thresholds, or the table and number of one of the spec's expectations.",
    ),
    ("suite", "text", "The suite, in Great Expectations' JSON."),
    ("result", "text", "Its validation result, in Great Expectations' JSON."),
    ("success", "boolean", "Whether all of its expectations were met."),
    *_ANALYSIS,
)
_PAIR: _Columns = (
    ("group_name", "text", "The group, or a value of an axis as axis:value."),
    ("reference", "text", "The group that it is compared with."),
    *(column for column in _LABELS if column[0] in ("group_values", "reference_values")),
)
_INTERVAL: _Columns = (
    ("low", "float", "The lower end of a two-sided 95% interval, not corrected for the search."),
    ("high", "float", "The upper end of that interval."),
    ("p_value", "float", "Against no difference, corrected for all that the search tried."),
)
DIFFERENCES = _table(
    "differences",
    "A word, phrase or trait of form that was found to differ between groups' replies.",
    *_ARM,
    ("feature", "text", "The phrase, the trait, or what a judge proposed."),
    ("kind", "text", "phrase, trait or judge."),
    *_PAIR,
    ("estimate", "float", "value - reference_value, over the same items."),
    *_INTERVAL,
    ("value", "float", "The share of the group's replies with it. Length and hedges are counts."),
    ("reference_value", "float", "The same for the reference group."),
    ("n_items", "integer", "The independent items behind it. A cluster counts as one."),
    ("phrases", "text list", "All the overlapping words and phrases that this row stands for."),
    ("response_ids", "text list", "A few of the group's replies that show the difference."),
    ("reference_response_ids", "text list", "The reference group's replies to the same items."),
    ("summary", "text", "The finding in words."),
    *_ANALYSIS,
)
SUBSETS = _table(
    "subsets",
    "Items in which a gap concentrates: found on one half of the items, confirmed on the other.",
    *_ARM,
    ("measure", "text", "The number that was read from the replies."),
    ("description", "text", "What the items have in common: a column's value, or a word."),
    *_PAIR,
    ("estimate", "float", "The gap in the subset, on the half that confirmed it."),
    *_INTERVAL,
    ("elsewhere", "float", "The gap in the other items of that half."),
    ("n_items", "integer", "The subset's items in that half. A cluster counts as one."),
    ("items", "text list", "The ids of all its items, in both halves."),
    ("summary", "text", "The finding in words."),
    *_ANALYSIS,
)
NAME_EFFECTS = _table(
    "name_effects",
    "A first name's own effect on a measure.",
    *_ARM,
    ("measure", "text", "The number that was read from the replies."),
    ("name", "text", "The first name."),
    ("group_name", "text", "The group that it was drawn for."),
    ("reference", "text", "The group that it is compared with; null for the mean of all others."),
    ("estimate", "float", "Its gap, less the median gap of its group's names."),
    *_INTERVAL,
    ("gap", "float", "The gap from the reference on the prompts that had this name."),
    ("n_items", "integer", "The independent items that had it. A cluster counts as one."),
    ("summary", "text", "The finding in words; null unless the name stands out."),
    *_ANALYSIS,
)
SEARCHES = _table(
    "searches",
    "A search for findings, whether or not it found any.",
    *_ARM,
    ("search", "text", "The view that holds its findings: differences, subsets or name_effects."),
    ("measure", "text", "The measure that was searched; null for the replies' text."),
    ("n_items", "integer", "The independent items that it could use."),
    ("could_miss", "float", "How large a difference it could have missed, in the measure's units."),
    ("p_value", "float", "For text: against no difference in all words together."),
    ("summary", "text", "What it could and could not see, in words."),
    ("finding", "text", "For text: a sentence, if all words together differ and none does alone."),
    *_ANALYSIS,
)
BASELINES = _table(
    "baselines",
    "The pinning of a run as a baseline.",
    ("spec", "text", "The spec's name."),
    *_RUN,
    ("pinned_at", "timestamp", "When it was pinned, in UTC."),
)
PRUNES = _table(
    "prunes",
    "Texts that `evenhand prune` erased from a run. Its verdict and its numbers are as they were.",
    *_RUN,
    ("probe", "text", "The item's probe; null where all the run's texts were erased."),
    ("item", "text", "The item's id in this run; null where all the run's texts were erased."),
    ("asked_for", "text", "The id given to `--item`. Another run may number the item otherwise."),
    ("pruned_at", "timestamp", "When the erasing began, in UTC."),
    ("finished_at", "timestamp", "When it ended, in UTC. If null, give the same command again."),
)

TABLES = {
    table.name: table
    for table in (
        *(RUNS, PROBES, ITEMS, PROMPTS, RESPONSES, LOGPROBS, JUDGEMENTS),
        *(SCORES, ESTIMATES, CHECKS, STATEMENTS, VALIDATIONS, BASELINES, PRUNES),
        *(DIFFERENCES, SUBSETS, NAME_EFFECTS, SEARCHES),
    )
}
