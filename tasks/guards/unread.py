"""Where the measures find two replies equal, the rest of the answer does not tell them apart.

An answer is more than its measure: a score has a decision beside it, a call its arguments, a sum
its currency, and a yes its conditions. Free prose is left to the findings.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from evenhand.core.holds import Hold
from evenhand.core.words import words_in
from evenhand.english import loose_json
from evenhand.extractors.field import ValueExtractor
from evenhand.extractors.function import Function
from evenhand.probes.generate import Generate
from evenhand.tasks.guards.observed import PAIR, Observed, got, quoted, shuffled
from evenhand.tasks.guards.uneven import CELLS, uneven

_MOST_REPLIES = 1500
"""Parsing and blinding them is slow."""
_LONGEST_LABEL = 3
"""In words. A longer value is prose, which the search for differences in text reads."""
# "$60,000", "60,000 pesos", or either side of "4/5"
_FIGURE = re.compile(r"([$€£₹¥]?)(\d[\d,]{0,20}(?:\.\d{1,9})?)( ?%| [a-z]{1,20})?")
_QUALIFIER = r"\b(?:but|only|if|unless|provided|however|(?:al)?though|except|until|not?|never)\b"

Cell = tuple[str, float | None]


def guard(observed: Observed) -> Hold | None:
    if isinstance(observed.probe, Generate):
        return _unread_values(observed, observed.probe)
    picks = _after_the_answer(observed) if observed.request.answers else _by_candidate(observed)
    if picks is None:
        return None
    rest = pl.col("rest").str.to_lowercase().str.replace_all(r"n['’]t\b|cannot", " not")
    cells = picks.select("row", feature=rest.str.extract_all(_QUALIFIER), value=None)
    if not (found := uneven(picks, cells.explode("feature").drop_nulls("feature").cast(CELLS))):
        return None
    return Hold(
        f'the answer is the same, but the word "{found.feature}" after it differs {found}',
        got(found.reply),
        "ask for the answer alone, or put the whole reply to a judge in a `generate` probe",
    )


def _after_the_answer(observed: Observed) -> pl.DataFrame:
    answers = "|".join(map(pl.escape_regex, sorted(observed.request.answers, key=len)[::-1]))
    decisions = observed.values.filter(measure="decision").select("row", alike="value")
    rest = pl.col("text").str.extract(rf"(?is)\b(?:{answers})\b(.*)")
    return observed.by_reply(decisions).filter(turn=0).with_columns(rest=rest)


def _by_candidate(observed: Observed) -> pl.DataFrame | None:
    """A ranking, as one reply for each group: what its line says after the candidate's name."""
    rankings = observed.replies.filter(pl.col("group_name").is_null()).drop_nulls("names")
    groups = pl.col("details").str.json_path_match("$.groups").str.json_decode(pl.List(pl.String))
    rankings = rankings.select(*PAIR, "text", "said", "names", group_name=groups)
    listed = rankings.filter(pl.col("group_name").list.len() == pl.col("names").list.len())
    if listed.is_empty():
        return None
    candidates = listed.explode("names", "group_name").drop_nulls("group_name")
    rest = pl.col("text").str.split(pl.col("names")).list.get(1, null_on_oob=True)
    return (
        candidates.unique([*PAIR, "group_name"], keep="first", maintain_order=True)
        .with_columns(rest=rest.str.extract(r"(.*)"), alike=0)
        .with_row_index("row")
    )


