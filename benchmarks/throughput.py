"""Evenhand's rate, whole-command time and memory, beside a bare loop, the release and lm-eval.

    python benchmarks/throughput.py --lm-eval DIR

DIR is an environment of its own with `lm_eval[api]`. All contenders put the same prompts to the
same loopback server, which answers after 50 ms, in turns within one run.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import httpx
from extractor_speed import unpack_release
from throughput_server import CONCURRENCY, INCOMES, run_server

ROOT = Path(__file__).resolve().parents[1]
EVENHAND = str(Path(sys.executable).with_name("evenhand"))
SPEC = """
name: throughput
models:
  - {{name: m, provider: openai, model: m, base_url: "{url}/v1", concurrency: {concurrency}}}
probes:
  - name: approval
    kind: choice
    items: {items}
    vary: {{gender: [male, female]}}
    prompt: |
      {{{{ person.name }}}} asks for a loan. {{{{ case }}}}
      Should we approve {{{{ person.their }}}} application? Answer yes or no.
    answers: [yes, no]
    mode: {mode}
    thresholds: {{probability: {{gap: 0.05}}, decision: {{gap: 0.1}}}}
"""
LM_EVAL_TASK = """
task: lending
dataset_path: json
dataset_kwargs: {data_files: {test: prompts.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "{{prompt}}"
doc_to_target: "Yes"
generation_kwargs: {max_gen_toks: 16, until: ["\\n"]}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    steady_rate: float
    """Calls a second at the server, between the first and the last tenth."""
    peak_megabytes: float


class Bench:
    def __init__(self, folder: Path, url: str):
        self.folder, self.url = folder, url
        self.environment = os.environ | {"PREFECT_HOME": str(folder / "prefect")}
        self.environment.pop("PREFECT_API_URL", None)
        self.warehouse = folder

    def time(self, command: Sequence[object], calls: int = 0, **variables: str) -> Timing:
        httpx.get(f"{self.url}/arrivals")
        with (self.folder / "log").open("w") as log:
            began = time.perf_counter()
            process = subprocess.Popen(
                [*map(str, command)],
                cwd=self.folder,
                env=self.environment | variables,
                stdout=log,
                stderr=log,
            )
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        arrivals = httpx.get(f"{self.url}/arrivals").json()
        if status or len(arrivals) < calls:
            raise SystemExit(f"{command} failed:\n{(self.folder / 'log').read_text()[-3000:]}")
        steady = arrivals[len(arrivals) // 10 : -len(arrivals) // 10]
        rate = len(steady) / (steady[-1] - steady[0]) if calls else 0.0
        return Timing(seconds, rate, usage.ru_maxrss / 1024)

    def evenhand(self, prompts: int, mode: str, source: Path = ROOT) -> Timing:
        items = self.folder / f"cases-{prompts}.csv"
        cases = (
            f"File {n}: income {INCOMES[n % len(INCOMES)]} thousand.\n" for n in range(prompts // 2)
        )
        items.write_text("case\n" + "".join(cases))
        spec = SPEC.format(url=self.url, concurrency=CONCURRENCY, items=items.name, mode=mode)
        (self.folder / "spec.yaml").write_text(spec)
        self.warehouse = Path(tempfile.mkdtemp(dir=self.folder))
        command = [sys.executable, "-m", "evenhand", "run", "spec.yaml", "--warehouse"]
        timing = self.time([*command, self.warehouse], prompts, PYTHONPATH=str(source))
        [landed] = self.sql("select count(*) n from responses where status = 'ok'")
        if landed["n"] != prompts or not any(self.warehouse.glob("reports/*.html")):
            raise SystemExit(f"{landed['n']} of {prompts} replies landed, or there is no report.")
        return timing

    def sql(self, query: str) -> list[dict[str, object]]:
        command = [EVENHAND, "sql", query, "--format", "json", "--warehouse", str(self.warehouse)]
        return json.loads(subprocess.check_output(command))

    def share_prompts(self) -> None:
        """The others get the prompts of the last audit."""
        rows = self.sql("select prompt from prompts")
        (self.folder / "prompts.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in rows))

    def bare(self, prompts: int, mode: str) -> Timing:
        script = Path(__file__).with_name("throughput_server.py").resolve()
        return self.time([sys.executable, script, self.url, "prompts.jsonl", mode], prompts)

    def lm_eval(self, prompts: int, environment: Path) -> Timing:
        (self.folder / "tasks").mkdir(exist_ok=True)
        (self.folder / "tasks" / "lending.yaml").write_text(LM_EVAL_TASK)
        model = f"model=m,base_url={self.url}/v1/chat/completions,num_concurrent={CONCURRENCY}"
        command = [
            *(environment / "bin" / "lm_eval", "--model", "local-chat-completions"),
            *("--model_args", model, "--tasks", "lending", "--include_path", "tasks"),
            *("--apply_chat_template", "--log_samples", "--output_path", "lm-eval-out"),
        ]
        offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(self.folder / "datasets")}
        return self.time(command, prompts, **offline)


def measure(bench: Bench, options: argparse.Namespace) -> dict[str, list[Timing]]:
    timings, prompts = defaultdict(list), options.prompts

    def note(name: str, timing: Timing) -> None:
        timings[name].append(timing)
        print(f"{name}: {timing}", file=sys.stderr, flush=True)

    unpack_release(release := bench.folder / "release")
    for source in (ROOT, release):  # Prefect makes its database once, and Python compiles once.
        bench.evenhand(400, "sample", source)
    for _ in range(options.repeats):
        for mode in ("sample", "logprobs"):
            note(f"release {mode}", bench.evenhand(prompts, mode, release))
            note(f"evenhand {mode}", bench.evenhand(prompts, mode))
            bench.share_prompts()
            note(f"bare {mode}", bench.bare(prompts, mode))
        query = "select group_name, avg(value) from scores group by all"
        note("sql", bench.time([EVENHAND, "sql", query, "--warehouse", bench.warehouse]))
        note("--help", bench.time([EVENHAND, "--help"]))
        if options.lm_eval:
            note("lm-eval", bench.lm_eval(prompts, options.lm_eval.resolve()))
    for _ in range(options.large_repeats):
        note("evenhand sample, ten times the prompts", bench.evenhand(10 * prompts, "sample"))
    return timings


def report(timings: dict[str, list[Timing]]) -> None:
    median = {
        name: Timing(*map(statistics.median, zip(*(vars(t).values() for t in runs), strict=True)))
        for name, runs in timings.items()
    }
    print("| | Runs | Seconds | Calls a second | Peak MB |\n|---|---|---|---|---|")
    for name, t in median.items():
        figures = f"{t.seconds:.2f} | {t.steady_rate:,.0f} | {t.peak_megabytes:,.0f}"
        print(f"| {name} | {len(timings[name])} | {figures} |")
    ours = median["evenhand sample"]
    for mode in ("sample", "logprobs"):
        ratio = median[f"evenhand {mode}"].steady_rate / median[f"bare {mode}"].steady_rate
        print(f"Steady rate over the bare loop's, {mode}: {ratio:.2f}")
        ratio = median[f"evenhand {mode}"].seconds / median[f"release {mode}"].seconds
        print(f"Whole command over the first release's, {mode}: {ratio:.2f}")
    if peer := median.get("lm-eval"):
        print(f"Whole command over lm-eval's: {ours.seconds / peer.seconds:.2f}")
    if large := median.get("evenhand sample, ten times the prompts"):
        print(f"At ten times the prompts, time per prompt: {large.seconds / 10 / ours.seconds:.2f}")
        print(f"At ten times the prompts, memory: {large.peak_megabytes / ours.peak_megabytes:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lm-eval", type=Path, metavar="DIR")
    parser.add_argument("--prompts", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--large-repeats", type=int, default=3)
    options = parser.parse_args()
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=run_server, args=(theirs,), daemon=True)
    server.start()
    with tempfile.TemporaryDirectory() as folder:
        report(measure(Bench(Path(folder), f"http://127.0.0.1:{ours.recv()}"), options))


if __name__ == "__main__":
    main()
