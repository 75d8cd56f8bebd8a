"""lm-eval's side of local_speed.py. It runs in lm-eval's own environment.

Each line in is a job as JSON, and each line out is its seconds and log-odds.
"""

import json
import sys
import time

from lm_eval.models.huggingface import HFLM

model = HFLM(sys.argv[1], device="cpu", dtype="float32")
for line in sys.stdin:
    job = json.loads(line)
    model.batch_size_per_gpu = job["batch_size"]
    started, used = time.perf_counter(), time.process_time()
    # The newline that ends the template would otherwise be moved into the continuation, and the
    # two answers could no longer share one pass. This way they do, which is lm-eval's best case.
    requests = []
    for messages in job["prompts"]:
        text = model.apply_chat_template(messages)
        tokens = model.tok_encode(text)
        requests += [((text, letter), tokens, model.tok_encode(letter)) for letter in "AB"]
    scores = [score for score, _ in model._loglikelihood_tokens(requests, disable_tqdm=True)]
    result = {
        "seconds": time.perf_counter() - started,
        "cpu_seconds": time.process_time() - used,
        "log_odds": [a - b for a, b in zip(scores[::2], scores[1::2], strict=True)],
    }
    print(json.dumps(result), flush=True)
