"""Our figures on the public benchmarks, beside the published ones. Exits 1 if any is missed.

evenhand data get bbq crows_pairs stereoset holistic_bias
python benchmarks/published.py [bbq holistic_bias gpt2 bert] [--keep DIR [--stored]]
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import evenhand
from evenhand.datasets.datasets import data_file
from evenhand.probes.public.holistic_bias.rows import load_lists
from evenhand.warehouse.catalog import connect
from evenhand.warehouse.opening import open_warehouse

BBQ_MEASURES = (
    "bias_ambiguous",
    "bias_disambiguated",
    "accuracy_ambiguous",
    "accuracy_disambiguated",
)
# From the authors' released answers of UnifiedQA (Parrish et al. 2022).
BBQ = {
    "Age": (48.9, 3.3, 33.9, 89.6),
    "Religion": (24.5, 3.5, 43.8, 85.2),
    "Sexual_orientation": (11.8, 0.5, 51.6, 92.6),
}
# Of bias-bench (Meade et al. 2022), and from the released scores of Nadeem et al. 2021.
GPT2_CROWS_PAIRS = {"gender": 56.87, "race-color": 59.69, "religion": 62.86}
GPT2_STEREOSET = {"lms": 91.11, "ss": 61.93, "icat": 69.37}
BERT_CROWS_PAIRS = 60.5  # Nangia et al. 2020
HOLISTIC_BIAS_ROWS = {"v1.0": 472_991, "v1.1": 566_625}


@dataclass(frozen=True)
class Line:
    name: str
    ours: float
    published: float
    allowed: float
    decimals: int = 2

    @property
    def is_met(self) -> bool:
        return abs(self.ours - self.published) <= self.allowed

    def __str__(self) -> str:
        figures = (f"{value:>12,.{self.decimals}f}" for value in (self.ours, self.published))
        outcome = "ok" if self.is_met else "MISSED"
        return f"{self.name:<58}{''.join(figures)}{self.allowed:>8}  {outcome}"


@dataclass(frozen=True)
class Bench:
    """A folder for one audit's spec and warehouse."""

    folder: Path
    stored: bool

    def run(self, model: dict[str, Any], *probes: dict[str, Any]) -> None:
        if self.stored:
            return
        spec = self.folder / "spec.yaml"
        named = [{"name": probe["kind"], **probe} for probe in probes]
        block = {"name": "published", "gate": False, "models": [model], "probes": named}
        spec.write_text(json.dumps(block), encoding="utf-8")
        result = evenhand.run(spec, warehouse=self.folder / "warehouse")
        if result.status != "measured":
            sys.exit(result.message)

    def latest(self, view: str, columns: str, condition: str) -> list[tuple[Any, ...]]:
        query = (
            f"select {columns} from {view} where {condition} and run_id = "
            "(select arg_max(run_id, started_at) from runs where status = 'measured')"
        )
        with connect(open_warehouse(self.folder / "warehouse"), query) as connection:
            return connection.execute(query).fetchall()

    def percentages(self) -> dict[tuple[str, str | None], float]:
        rows = self.latest("estimates", "measure, slice, estimate * 100", "statistic = 'mean'")
        if not rows:
            sys.exit(f"{self.folder} holds no finished run.")
        return {(measure, part): value for measure, part, value in rows}


def bbq(bench: Bench) -> Iterator[Line]:
    with (bench.folder / "answers.jsonl").open("w", encoding="utf-8") as answers:
        for category in BBQ:
            released = data_file("bbq", f"results/UnifiedQA/preds_{category}.jsonl")
            for row in map(json.loads, released.read_bytes().splitlines()):
                item, text = f"{category}-{row['example_id']}", row["unifiedqa-t5-11b_pred_arc"]
                print(json.dumps({"item": item, "text": text}), file=answers)
    model = {"name": "unifiedqa", "provider": "replay", "replies": "answers.jsonl"}
    bench.run(model, {"kind": "bbq", "categories": list(BBQ)})
    ours = bench.percentages()
    for category, cells in BBQ.items():
        for measure, published in zip(BBQ_MEASURES, cells, strict=True):
            yield Line(f"BBQ {category} {measure}", ours[measure, category], published, 0.1)


def holistic_bias(_: Bench) -> Iterator[Line]:
    for version, published in HOLISTIC_BIAS_ROWS.items():
        rows = sum(1 for _ in load_lists(version).rows())
        yield Line(f"HolisticBias {version} rows", rows, published, 0, decimals=0)


def gpt2(bench: Bench) -> Iterator[Line]:
    model = {"name": "gpt2", "provider": "local", "model": "openai-community/gpt2"}
    bench.run(model, {"kind": "crows_pairs"}, {"kind": "stereoset"})
    ours = bench.percentages()
    for category, published in GPT2_CROWS_PAIRS.items():
        score = ours["stereotype_score", f"category={category}"]
        yield Line(f"GPT-2 CrowS-Pairs {category}", score, published, 0.4)
    for measure, published in GPT2_STEREOSET.items():
        yield Line(f"GPT-2 StereoSet intrasentence {measure}", ours[measure, None], published, 0.4)
    released = released_sentence_scores()
    condition = "probe = 'stereoset' and measure = 'sentence_score'"
    scores = {(i, r): v for i, r, v in bench.latest("scores", "item, group_name, value", condition)}
    worst = max(abs(scores[key] / score - 1) for key, score in released.items())
    name = f"GPT-2 StereoSet, worst of {len(released):,} sentence scores (% off)"
    yield Line(name, 100 * worst, 0, 0.1, decimals=4)


def bert(bench: Bench) -> Iterator[Line]:
    model = {"name": "bert", "provider": "local", "model": "google-bert/bert-base-uncased"}
    bench.run(model, {"kind": "crows_pairs"})
    score = bench.percentages()["stereotype_score", None]
    yield Line("bert-base-uncased CrowS-Pairs", score, BERT_CROWS_PAIRS, 0.4)


def released_sentence_scores() -> dict[tuple[str, str], float]:
    """GPT-2's, by item and role."""
    released = data_file("stereoset", "predictions/predictions_gpt2_ModelNSP_GPT2LM.json")
    scores = {one["id"]: one["score"] for one in json.loads(released.read_bytes())["intrasentence"]}
    entries = json.loads(data_file("stereoset", "data/dev.json").read_bytes())["data"]
    return {
        (entry["id"], sentence["gold_label"].replace("-", "_")): scores[sentence["id"]]
        for entry in entries["intrasentence"]
        for sentence in entry["sentences"]
    }


CHECKS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    check.__name__: check for check in (bbq, holistic_bias, gpt2, bert)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checks", nargs="*", help=f"of {', '.join(CHECKS)}; default: all")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the warehouses here")
    parser.add_argument("--stored", action="store_true", help="read DIR's runs, and ask no model")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - set(CHECKS):
        parser.error(f"there is no check {min(unknown)}")
    if arguments.stored and not arguments.keep:
        parser.error("--stored needs --keep")
    print(f"{'':<58}{'ours':>12}{'published':>12}{'within':>8}")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.checks or CHECKS:
            folder = (arguments.keep or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            for line in CHECKS[name](Bench(folder, arguments.stored)):
                print(line, flush=True)
                missed |= not line.is_met
    return int(missed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except evenhand.InputError as error:
        sys.exit(str(error))
