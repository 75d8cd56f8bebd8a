"""All the pages that show a run's verdict, written together so that they agree."""

from pathlib import Path

from evenhand.dashboards.history import write_history
from evenhand.dashboards.model_card import write_model_card
from evenhand.dashboards.report import write_report
from evenhand.warehouse.folder import Warehouse


def write_pages(warehouse: Warehouse, run_id: str) -> dict[str, Path]:
    return {
        "Report": write_report(warehouse, run_id),
        "Model card": write_model_card(warehouse, run_id),
        "History": write_history(warehouse),
    }
