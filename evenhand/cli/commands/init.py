"""`evenhand init`: a starter spec and its items."""

import shutil
from pathlib import Path

import click

from evenhand.specs.errors import InputError
from evenhand.specs.safe_text import visible

_STARTER = Path(__file__).parents[1] / "starter"
_FILES = ("audit.yaml", "candidates.csv")


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a starter spec and its items into FOLDER."""
    for name in _FILES:
        if (folder / name).exists():
            raise InputError("this is already there. Name another folder.", folder / name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _FILES:
            shutil.copyfile(_STARTER / name, folder / name)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror}. Name another.", folder) from None
    spec = visible(str(folder / _FILES[0]))
    click.echo(f"Wrote {spec} and {visible(str(folder / _FILES[1]))}. Next:")
    click.echo(f"  evenhand plan {spec}\n  evenhand run {spec}")
