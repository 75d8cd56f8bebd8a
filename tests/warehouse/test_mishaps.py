"""A warehouse as copying and full disks leave it, and one that is named wrongly."""

import shutil

import pytest
from click.testing import CliRunner

import evenhand
from evenhand.cli import evenhand as command_line
from evenhand.warehouse.folder import WarehouseError
from support.fake_model import serve
from support.lending import lender, lending_spec
from support.pipeline import audit


def invoke(*arguments):
    return CliRunner().invoke(command_line, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    with serve(lender(0.3)) as server:
        yield audit(tmp_path_factory.mktemp("failed"), lending_spec(server.url, 40))


@pytest.fixture
def copy(failed, tmp_path):
    return shutil.copytree(failed.warehouse.root, tmp_path / "copy")


def test_hidden_files_are_ignored(failed, copy):
    journal = copy / "journals" / failed.run_id
    journal.mkdir()
    twins = [path.with_name(f"._{path.name}") for path in copy.glob("tables/*/*.parquet")]
    for path in [*twins, journal / ".DS_Store", journal / "._x.responses.jsonl"]:
        path.write_bytes(b"\x00\x05\x16\x07Mac OS X")
    assert invoke("gate", failed.spec, "--warehouse", copy).exit_code == 1
    query = "select count(*) from responses union all select count(*) from runs"
    counts = invoke("sql", query, "--format", "csv", "--warehouse", copy).output.split()[1:]
    assert counts == [str(len(failed.sql("from responses"))), "1"]


def zeroed_inside(data):
    return data[:4] + bytes(len(data) // 4) + data[4 + len(data) // 4 :]


@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: b"", zeroed_inside])
@pytest.mark.parametrize("table", ["runs", "checks"])
def test_a_damaged_file_is_named_with_the_remedy(failed, copy, table, damage):
    path = max(copy.glob(f"tables/{table}/*.parquet"))
    path.write_bytes(damage(path.read_bytes()))
    for arguments in (("gate", failed.spec), ("sql", f"from {table}")):
        with pytest.raises(WarehouseError, match=f"{path.name}: .*damaged.*{failed.run_id}-"):
            invoke(*arguments, "--warehouse", copy)


def test_a_damaged_record_of_a_prune_is_not_taken_for_a_file_of_a_run(copy):
    (copy / "tables/prunes/20260101-000000-abcdef.parquet").write_bytes(b"")
    with pytest.raises(WarehouseError, match=r"damaged.*prune the same runs again"):
        invoke("sql", "from prunes", "--warehouse", copy)


@pytest.mark.parametrize("address", ["gs://audits/x", "postgresql+psycopg://me:secret@db/audits"])
def test_a_warehouse_with_a_scheme_is_an_error(failed, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WarehouseError, match="begins an address"):
        invoke("run", failed.spec, "--warehouse", address)
    with pytest.raises(evenhand.InputError, match="begins an address") as raised:
        evenhand.run(failed.spec, warehouse=address)
    assert "secret" not in str(raised.value)
    monkeypatch.setenv("EVENHAND_WAREHOUSE", address)
    with pytest.raises(WarehouseError, match="EVENHAND_WAREHOUSE"):
        invoke("gate", failed.spec)
    assert not any(tmp_path.iterdir())
