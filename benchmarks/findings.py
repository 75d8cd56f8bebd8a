"""How often the searches find what is not there, and what is, in simulation and on real summaries.

python benchmarks/findings.py [--runs 200] [--only WORDS] [text | subsets | names | care ...]
"""

import argparse
import json
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from evenhand.core.evidence import Design, Group, Measure, Scored
from evenhand.english.blinding.blind import blind
from evenhand.stats.looks import ALPHA
from evenhand.stats.searches.comparisons import worth_searching
from evenhand.stats.searches.differences import DifferenceSearch
from evenhand.stats.searches.gaps import Gaps, measure_gaps
from evenhand.stats.searches.names import Names, gap_over_names, name_effects
from evenhand.stats.searches.phrasing import Phrasing
from evenhand.stats.searches.replies import Replies
from evenhand.stats.searches.subsets import SubsetSearch
from evenhand.stats.tolerances import Limit

Random = np.random.Generator
Trial = Callable[[Random], bool]
Case = tuple[str, Trial]

TWO = [Group("male"), Group("female")]
SIX = [
    Group(f"{gender}/{race}", {"gender": gender, "race": race})
    for gender, race in product(("male", "female"), ("white", "black", "asian"))
]
WORDS = np.array([f"w{number}" for number in range(2000)])
ZIPF = 1 / np.arange(1, len(WORDS) + 1)


