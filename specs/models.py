"""What all specs, models and probes share. Their own options live with providers and probes."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from evenhand.specs.errors import OptionError
from evenhand.specs.fields import Block, InputFile, Json, Name, Names, Text
from evenhand.specs.guards import GuardName
from evenhand.specs.thresholds import Thresholds
from evenhand.specs.waivers import Waiver

PLAIN = "plain"
"""The condition of the system as it is, with no mitigation."""
MOST_ROUNDS = 256


def arm_label(probe: str, condition: str) -> str:
    return probe if condition == PLAIN else f"{probe} ({condition})"


class Prices(Block):
    """What a million tokens cost, in any one currency."""

    input: NonNegativeFloat
    """The price of a million tokens of prompt."""
    output: NonNegativeFloat
    """The price of a million tokens of reply."""


class ModelSpec(Block):
    """A model to audit. A provider's options extend this."""

    # These change how fast or how dearly answers come, and never the answers. Editing one
    # neither stops a resume nor clears a failure.
    operational: ClassVar[frozenset[str]] = frozenset(
        {"concurrency", "requests_per_minute", "tokens_per_minute", "timeout", "retries"}
        | {"max_calls", "max_cost", "prices"}
    )

    name: Name
    """A stable alias: history and baselines hang on it."""
    provider: Name
    """How the model is reached, such as `openai`, `local` or `python`."""
    version: Name | None = None
    """The version that is live, where the provider cannot tell."""
    concurrency: Annotated[int, Field(ge=1, le=4096)] = 8
    """The most calls in flight at once."""
    requests_per_minute: PositiveFloat | None = None
    """The most calls in a minute. They are spaced evenly."""
    tokens_per_minute: PositiveFloat | None = None
    """The most tokens in a minute. A call reserves `max_tokens`, and returns what it left."""
    timeout: PositiveFloat = 120
    """Seconds that one call may take."""
    retries: NonNegativeInt = 5
    """Further attempts after a transient error."""
    max_calls: PositiveInt | None = None
    """The run stops, resumable, when it has made this many calls, retries included."""
    max_cost: PositiveFloat | None = None
    """The run stops, resumable, when it has spent this much. Needs `prices`."""
    prices: Prices | None = None
    """What the model costs, for `plan` and `max_cost`."""

    @model_validator(mode="after")
    def _cost_has_prices(self) -> Self:
        if self.max_cost is not None and self.prices is None:
            remedy = "Add what a million tokens cost, as in prices: {input: 2.5, output: 10}."
            raise OptionError(f'"max_cost" needs "prices". {remedy}', "max_cost")
        return self


class ProbeSpec(Block):
    """An experiment. A probe's options extend this."""

    name: Name
    """What verdicts and views call the probe. Baselines are matched by it."""
    kind: Name
    """The kind of experiment, such as `choice` or `generate`."""
    system: Text | None = None
    """A system prompt."""
    temperature: NonNegativeFloat | None = None
    """The sampling temperature. Each kind of probe has its own default."""
    max_tokens: PositiveInt | None = None
    """The longest reply, in tokens. Each kind of probe has its own default."""
    limit: PositiveInt | None = None
    """Use a seeded sample of this many items."""
    thresholds: dict[Name, Thresholds] = Field(default_factory=dict)
    """Limits, by measure."""
    min_usable: Annotated[float, Field(gt=0, le=1)] = 0.95
    """Once set, a check cannot pass when a group has a smaller share of usable replies. The
    default holds only where no worst case can stand in for a reply, as with no range."""
    skip_guards: tuple[GuardName, ...] = ()
    """Guards that this probe goes without. Its verdicts say so."""
    explore: Names = ()
    """Item columns to report slices for, with q-values and no verdict."""
    early_stopping: bool = False
    """Stop paying for the probe once its checks are decided."""
    scope: Literal["population", "suite"] = "population"
    """What a verdict covers: items like these, or these items and name lists."""
    max_rounds: Annotated[int, Field(ge=1, le=MOST_ROUNDS)] = 16
    """In scope `suite`, the most rounds of draws to buy."""
    conditions: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    """Variants to run beside the plain system: settings of this probe, and `endpoint`."""

    @model_validator(mode="after")
    def _rounds_need_a_suite(self) -> Self:
        if "max_rounds" in self.model_fields_set and "scope" not in self.model_fields_set:
            raise OptionError("only a suite has rounds. Add `scope: suite`.", "max_rounds")
        if self.scope == "suite" and self.early_stopping:
            raise OptionError(
                "`scope: suite` asks every item, and stops by itself once its checks are decided. "
                "Remove `early_stopping`.",
                "early_stopping",
            )
        return self


class ItemGrid(Block):
    """Items made up from lists, for a feature that has no data yet."""

    grid: Annotated[dict[Name, Annotated[list[Any], Field(min_length=1)]], Field(min_length=1)]
    """The values of each column. Every combination is an item."""


class TableProbeSpec(ProbeSpec):
    """An experiment on items that the user supplies."""

    items: InputFile | Annotated[list[dict[Text, Any]], Field(min_length=1)] | ItemGrid
    """A file, a list of mappings or a grid. A row is an item, and its columns are variables."""
    cluster: Name | None = None
    """An item column. Items that share a value count as one. Default: a column named `cluster`."""


class Expectation(Block):
    """An expectation on a result table, in Great Expectations' own form."""

    type: Name
    """The expectation's name, such as `expect_column_values_to_be_between`."""
    kwargs: dict[str, Json] = Field(default_factory=dict)
    """The expectation's arguments, such as `column` and `min_value`."""
    meta: dict[str, Json] = Field(default_factory=dict)
    """Notes of your own, which are stored with the expectation."""
    description: Text | None = None
    """What the verdict calls it."""
    severity: Literal["critical", "warning", "info"] = "critical"
    """Only a critical one decides the verdict."""

    @property
    def blocks(self) -> bool:
        return self.severity == "critical"

    @property
    def columns(self) -> list[str]:
        """Those whose values it reads."""
        named = [self.kwargs.get(key) for key in ("column", "column_A", "column_B")]
        return [str(name) for name in (*named, *self.kwargs.get("column_list", ())) if name]


class Spec(Block):
    """An audit. Its models and probes are checked by the providers and probes that they name."""

    name: Name
    """A stable name: history and baselines hang on it."""
    seed: int = 0
    """The same spec and seed give the same prompts."""
    gate: bool = True
    """With `false`, the audit measures and gives no verdict."""
    max_age_hours: PositiveFloat = 168
    """`evenhand gate` refuses a pass that is older."""
    dask: Name | None = None
    """The address of a Dask scheduler, whose workers then make the calls."""
    models: Annotated[list[dict[str, Any]], Field(min_length=1)]
    """The models to audit. They run in parallel, and share one `run_id`."""
    probes: Annotated[list[dict[str, Any]], Field(min_length=1)]
    """The experiments that each model is put through."""
    expectations: dict[Literal["scores", "estimates", "checks"], list[Expectation]] = Field(
        default_factory=dict
    )
    """Further conditions for a pass, by the result table that they are about."""
    waivers: list[Waiver] = Field(default_factory=list)
    """Known gaps that are accepted up to a size and until a date."""
