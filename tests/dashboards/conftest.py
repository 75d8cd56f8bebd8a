import shutil
from functools import cache

import pytest

from evenhand.dashboards.history import write_history
from evenhand.dashboards.report import write_report
from evenhand.warehouse.folder import Warehouse
from support import failures, reports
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


@pytest.fixture(scope="session")
def failed(tmp_path_factory):
    """Gives the run of one of `failures.FAILURES`, with its report written."""

    @cache
    def run(name):
        audited = failures.fail(tmp_path_factory.mktemp(name), name)
        write_report(audited.warehouse, audited.run_id)
        return audited

    return run


@pytest.fixture(scope="session")
def pages(gallery, gallery_report, loans, loans_report):
    reports = {"gallery": gallery, "loans": loans}
    paths = {name: run.warehouse.report(run.run_id) for name, run in reports.items()}
    return paths | {"history": write_history(loans.warehouse)}


@pytest.fixture
def copy(loans, loans_report, tmp_path):
    return Warehouse.at(shutil.copytree(loans.warehouse.root, tmp_path / "copy"))
