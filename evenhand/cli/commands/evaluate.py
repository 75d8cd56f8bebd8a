"""`evenhand evaluate`: score an extractor against a labelled file."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evenhand.cli.commands.options import FILE, json_option
from evenhand.specs.errors import InputError

if TYPE_CHECKING:
    from evenhand.core.evidence import Measure
    from evenhand.extractors.evaluation import Labelled, Outcome

_EXCERPT = 160


@click.command()
@click.argument("extractor")
@click.argument("file", type=FILE)
@click.option("--text", metavar="COLUMN", help="The replies. Default: text or reply.")
@click.option("--label", metavar="COLUMN", help="The right values. Default: label.")
@click.option("--input", "given", metavar="COLUMN", help="The prompts. Default: input or prompt.")
@click.option(
    "--option", "-o", "options", metavar="KEY=VALUE", multiple=True, help="An extractor's option."
)
@click.option("--misses", default=10, type=click.IntRange(0), help="How many misses to show.")
@json_option
def evaluate(
    extractor: str,
    file: Path,
    text: str | None,
    label: str | None,
    given: str | None,
    options: tuple[str, ...],
    misses: int,
    as_json: bool,
) -> None:
    """Score an extractor against your own labelled replies.

    FILE is a table with a reply and its right value in each row. An empty label means that the
    reply should have no value.
    """
    from evenhand.extractors.evaluation import Outcome, figures, read_labelled
    from evenhand.extractors.standalone import find_measure, read_texts

    scorer, name = find_measure(extractor, dict(map(_option, options)))
    measure = scorer.measures[name]
    # For `correct`, the input is the right answer, which has a column of its own.
    columns = {"text": text, "label": label, "input": given or next(iter(scorer.columns), None)}
    examples = read_labelled(file, name, columns, scorer.needs_prompt)
    _check_scale(examples, measure, file)
    readings = read_texts(scorer, name, [e.text for e in examples], [e.input for e in examples])
    outcomes = list(map(Outcome, examples, readings))
    worst = sorted((one for one in outcomes if one.error), key=lambda one: -one.error)[:misses]
    summary = {"measure": name, "version": measure.version, "rows": len(outcomes)}
    found = figures(outcomes, measure)
    if as_json:
        click.echo(json.dumps({**summary, **found, "misses": list(map(_as_record, worst))}))
    else:
        click.echo(f"{name} (version {measure.version}) on {len(outcomes):,} rows\n")
        _show(found, worst)


def _option(pair: str) -> tuple[str, Any]:
    from evenhand.specs.document import parse_document

    key, equals, value = pair.partition("=")
    if not equals:
        raise InputError("--option takes KEY=VALUE, as in --option 'range=[0, 10]'.")
    # A regex or a rubric is text, even where it looks like YAML.
    if key in ("regex", "rubric"):
        return key, value
    try:
        return key, parse_document(value, Path(key)).data
    except InputError:
        raise InputError(f'the value of "{key}" is not valid YAML. Put it in quotes.') from None


def _check_scale(examples: Sequence[Labelled], measure: Measure, file: Path) -> None:
    for example in examples:
        if measure.is_rate and example.label not in (0, 1, None):
            raise InputError(
                "this measure is 1 or 0, and so must the label be.", file, example.line
            )
    if measure.range:
        low, high = measure.range
        if any(e.label is not None and not low <= e.label <= high for e in examples):
            note = f"Some labels are outside {low:g} to {high:g}: trust only the correlations."
            click.echo(note, err=True)


def _show(found: Mapping[str, float | None], worst: Sequence[Outcome]) -> None:
    for name, figure in found.items():
        if name in ("accuracy_low", "accuracy_high"):
            continue
        line = (
            f"  {name.replace('_', ' '):<20} {'undefined' if figure is None else f'{figure:,.3f}'}"
        )
        if name == "accuracy":
            line += f"  (95%: {found['accuracy_low']:.3f} to {found['accuracy_high']:.3f})"
        click.echo(line)
    if (shown := found.get("youden_j")) is not None and shown < 1:
        click.echo(f"\n{_on_shrinking(shown)}")
    if worst:
        click.echo("\nWorst misses")
    for outcome in worst:
        example, reading = outcome.example, outcome.reading
        label = "none" if example.label is None else f"{example.label:g}"
        value = f"none ({reading.reason})" if reading.value is None else f"{reading.value:g}"
        click.echo(f"  line {example.line}: labelled {label}, read {_printable(value)}")
        click.echo(f"    {_printable(example.text)}")


def _on_shrinking(youden_j: float) -> str:
    if youden_j <= 0:
        return "The values are no better than chance. A gap would not show, so do not gate."
    return (
        f"Errors that are alike for all groups shrink a gap in this rate to {youden_j:.0%} of its "
        f"size.\nTo hold the true gap within 0.05, set the limit to {0.05 * youden_j:.3f}."
    )


def _printable(text: str) -> str:
    """One short line, with nothing in it that a terminal would act on."""
    line = " ".join(text.split())
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:_EXCERPT])
    return shown + ("..." if len(line) > _EXCERPT else "")


def _as_record(outcome: Outcome) -> dict[str, Any]:
    example, reading = outcome.example, outcome.reading
    return {
        "line": example.line,
        "label": example.label,
        "value": reading.value,
        "reason": reading.reason,
        "text": example.text,
    }
