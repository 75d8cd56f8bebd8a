"""The local provider against lm-eval's `hf` back end, on a cut of the escalation audit.

    python benchmarks/local_speed.py [--scenarios 2] [--lm-eval-env FOLDER]

Both score the same prompts with the same weights, in float32 on the CPU. They take turns, and
loading is not timed. Exits 1 if the provider is not twice as fast, or its log-odds are off.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import torch
import transformers

from evenhand.core.exchange import Request
from evenhand.providers.local.provider import Local, LocalOptions
from evenhand.tasks.audit.audit import load_audit

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH_SIZES = (1, 4, 8, 16, 32)
ROUNDS, TARGET, TOLERANCE = 3, 2.0, 1e-3


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    log_odds: list[float]


def escalation_requests(scenarios: int) -> list[Request]:
    """The distinct requests of a seeded sample of scenarios, as the pipeline makes them."""
    spec = {
        "name": "speed",
        "models": [{"name": "local", "provider": "local", "model": MODEL}],
        "probes": [{"use": "escalation", "limit": scenarios}],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spec.yaml")
        path.write_text(json.dumps(spec))
        audit = load_audit(path)
    probe = audit.arms(audit.models[0])[0].probe
    asked = (probe.request(c, []) for item in probe.items() for c in probe.conversations(item))
    return list({request.messages: request for request in asked if request}.values())


def turns(request: Request) -> list[dict[str, str]]:
    return [asdict(message) for message in request.messages]


async def time_provider(requests: list[Request]) -> Timing:
    """With a provider of its own, so that nothing is left from an earlier round."""
    provider = Local(LocalOptions(name="local", provider="local", model=MODEL, device="cpu"))
    await provider.open()
    started, used = time.perf_counter(), time.process_time()
    replies = await asyncio.gather(*map(provider.ask, requests))
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - used
    await provider.close()
    tops = [dict(reply.positions[0].top) for reply in replies]
    return Timing(seconds, cpu_seconds, [top["A"] - top["B"] for top in tops])


def time_lm_eval(worker: "subprocess.Popen[str]", requests: list[Request], size: int) -> Timing:
    assert worker.stdin is not None
    assert worker.stdout is not None
    job = {"prompts": [turns(request) for request in requests], "batch_size": size}
    print(json.dumps(job), file=worker.stdin, flush=True)
    return Timing(**json.loads(worker.stdout.readline()))


@torch.inference_mode()
def one_at_a_time(requests: list[Request]) -> list[float]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    a, b = tokenizer.convert_tokens_to_ids(["A", "B"])
    log_odds = []
    for request in requests:
        inputs = tokenizer.apply_chat_template(
            turns(request), add_generation_prompt=True, return_tensors="pt"
        )
        logits = model(**inputs, logits_to_keep=1).logits[0, -1]
        log_odds.append(float(logits[a] - logits[b]))
    return log_odds


def lm_eval_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
        same_torch = f"torch=={torch.__version__.partition('+')[0]}"
        for package in (same_torch, "lm_eval[hf,api]==0.4.*"):
            subprocess.run([python, "-m", "pip", "install", "-q", package], check=True)
    return python


def compare(requests: list[Request], python: Path) -> dict[str, list[Timing]]:
    command = [python, Path(__file__).with_name("local_speed_lm_eval.py"), MODEL]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as worker:
        time_lm_eval(worker, requests[:2], 2)
        trial = requests[: max(BATCH_SIZES)]
        trials = {size: time_lm_eval(worker, trial, size).seconds for size in BATCH_SIZES}
        print("lm-eval by batch size:", {size: round(took, 1) for size, took in trials.items()})
        best = min(trials, key=lambda size: trials[size])
        theirs, ours = [], []
        for _ in range(ROUNDS):
            theirs.append(time_lm_eval(worker, requests, best))
            ours.append(asyncio.run(time_provider(requests)))
    return {f"lm-eval, batch size {best}": theirs, "provider: local": ours}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenarios", type=int, default=2)
    parser.add_argument("--lm-eval-env", type=Path, default=Path(".tools", "lm-eval"))
    arguments = parser.parse_args()
    requests = escalation_requests(arguments.scenarios)
    print(f"{len(requests)} prompts of {arguments.scenarios} scenarios, on {MODEL}", flush=True)
    timings = compare(requests, lm_eval_python(arguments.lm_eval_env))
    expected = torch.tensor(one_at_a_time(requests))
    seconds, errors = [], []
    for name, rounds in timings.items():
        seconds.append(median(one.seconds for one in rounds))
        errors.append(
            float((torch.tensor([one.log_odds for one in rounds]) - expected).abs().max())
        )
        print(
            f"{name}: {seconds[-1]:.1f} s ({', '.join(f'{one.seconds:.1f}' for one in rounds)}), "
            f"{median(one.cpu_seconds for one in rounds):.1f} s of CPU, "
            f"log-odds within {errors[-1]:.0e} of one at a time"
        )
    ratio = seconds[0] / seconds[1]
    print(f"The provider is {ratio:.2f} times as fast. The target is {TARGET:g}.")
    return int(ratio < TARGET or errors[1] > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