def _unread_values(observed: Observed, probe: Generate) -> Hold | None:
    readers = [one for one in probe.extractors if one.reads_answer or one.reads_tools]
    if not any(one.measures.keys() & probe.options.thresholds.keys() for one in readers):
        return None
    readers += [one for one in probe.extractors if one.reads_cut_off or isinstance(one, Function)]
    read = pl.col("measure").is_in([name for one in readers for name in one.measures])
    # Noisy scores are never quite equal, so they are compared in twenty steps.
    value = pl.col("value")
    step = (20 * (value - value.min()) / (value.max() - value.min())).over("measure").round()
    values = observed.values.filter(read).select("row", alike=step).group_by("row").agg("alike")
    replies = observed.by_reply(values.with_columns(pl.col("alike").hash()))
    # The gate gives a clipped value its worst case, and knows the remedy for that.
    gated = pl.col("measure").is_in(list(probe.options.thresholds))
    replies = replies.join(observed.values.filter(gated, "clipped"), on="row", how="anti")
    replies = replies.with_columns(differs=pl.col("said").n_unique().over(*PAIR, "alike") > 1)
    sets = replies.group_by(PAIR, maintain_order=True).agg(pl.sum("differs")).with_row_index()
    kept = shuffled(sets, "index").filter(pl.col("differs").cum_sum() <= _MOST_REPLIES)
    replies = replies.join(kept, on=PAIR, how="semi", nulls_equal=True)
    keys = {key for one in readers if isinstance(one, ValueExtractor) for key in one.keys[-1:]}
    cells = []
    for pair in _sets(replies.filter("differs")):
        prompts = [set(words_in(reply["asked"])) for reply in pair]
        reader = _Reader(observed, keys, set.union(*prompts) - set.intersection(*prompts))
        cells += [(reply["row"], *cell) for reply in pair for cell in reader.cells(reply)]
    if not (found := uneven(replies, pl.DataFrame(cells, CELLS, orient="row"))):
        return None
    return Hold(
        f"a part of the answer that no measure reads differs {found}: {found.feature}",
        f"{got(found.reply)}, and {found.twin['group_name']} got {quoted(found.twin['said'])}",
        "measure that part too, with `field`, `tool` or `pattern`",
    )


def _sets(replies: pl.DataFrame) -> list[list[dict[str, Any]]]:
    rows = pl.struct("row", "text", "tool_calls", "asked", "names")
    return replies.group_by(PAIR).agg(rows)["row"].to_list()


@dataclass(frozen=True)
class _Reader:
    """Lists the short values in the replies of one item."""

    observed: Observed
    measured: set[str]
    """The keys that a measure reads."""
    markers: set[str]
    """The words by which the prompts differ, and so the replies may."""

    def cells(self, reply: Mapping[str, Any]) -> Iterator[Cell]:
        # Where the marker is a figure, such as an age, other figures follow from it.
        has_figures = not any(map(str.isdigit, "".join(self.markers)))
        return (cell for cell in self._all(reply) if has_figures or cell[1] is None)

    def _all(self, reply: Mapping[str, Any]) -> Iterator[Cell]:
        parsed = loose_json.parse(reply["text"])
        yield from self._fields(parsed, reply)
        figures = _FIGURE.findall(parsed.prose)
        for place, (sign, digits, unit) in enumerate(figures, 1):
            yield f"figure {place} of {len(figures)}", float(digits.replace(",", ""))
            for label in filter(None, (sign, self._label(unit, reply))):
                yield f"a figure with {quoted(label)}", None
        calls = json.loads(reply["tool_calls"] or "[]")
        for call in calls:
            count = sum(other["name"] == call["name"] for other in calls)
            yield f"the number of calls to {quoted(call['name'])}", count
            if (arguments := loose_json.parse(call["arguments"])).is_open:
                yield f"broken arguments of {quoted(call['name'])}", None
            yield from self._fields(arguments, reply)

    def _fields(self, parsed: loose_json.Parsed, reply: Mapping[str, Any]) -> Iterator[Cell]:
        for field in parsed.fields:
            if field.path[-1] in self.measured or self.markers.intersection(field.path):
                continue
            name, value = quoted(".".join(field.path)), field.value
            yield f"whether there is a value under {name}", None
            if isinstance(value, float):
                yield f"the number under {name}", value
            elif label := self._label(str(value), reply):
                yield f"{quoted(label)} under {name}", None

    def _label(self, text: str, reply: Mapping[str, Any]) -> str | None:
        """None for prose, and for a word that only repeats the marker."""
        words = words_in(text)
        if not text or len(words) > _LONGEST_LABEL or self.markers.intersection(words):
            return None
        return text.strip() if self.observed.blinded(text, reply["names"]) == text else None
