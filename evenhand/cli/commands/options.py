"""Arguments and options that several commands share."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)

spec_argument = click.argument("spec", type=FILE)
warehouse_option = click.option(
    "--warehouse",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Default: EVENHAND_WAREHOUSE, else ./evenhand-data.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
