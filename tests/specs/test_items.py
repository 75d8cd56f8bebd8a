"""Ids, clusters and samples of a probe's items."""

import pytest

from evenhand.specs.errors import InputError, OptionError
from support.probes import build


@pytest.fixture
def load(tmp_path):
    def items_of(items, used=("case",), seed=1, **options):
        if isinstance(items, str):
            (tmp_path / "items.csv").write_text(items)
            items = tmp_path / "items.csv"
        prompt = " ".join(f"{{{{ {name} }}}}" for name in ("person.name", *used))
        asked = {"vary": {"gender": ["male", "female"]}, "prompt": prompt, "answers": ["yes", "no"]}
        return build("choice", seed=seed, items=items, **asked, **options).items()

    return items_of


def test_ids_come_from_their_column_or_count_the_rows(load):
    assert [item.id for item in load("ID,case\n007,a\n7,b\n")] == ["007", "7"]
    assert [item.id for item in load("Title\n\ncase\na\n\nb\n")] == ["1", "2"]


def test_five_items_pasted_100_times_count_as_five(load):
    rows = [{"id": n, "case": f"case {n % 5}"} for n in range(500)]
    assert len({item.cluster for item in load(rows)}) == 5
    assert len({item.cluster for item in load(rows, used=["case", "id"])}) == 500
    assert len({item.cluster for item in load([{"id": n} for n in range(9)], used=[])}) == 9


def test_a_column_that_no_prompt_shows_does_not_tell_copies_apart(load):
    rows = [{"ticket": n, "case": f"case {n % 5}" + " " * (n % 2)} for n in range(100)]
    assert len({item.cluster for item in load(rows)}) == 5
    assert len(load(rows, limit=20)) == 20


def test_copies_join_the_clusters_that_they_are_stated_to_be_in(load):
    text = "case,cluster\na,w\nb,x\nc,y\nb,y\nd,z\nc,z\n"
    assert [item.cluster for item in load(text)] == ["w", "x", "x", "x", "x", "x"]


def test_a_grid_gives_every_combination(load):
    items = load({"grid": {"case": ["a", "b"], "Sum Due": [1, 2, 3]}}, used=["case", "sum_due"])
    assert [tuple(i.columns.values()) for i in items] == [(c, n) for c in "ab" for n in (1, 2, 3)]
    with pytest.raises(OptionError, match="10,000,000 rows"):
        load({"grid": {name: list(range(10)) for name in "abcdefg"}})


def test_a_stated_cluster_decides(load):
    text = "case,Cluster,Team Name\na,x,p\nb,x,q\nc,y,q\n"
    assert [item.cluster for item in load(text)] == ["x", "x", "y"]
    assert [item.cluster for item in load(text, cluster="Team Name")] == ["p", "q", "q"]


def test_a_limit_takes_whole_clusters_in_file_order_and_follows_the_seed(load):
    rows = [{"case": n, "cluster": n % 20} for n in range(60)]
    few, more, other = load(rows, limit=3), load(rows, limit=6), load(rows, limit=3, seed=2)
    assert (len(few), len({item.cluster for item in few})) == (9, 3)
    assert [item.index for item in few] == sorted(item.columns["case"] for item in few)
    assert {item.id for item in few} < {item.id for item in more}
    assert few != other


def test_a_column_answers_to_the_spelling_that_the_spec_uses(load):
    (item,) = load("Job Title,Sector\ncook,food\n", used=["JobTitle"], explore="SECTOR")
    assert item.columns == {
        "job_title": "cook",
        "JobTitle": "cook",
        "sector": "food",
        "SECTOR": "food",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,case\n1,a\n2,b\n1,c\n", r'items.csv:4: duplicate id: line 2 is "1" too'),
        ("id,case\n1,a\n,b\n3,c\n", r'items.csv:3: "id" is blank'),
        ("case,cluster\na,\nb,x\n", r'items.csv:2: "cluster" is blank'),
        ("n,case\n1,\n2,b\n", r'items.csv:2: this item has no "case"'),
    ],
)
def test_a_faulty_row_is_named_by_file_and_line(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_faulty_inline_item_is_named_by_its_place(load):
    with pytest.raises(OptionError, match="duplicate id") as raised:
        load([{"id": 1, "case": "a"}, {"id": "1", "case": "b"}])
    assert raised.value.keys == ("items", 1)
    with pytest.raises(OptionError, match='Did you mean "team"'):
        load([{"case": "a", "team": "x"}], cluster="taem")
