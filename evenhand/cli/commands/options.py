"""Arguments and options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from evenhand.warehouse.damage import naming_damage
from evenhand.warehouse.folder import Warehouse

FILE = click.Path(dir_okay=False, path_type=Path)

spec_argument = click.argument("spec", type=FILE)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def warehouse_option(command: Callable[..., None]) -> Callable[..., None]:
    @click.option(
        "--warehouse",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="A folder, or s3://BUCKET/FOLDER. Default: EVENHAND_WAREHOUSE, else ./evenhand-data.",
    )
    @wraps(command)
    def in_warehouse(**options: Any) -> None:
        with naming_damage(Warehouse.at(options["warehouse"])):
            command(**options)

    return in_warehouse
