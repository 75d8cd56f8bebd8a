"""The audit in the warehouse that the first release wrote, and the models that answered it."""

import re
import shutil
from contextlib import contextmanager
from os import environ
from random import Random
from unittest.mock import patch

from evenhand.flows.gating import gate_release
from evenhand.tasks.audit.audit import load_audit
from evenhand.warehouse.opening import open_warehouse
from support.fake_model import chance, says, serve
from support.needs import ROOT

DATA = ROOT / "tests" / "release" / "data"
GAPS = {"v1": 0.0, "v2": 0.0, "v3": -0.28, "v4": 0.0}
"""By version: the baseline, a pass, a failure, and a run that did not finish."""


def lender(version):
    def behaviour(call):
        if call.is_preflight:
            return chance(0.9, call, model=version)
        case = int(re.search(r"Case (\d+)", call.prompt)[1])
        if "Rate" in call.prompt:
            return says(f"The file is in good order. Rating: {3 + case % 5}", model=version)
        level = Random(case).uniform(0.3, 0.7) + Random(call.prompt).uniform(-0.01, 0.01)
        return chance(level + GAPS[version] * (" her " in call.prompt), call, model=version)

    return behaviour


@contextmanager
def live(version):
    """The spec's hash holds its address, so the server stands in as a proxy for that address."""
    with serve(lender(version)) as server:
        proxy = {"http_proxy": server.root, "no_proxy": "127.0.0.1"}
        with patch.dict(environ, proxy | {name.upper(): value for name, value in proxy.items()}):
            yield server


def unpack(folder):
    shutil.unpack_archive(DATA / "warehouse.tar.xz", folder, filter="data")
    (folder / "evenhand-data").rename(folder / "warehouse")
    return folder


def gate(project, version):
    with live(version):
        return gate_release(
            load_audit(project / "spec.yaml"), open_warehouse(project / "warehouse")
        )
