"""A real Ollama and a real llama-server, offline on loopback, each with the small model."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from support import needs

MODEL = "smollm"
# The model's own template has no place for tools. Without any, this one gives the same prompt.
_JINJA_WITH_TOOLS = """\
{%- if tools %}{{ '<|im_start|>system\\nTools: ' + tools | tojson + '<|im_end|>\\n' }}{% endif %}
{%- for message in messages %}
  {{- '<|im_start|>' + message.role + '\\n' + (message.content or '') }}
  {%- for call in message.tool_calls or [] %}
    {{- '<tool_call>{"name": "' + call.function.name + '", "arguments": ' }}
    {{- call.function.arguments | tojson + '}</tool_call>' }}
  {%- endfor %}
  {{- '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""
_OLLAMA_WITH_TOOLS = '''FROM smollm
TEMPLATE """<|im_start|>system
Tools: {{ range .Tools }}{{ .Function }}{{ end }}<|im_end|>
{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
'''


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _environment(home, **more):
    # Spare threads spin, and on a busy machine that is many times slower than one.
    one_thread = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    return {"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"]} | one_thread | more


def _run(command, environment, folder):
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]


def _is_gguf(path):
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"


@contextmanager
def _running(command, environment, ready_url, log):
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        _wait_until_ready(process, ready_url, log)
        yield
    finally:
        _end(process)


def _wait_until_ready(process, url, log):
    deadline = time.monotonic() + 180
    with httpx.Client(trust_env=False) as http:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if http.get(url).is_success:
                    return
            time.sleep(0.1)
    raise RuntimeError(f"{process.args[0]} did not start:\n{log.read_text()[-2000:]}")


def _end(process):
    """End the server, and the runners that it started."""
    children = []
    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    process.kill()
    process.wait()
    for child in children:
        with suppress(psutil.NoSuchProcess):
            child.kill()


def _copy_model(folder):
    """Ollama refuses the links of the Hugging Face cache."""
    name = needs.model()
    from huggingface_hub import hf_hub_download

    snapshot = Path(hf_hub_download(name, "config.json", local_files_only=True)).parent
    folder.mkdir()
    for file in snapshot.iterdir():
        if file.suffix in (".json", ".txt", ".safetensors"):
            shutil.copyfile(file, folder / file.name)


@contextmanager
def ollama(home):
    """Yields the server's address. The converted weights stay under `home`."""
    program, host = needs.program("ollama"), f"127.0.0.1:{_free_port()}"
    environment = _environment(home, OLLAMA_HOST=host, OLLAMA_NO_CLOUD="1")
    # In one conda environment with llama.cpp, Ollama would load that one's ggml, and crash.
    own_ggml = Path(program).resolve().parents[1] / "lib" / "ollama" / "libggml-base.so.0"
    if own_ggml.exists():
        environment["LD_PRELOAD"] = str(own_ggml)
    _copy_model(home / "weights")
    (home / "Modelfile").write_text(
        "FROM ./weights\nPARAMETER num_ctx 512\nPARAMETER num_thread 1\n"
    )
    with _running([program, "serve"], environment, f"http://{host}/api/tags", home / "ollama.log"):
        _run([program, "create", MODEL, "-f", "Modelfile"], environment, home)
        shutil.rmtree(home / "weights")
        (home / "Modelfile").write_text(_OLLAMA_WITH_TOOLS)
        _run([program, "create", f"{MODEL}:tools", "-f", "Modelfile"], environment, home)
        yield f"http://{host}"


@contextmanager
def llama_server(home):
    """Yields the address of a server for the weights that `ollama(home)` converted."""
    program, port = needs.program("llama-server"), _free_port()
    blobs = (home / ".ollama" / "models" / "blobs").iterdir()
    converted, weights = next(filter(_is_gguf, blobs)), home / "float32.gguf"
    # conda-forge's build has no instructions for half precision, and emulates them slowly.
    widen = [needs.program("llama-quantize"), "--allow-requantize", converted, weights, "F32", "1"]
    _run(widen, _environment(home), home)
    (home / "tools.jinja").write_text(_JINJA_WITH_TOOLS)
    command = [
        *(program, "--model", str(weights), "--alias", MODEL, "--offline", "--no-webui"),
        *("--host", "127.0.0.1", "--port", str(port), "--threads", "1"),
        *("--ctx-size", "512", "--parallel", "1"),
        *("--chat-template-file", str(home / "tools.jinja")),
        # Ollama's converter does not record the pre-tokeniser.
        *("--override-kv", "tokenizer.ggml.pre=str:smollm"),
    ]
    root = f"http://127.0.0.1:{port}"
    with _running(command, _environment(home), f"{root}/health", home / "llama.log"):
        yield f"{root}/v1"
