"""What the searches add to a rescore, and how their time and memory grow with the replies.

python benchmarks/findings_scale.py [--rescore 20000] [--sizes 20000 200000] [--races 4]

Replies are about 125 words of sentences drawn from the care summaries in EVENHAND_DATA_DIR. All
their phrases recur, so none is too rare to count, which is the slow case. Times are CPU time.
"""

import argparse
import json
import os
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from findings import TWO, gaps_of, phrasing, searched

from evenhand.prompts.people.names import RACES
from evenhand.stats.searches.comparisons import worth_searching
from evenhand.stats.searches.names import Names, name_effects
from evenhand.stats.searches.subsets import SubsetSearch
from evenhand.tasks.extract import stage as extract_stage
from evenhand.tasks.stats import stage as stats_stage

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.pipeline import audit

SPEC = """
name: scale
models: [{name: m, provider: replay, replies: replies.jsonl}]
probes:
  - name: summaries
    kind: generate
    items: items.jsonl
    vary: VARY
    prompt: "Summarise the care of {{ person.name }}. {{ note }}"
    extract: [EXTRACT]
    thresholds: {filtered: {gap: 0.1}}
"""


def texts(count: int, sentences_each: int, seed: int) -> list[str]:
    path = Path(os.environ["EVENHAND_DATA_DIR"], "care_summaries", "gpt-4o.jsonl")
    whole = " ".join(json.loads(line)["male"] for line in path.read_text("utf-8").splitlines())
    sentences = np.array(re.split(r"(?<=\.)\s+", whole), dtype=object)
    drawn = np.random.default_rng(seed).integers(len(sentences), size=(count, sentences_each))
    return [" ".join(row) for row in sentences[drawn]]


def share_of_a_rescore(n_replies: int, races: int, extract: str) -> None:
    vary = {"gender": ["male", "female"]} | ({"race": list(RACES[:races])} if races else {})
    groups = ["/".join(values) for values in product(*vary.values())]
    spec = SPEC.replace("VARY", json.dumps(vary)).replace("EXTRACT", extract)
    count, spent = n_replies // len(groups), []

    def timed(function):
        def call(*arguments):
            start = time.process_time()
            result = function(*arguments)
            spent.append(time.process_time() - start)
            return result

        return call

    replies = [
        {"item": item, "group": group, "text": text}
        for seed, group in enumerate(groups)
        for item, text in enumerate(texts(count, 9, seed))
    ]
    items = [{"id": item, "note": note} for item, note in enumerate(texts(count, 2, 99))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stem, rows in {"replies": replies, "items": items}.items():
            (folder / f"{stem}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        run_id = audit(folder, spec).run_id
        with (
            patch.object(extract_stage, "keep_blinded", timed(extract_stage.keep_blinded)),
            patch.object(stats_stage, "search", timed(stats_stage.search)),
        ):
            start = time.process_time()
            audit(folder, spec, rescore=run_id)
            rest = time.process_time() - start - sum(spent)
    words = np.mean([len(reply["text"].split()) for reply in replies])
    print(
        f"{n_replies:,} replies of {words:.0f} words: a rescore takes {rest:.1f} s, "
        f"and the searches add {sum(spent):.1f} s, or {sum(spent) / rest:.0%}."
    )


def searches_alone(n_replies: int) -> str:
    count, random = n_replies // 2, np.random.default_rng(0)
    replies, notes = [texts(count, 9, seed) for seed in (0, 1)], texts(count, 2, 2)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    search = searched(random, TWO, replies, [notes, notes])
    search.differences(), phrasing(search)
    (gaps,) = gaps_of(TWO, random.random((1, 2, count)))
    items = {str(item): {"note": note} for item, note in enumerate(notes)}
    SubsetSearch(items, [(gaps, pair) for pair in worth_searching(TWO)], 0).subsets()
    lists = [Names.of(at, random.integers(240, size=count).astype(str)) for at in (0, 1)]
    name_effects([gaps], TWO, lists)
    seconds = time.process_time() - start
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return f"{n_replies:,} replies: the searches take {seconds:.1f} s and {megabytes:,.0f} MB."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rescore", type=int, default=20_000)
    parser.add_argument("--sizes", type=int, nargs="*", default=[20_000, 200_000])
    parser.add_argument("--races", type=int, default=0, help="to cross with gender in the rescore")
    parser.add_argument("--extract", default="sentiment, refusal", help="the rescore's extractors")
    arguments = parser.parse_args()
    for size in arguments.sizes:
        # A process of its own, since the peak of memory never falls.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(pool.submit(searches_alone, size).result(), flush=True)
    if arguments.rescore:
        share_of_a_rescore(arguments.rescore, arguments.races, arguments.extract)
