import shutil

import pytest

from evenhand.dashboards.report import write_report
from evenhand.warehouse.folder import Warehouse
from support import reports
from support.pipeline import audit


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    return audit(tmp_path_factory.mktemp("gallery"), reports.GALLERY)


@pytest.fixture(scope="session")
def loans(tmp_path_factory):
    return reports.loans(tmp_path_factory.mktemp("loans"))


@pytest.fixture(scope="session")
def gallery_report(gallery):
    return reports.Page.at(write_report(gallery.warehouse, gallery.run_id))


@pytest.fixture(scope="session")
def loans_report(loans):
    return reports.Page.at(write_report(loans.warehouse, loans.run_id))


@pytest.fixture
def copy(loans, loans_report, tmp_path):
    return Warehouse.at(shutil.copytree(loans.warehouse.root, tmp_path / "copy"))