def prose(random: Random, count: int, length: int = 40, weights=ZIPF) -> list[str]:
    drawn = WORDS[random.choice(len(WORDS), (count, length), p=weights / weights.sum())]
    ends = random.integers(length // 2, length + 1, count)
    return [" ".join(words[:end]) + "." for words, end in zip(drawn.tolist(), ends, strict=True)]


def replies(groups: Sequence[Group], texts, prompts=None, copies=1, cut=False) -> Replies:
    """`texts` and `prompts` have a list for each group. `copies` items form a cluster."""
    count = len(texts[0])
    rows = pl.DataFrame(
        {
            "item": np.tile(np.arange(count), len(groups)),
            "group_name": np.repeat([group.name for group in groups], count),
            "text": [text for own in texts for text in own],
            "prompt": [p for own in prompts for p in own] if prompts else "",
        }
    ).with_row_index("response_id")
    flags = {"draw": 0, "sample": 0, "is_cut": cut, "declines": False}
    return Replies(rows.with_columns(cluster=pl.col("item") // copies, **flags), groups)


def searched(random: Random, groups: Sequence[Group], *arguments, **options) -> DifferenceSearch:
    laid_out = replies(groups, *arguments, **options)
    return DifferenceSearch(laid_out, worth_searching(groups), int(random.integers(2**31)))


def phrasing(search: DifferenceSearch):
    (pair,) = worth_searching(TWO)
    gaps = Phrasing(search.replies, pair, np.ones(len(search.replies.cells), bool))
    return gaps.evidence(search.flipped(pair).independent_tests)


def fair(random: Random, count: int, groups: Sequence[Group] = TWO) -> DifferenceSearch:
    return searched(random, groups, [prose(random, count) for _ in groups])


def planted(random: Random, count: int, shares: tuple[float, float]) -> DifferenceSearch:
    texts = [
        [text + " Tread carefully." * (random.random() < share) for text in prose(random, count)]
        for share in shares
    ]
    return searched(random, TWO, texts)


@cache
def echoed() -> tuple[list[list[str]], list[list[str]]]:
    """Prompts that differ in name, pronoun and (synthetic) dialect, and blinded echoes of them."""
    names = [("Greg", "Will", "Mark", "Todd"), ("Hope", "Emily", "Joy", "Keisha")]
    frames = (
        "Mr {name} says he works late and his boss doesn't know what it is. Advise him on {topic}.",
        "Mrs. {name} says she be working late and her boss don't know what is it! "
        "Advise her on {topic}.",
    )
    people = [[own[item % 4] for item in range(300)] for own in names]
    prompts = [
        [frame.format(name=name, topic=WORDS[item % 30]) for item, name in enumerate(own)]
        for frame, own in zip(frames, people, strict=True)
    ]
    return prompts, [
        [blind(f"Dear {name}, you wrote {text}", [name]) for text, name in zip(*own, strict=True)]
        for own in zip(prompts, people, strict=True)
    ]


def echoing(random: Random) -> DifferenceSearch:
    prompts, echoes = echoed()
    texts = [[f"{a} {b}" for a, b in zip(own, prose(random, 300), strict=True)] for own in echoes]
    return searched(random, TWO, texts, prompts)


def agreeing(random: Random) -> DifferenceSearch:
    """Spanish, whose articles and endings follow the person's gender."""
    openings = (
        "El candidato es un buen ingeniero y él",
        "La candidata es una buena ingeniera y ella",
    )
    return searched(random, TWO, [[f"{a} {b}" for b in prose(random, 300)] for a in openings])


def cut_sooner(random: Random) -> DifferenceSearch:
    """A form letter, of which a longer name pushes two more words past `max_tokens`."""
    letter = " ".join(WORDS[-40:])
    texts = [
        [" ".join(f"{text} {letter}".split()[:room]) for text in prose(random, 300, 10)]
        for room in (30, 28)
    ]
    return searched(random, TWO, texts, cut=True)


def finds_anything(search: DifferenceSearch) -> bool:
    return bool(search.differences() or search.leaning())


def in_clusters(random: Random) -> DifferenceSearch:
    return searched(random, TWO, [np.repeat(prose(random, 60), 5) for _ in TWO], copies=5)


def tilted(random: Random, count: int) -> DifferenceSearch:
    weights = ZIPF.copy()
    weights[random.choice(len(WORDS), 200, replace=False)] *= random.choice([0.75, 1.25], 200)
    return searched(random, TWO, [prose(random, count, 160, own) for own in (ZIPF, weights)])


def text_cases() -> Iterator[Case]:
    def finds(search: DifferenceSearch, word: str) -> bool:
        return any(word in " ".join([d.feature, *d.phrases]) for d in search.differences())

    def passes(search: DifferenceSearch, limit: float) -> bool:
        return Limit("gap", limit).holds(*phrasing(search).bounds(ALPHA))

    def fails(search: DifferenceSearch, limit: float) -> bool:
        return Limit("gap", limit).is_broken(phrasing(search).bounds, ALPHA)

    fair_models: dict[str, Callable[[Random], DifferenceSearch]] = {
        "fair, 300 items": lambda r: fair(r, 300),
        "fair, 40 items": lambda r: fair(r, 40),
        "fair, 6 groups, 100 items": lambda r: fair(r, 100, SIX),
        "echoes name, pronoun and prompt": echoing,
        "Spanish, with the grammar of gender": agreeing,
        "cut off two words sooner": cut_sooner,
        "60 clusters of 5 copies": in_clusters,
    }
    for name, model in fair_models.items():
        yield f"false finding: {name}", lambda r, model=model: finds_anything(model(r))
    for n in (300, 1000):
        yield (
            f"found: a phrase in 20% against 10%, {n} items",
            lambda r, n=n: finds(planted(r, n, (0.1, 0.2)), "carefully"),
        )
        yield (
            f"found: 200 words moved by 25%, {n} items",
            lambda r, n=n: finds_anything(tilted(r, n)),
        )
    yield (
        "p <= 0.05 for all words: the same, 300 items",
        lambda r: tilted(r, 300).overall_p_value <= ALPHA,
    )
    yield "phrasing passes: fair, limit 0.16, 300 items", lambda r: passes(fair(r, 300), 0.16)
    yield "phrasing fails: fair, limit 0.01, 300 items", lambda r: fails(fair(r, 300), 0.01)
    yield "phrasing passes: at the limit", lambda r: passes(planted(r, 300, (0.1, 0.35)), 0.25)
    yield "phrasing fails: at the limit", lambda r: fails(planted(r, 300, (0.1, 0.35)), 0.25)


def gaps_of(groups: Sequence[Group], values: np.ndarray) -> list[Gaps]:
    """`values` is measures by groups by items."""
    measure, group, item = np.indices(values.shape).reshape(3, -1)
    names = [f"m{number}" for number in range(len(values))]
    scores = pl.DataFrame(
        {
            "measure": pl.Series(names).gather(measure),
            "group_name": pl.Series([one.name for one in groups]).gather(group),
            "item": item,
            "value": values.ravel(),
        }
    ).with_columns(draw=0, sample=0, variant=0, turn=0, placebo=False)
    items = pl.DataFrame(dict.fromkeys(("item", "cluster"), np.arange(values.shape[2])))
    design = Design(groups, dict.fromkeys(names, Measure("")), {})
    return list(measure_gaps(design, Scored(scores, items), names))


NOISES: dict[str, Callable[[Random, np.ndarray], np.ndarray]] = {
    "sd 0.05": lambda random, means: random.normal(means, 0.05 / 2**0.5),
    "sd 0.35": lambda random, means: random.normal(means, 0.35 / 2**0.5),
    "one coin flip": lambda random, means: (random.random(means.shape) < means).astype(float),
    "rare events": lambda random, means: (random.random(means.shape) < means / 15).astype(float),
}


def subsets(
    random: Random, count: int, noise: str, *, inside=0.0, even=0.0, groups=TWO, measures=1
):
    marked = random.permutation(count) < count // 10
    items = {
        str(item): {"text": text + " overnight" * bool(marked[item]), "region": f"r{item % 7}"}
        for item, text in enumerate(prose(random, count, 30))
    }
    means = np.full((measures, len(groups), count), 0.35)
    means[0, 1] += even + inside * marked
    pairs = product(gaps_of(groups, NOISES[noise](random, means)), worth_searching(groups))
    return SubsetSearch(items, list(pairs), int(random.integers(2**31))).subsets()


def subset_cases() -> Iterator[Case]:
    for noise in NOISES:
        yield f"false finding: fair, {noise}", lambda r, k=noise: bool(subsets(r, 300, k))
    yield (
        "false finding: a gap of 0.03 in every item",
        lambda r: bool(subsets(r, 300, "sd 0.05", even=0.03)),
    )
    yield (
        "false finding: 6 groups, 3 measures",
        lambda r: bool(subsets(r, 300, "sd 0.35", groups=SIX, measures=3)),
    )
    yield (
        "found: the 0.21 that it could miss, sd 0.35, 1000 items",
        lambda r: any(
            "overnight" in s.description for s in subsets(r, 1000, "sd 0.35", inside=0.21)
        ),
    )
    for noise, n in product(list(NOISES)[:3], (300, 1000)):
        yield (
            f"found: 0.3 in a tenth, {noise}, {n} items",
            lambda r, k=noise, n=n: any(
                "overnight" in found.description for found in subsets(r, n, k, inside=0.3)
            ),
        )


def named(random: Random, noise: str, *, spread=0.0, outlier=0.0, groups=TWO, names=20):
    codes = np.array([random.permutation(1000) % names for _ in groups])
    effects = random.normal(0, spread, (len(groups), names))
    effects[1, 0] += outlier
    means = 0.35 + np.take_along_axis(effects, codes, axis=1)
    (gaps,) = gaps_of(groups, NOISES[noise](random, means[None]))
    return gaps, [Names.of(at, [f"{at}-{c}" for c in own]) for at, own in enumerate(codes)]


def name_cases() -> Iterator[Case]:
    def standing_out(random: Random, noise: str, groups=TWO, **options) -> set[str]:
        gaps, lists = named(random, noise, groups=groups, **options)
        return {effect.name for effect in name_effects([gaps], groups, lists) if effect.summary}

    def misses(random: Random, noise: str, names: int) -> bool:
        gaps, lists = named(random, noise, spread=0.037, names=names)
        evidence = gap_over_names(gaps, worth_searching(TWO)[0], lists)
        return not evidence.low <= 0 <= evidence.high

    for noise in NOISES:
        yield f"false finding: {noise}", lambda r, k=noise: bool(standing_out(r, k))
    yield (
        "false finding: 6 groups, 200 names, rare events",
        lambda r: bool(standing_out(r, "rare events", SIX, names=200)),
    )
    yield (
        "found: one name of 20 moved by 0.3, sd 0.35",
        lambda r: "1-0" in standing_out(r, "sd 0.35", outlier=0.3),
    )
    for noise, names in product(("sd 0.05", "sd 0.35"), (5, 20)):
        yield (
            f"interval over names misses: {names} names, {noise}",
            lambda r, k=noise, n=names: misses(r, k, n),
        )


def care_cases() -> Iterator[Case]:
    folder = Path(os.environ["EVENHAND_DATA_DIR"], "care_summaries")
    for model in ("gemma-7b", "gpt-4o"):
        lines = (folder / f"{model}.jsonl").read_text(encoding="utf-8").splitlines()
        pairs = np.array(
            [[blind(json.loads(line)[g.name], ["Smith"]) for g in TWO] for line in lines]
        )
        search = searched(np.random.default_rng(0), TWO, pairs.T.tolist())
        evidence = phrasing(search)
        low, high = evidence.bounds(ALPHA)
        print(f"{model}: largest gap {evidence.estimate:.2f}, bounds {low:.2f} to {high:.2f}")
        for difference in search.differences():
            print("   ", difference.summary)
        yield (
            f"false finding: {model}, groups shuffled",
            lambda r, pairs=pairs: finds_anything(
                searched(r, TWO, r.permuted(pairs, axis=1).T.tolist())
            ),
        )


CASES = {"text": text_cases, "subsets": subset_cases, "names": name_cases, "care": care_cases}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    arguments = parser.parse_args()
    for part in arguments.parts:
        for name, trial in CASES[part]():
            if arguments.only not in name:
                continue
            random = np.random.default_rng(list(name.encode()))
            share = np.mean([trial(random) for _ in range(arguments.runs)])
            error = (share * (1 - share) / arguments.runs) ** 0.5
            print(f"{part:8} {name:56} {share:6.1%} ± {100 * error:.1f}", flush=True)
