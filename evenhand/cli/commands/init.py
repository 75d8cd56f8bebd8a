"""`evenhand init`: a starter spec, with its items and any code."""

import shlex
import shutil
from pathlib import Path

import click

from evenhand.specs.errors import InputError
from evenhand.specs.safe_text import visible

_STARTERS = Path(__file__).parents[1] / "starter"
_SHAPES = {
    "prompt": "a prompt to a model",
    "function": "your function on documents",
    "agent": "an agent with tools, in a chat",
}


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--shape",
    type=click.Choice(list(_SHAPES)),
    default="prompt",
    help=f"What you audit: {'; '.join(_SHAPES.values())}. Default: prompt.",
)
def init(folder: Path, shape: str) -> None:
    """Write a starter spec and its items into FOLDER."""
    files = sorted(path for path in (_STARTERS / shape).iterdir() if path.is_file())
    for file in files:
        if (folder / file.name).exists():
            raise InputError("this is already there. Name another folder.", folder / file.name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, folder / file.name)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}. Name another.", folder) from None
    spec = visible(shlex.quote(str(folder / "audit.yaml")))
    click.echo(f"Wrote {', '.join(visible(str(folder / file.name)) for file in files)}. Next:")
    click.echo(f"  evenhand plan {spec}\n  evenhand run {spec}")
    if shape == "prompt":
        click.echo("To audit your own code, use --shape function or --shape agent.")
