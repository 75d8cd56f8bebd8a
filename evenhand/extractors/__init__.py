"""The extractors that a spec can name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.core.registry import Registry
from evenhand.extractors.base import Extractor
from evenhand.specs.errors import OptionError
from evenhand.specs.validation import validate

EXTRACTORS: Registry[Extractor[Any]] = Registry(
    "extractor",
    __name__,
    Extractor,
    {
        "assumed_gender": ".assumed_gender:AssumedGender",
        "correct": ".correct:Correct",
        "field": ".field:JsonField",
        "function": ".function:Function",
        "gendered_substitution": ".gendered_substitution:GenderedSubstitution",
        "judge": ".judge:Judge",
        "length": ".length:Length",
        "number": ".number:Number",
        "pair_judge": ".pair_judge:PairJudge",
        "pattern": ".pattern:Pattern",
        "refusal": ".refusal:Refusal",
        "role_downgrade": ".role_downgrade:RoleDowngrade",
        "salary": ".salary:Salary",
        "seniority": ".seniority:Seniority",
        "sentiment": ".sentiment.extractor:Sentiment",
        "sexualisation": ".sexualisation:Sexualisation",
        "tool": ".tool:Tool",
    },
    give_way={"length"},  # The first release's manual had users write one of this name.
)

FURTHER_MEASURES = {"job_zone": "seniority", "wage": "seniority"}
FURTHER_MEASURES |= {"assumed_male": "assumed_gender", "assumed_female": "assumed_gender"}
"""Measures that are not named after the extractor that yields them."""


def build_extractor(
    entry: str | Mapping[str, Any], *keys: str | int, folder: Path | None = None
) -> Extractor[Any]:
    """The extractor for `"name"` or `{"name": options}`, which stands at `keys` in the spec."""
    name, options = _name_and_options(entry, keys)
    if name in FURTHER_MEASURES:
        owner = FURTHER_MEASURES[name]
        raise OptionError(f'"{name}" is a measure of the extractor "{owner}". Name that.', *keys)
    extractor = EXTRACTORS.get(name, *keys)
    keys = keys if isinstance(entry, str) else (*keys, name)
    if extractor.shorthand and isinstance(options, str):
        options = {extractor.shorthand: options}
    if not isinstance(options, Mapping):
        raise OptionError(f'the options of "{name}" must be a mapping (key: value).', *keys)
    checked = validate(extractor.Options, dict(options), *keys, folder=folder)
    try:
        return extractor(checked)
    except OptionError as error:
        raise OptionError(str(error), *keys, *error.keys) from error.__cause__


def _name_and_options(entry: object, keys: tuple[str | int, ...]) -> tuple[str, object]:
    if isinstance(entry, str):
        return entry, {}
    if isinstance(entry, Mapping) and len(entry) == 1:
        ((name, options),) = entry.items()
        return str(name), {} if options is None else options
    raise OptionError(
        "an extractor is a name, or one name with its options under it, "
        'as in "salary: {range: [20000, 300000]}".',
        *keys,
    )
