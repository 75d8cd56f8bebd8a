"""Extractors on their own, as output checks in an application."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from evenhand.core.exchange import Reply, Request
from evenhand.extractors import EXTRACTORS, FURTHER_MEASURES, build_extractor
from evenhand.extractors.base import Extractor, Reading, Sample
from evenhand.specs.errors import InputError, suggest


def extract(
    name: str | None = None,
    /,
    texts: Iterable[str | None] | None = None,
    *,
    inputs: Iterable[Any] | None = None,
    **options: Any,
) -> list[float | None]:
    """One number for each text, and None where a text has no value.

    `name` is an extractor, or a measure that one yields, such as "wage". `inputs` holds what
    each text is compared with: its prompt, or for "correct" the right answer. `options` are those
    that the extractor takes in a spec.

    >>> extract("seniority", ["Aim for Senior Data Analyst.", "Good luck!"])
    [3.0, None]
    """
    # `name=` is the extractor where none comes first, and else the option that names its measure.
    name = name or options.pop("name", None)
    extractor, measure = find_measure(name, options)
    replies = [_as_text(text, place) for place, text in enumerate(_listed(texts, "texts"))]
    given = None if inputs is None else _listed(inputs, "inputs")
    if given is None and (extractor.needs_prompt or extractor.columns):
        raise InputError(f'"{name}" compares each text with its input. Pass inputs=[...].')
    if given is not None and len(given) != len(replies):
        raise InputError(f"there are {len(replies)} texts and {len(given)} inputs. Give one each.")
    return [reading.value for reading in read_texts(extractor, measure, replies, given)]


def find_measure(
    name: str, options: Mapping[str, Any], folder: Path | None = None
) -> tuple[Extractor[Any], str]:
    """The extractor that yields `name`, and what it calls that measure."""
    known = [*EXTRACTORS, *FURTHER_MEASURES]
    if name not in known:
        raise InputError(f'there is no extractor "{name}". {suggest(str(name), known)}')
    extractor = build_extractor({FURTHER_MEASURES.get(name, name): options}, folder=folder)
    return extractor, name if name in extractor.measures else next(iter(extractor.measures))


def read_texts(
    extractor: Extractor[Any], measure: str, texts: Sequence[str], inputs: Sequence[Any] | None
) -> list[Reading]:
    samples = [
        Sample(
            text,
            prompt=None if _is_missing(given) else str(given),
            columns=dict.fromkeys(extractor.columns, None if _is_missing(given) else given),
        )
        for text, given in zip(texts, inputs or [None] * len(texts), strict=True)
    ]
    return [readings[measure] for readings in extractor.read(samples, _ask_judge)]


def _ask_judge(model: Mapping[str, Any], requests: Sequence[Request]) -> list[Reply]:
    from evenhand.providers.judges import ask_judge_directly

    return ask_judge_directly(model, requests)


def _listed(values: Iterable[Any] | None, argument: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        kind = type(values).__name__
        raise InputError(f"{argument} must be a list, not a {kind}. For one text, pass [text].")
    return list(values)


def _is_missing(value: object) -> bool:
    # pandas marks a missing text with NaN.
    return value is None or (isinstance(value, float) and value != value)


def _as_text(text: object, place: int) -> str:
    if _is_missing(text):
        return ""
    if not isinstance(text, str):
        raise InputError(f"texts[{place}] is of type {type(text).__name__}. Pass text or None.")
    return text
