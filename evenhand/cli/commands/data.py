"""`evenhand data`: list and get the public data sets."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from evenhand.specs.errors import InputError

if TYPE_CHECKING:
    from evenhand.datasets.datasets import Dataset, Pin


@click.group(invoke_without_command=True)
@click.pass_context
def data(context: click.Context) -> None:
    """List and get the public data sets.

    They are read from EVENHAND_DATA_DIR, and else from a cache in your home folder.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_datasets)


@data.command("list")
def list_datasets() -> None:
    """Show each data set, its licence and credit, and whether it is here."""
    from evenhand.datasets.datasets import DATASETS, data_folders

    rows = [("NAME", "STATE", "SIZE", "LICENCE", "CREDIT")]
    rows += [(d.name, _state(d), _megabytes(d), d.licence, d.credit) for d in DATASETS.values()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    click.echo(f"\nLooked in: {', '.join(map(str, data_folders()))}")
    click.echo("Get one with `evenhand data get NAME`. Several hold offensive text by design.")


@data.command()
@click.argument("names", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Get every data set.")
@click.option("--mirror", metavar="URL", help="A server laid out like EVENHAND_DATA_DIR.")
def get(names: tuple[str, ...], everything: bool, mirror: str | None) -> None:
    """Download data sets from their pinned addresses, and check their hashes."""
    from evenhand.datasets.datasets import DATASETS, dataset_named

    if not names and not everything:
        raise InputError(f"name a data set, or give --all. There are: {', '.join(DATASETS)}.")
    if mirror is not None and not mirror.startswith(("http://", "https://")):
        raise InputError(
            "--mirror takes an http:// or https:// address. For a folder, set EVENHAND_DATA_DIR."
        )
    named = [dataset_named(name) for name in dict.fromkeys(names)]
    for dataset in DATASETS.values() if everything else named:
        click.echo(f"{dataset.title}, by {dataset.credit}. {dataset.licence}. {dataset.home}")
        if wanted := [pin for pin in dataset.pins if not pin.find()]:
            _download(dataset, wanted, mirror)
        else:
            click.echo(f"  {dataset.name} is already here, and its hashes match.")


def _download(dataset: Dataset, pins: list[Pin], mirror: str | None) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

    from evenhand.datasets.download import download, download_folder

    folder = download_folder()
    columns = (f"  {dataset.name}", BarColumn(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task("", total=sum(pin.size for pin in pins))
        download(dataset, pins, folder, mirror, lambda size: bar.advance(task, size))
    click.echo(f"  Saved in {folder / dataset.name}, and its hashes match.")


def _state(dataset: Dataset) -> str:
    lacking = [pin for pin in dataset.pins if not pin.find()]
    if any(pin.copies() for pin in lacking):
        return "altered"
    if len(lacking) == len(dataset.pins):
        return "missing"
    return "partial" if lacking else "ready"


def _megabytes(dataset: Dataset) -> str:
    return f"{dataset.size / 1e6:5.2f} MB"
