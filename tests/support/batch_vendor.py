"""A behaviour for `fake_model.serve`: OpenAI's and Anthropic's batch APIs, by their SDKs' types."""

import json
import re
from dataclasses import dataclass, field
from email import message_from_bytes
from urllib.parse import parse_qsl, urlsplit

from support.fake_model import Raw, failure
from support.sdk_types import assert_fits

NOON = "2026-12-01T12:00:00Z"
FAULTS = ("expired", "cancelled", "failed", "invalid", "lost")


@dataclass
class Vendor:
    """`fate(prompt, attempt)` is a reply's text, or one of FAULTS."""

    fate: object = lambda prompt, attempt: "Yes"
    looks_needed: int = 2
    """How often a batch must be looked at before it is over."""
    longest: int = 10_000
    """OpenAI refuses a batch with more requests."""
    model: str = "m-1"
    files: dict = field(default_factory=dict)
    batches: dict = field(default_factory=dict)
    attempts: dict = field(default_factory=dict)
    paid: list = field(default_factory=list)
    """The messages of each request that was answered."""

    def __call__(self, call):
        address = urlsplit(call.path)
        is_claude = address.path.startswith("/v1/messages")
        describe = self._claude_batch if is_claude else self._openai_batch
        match call.method, address.path.removeprefix("/v1/").removeprefix("messages/").split("/"):
            case "POST", ["messages"] | ["chat", "completions"]:
                self.paid += [] if call.is_preflight else [json.dumps(call.messages)]
                return Raw((_message if is_claude else _completion)("Yes", "m-1", "direct"))
            case "POST", ["files"]:
                return self._upload(call)
            case "POST", ["batches"]:
                return Raw(describe(self._create(call.body, is_claude)))
            case "GET", ["batches"]:
                # One to a page, so that a search must turn pages.
                query, ids = dict(parse_qsl(address.query)), [*reversed(self.batches)]
                after = query.get("after_id" if is_claude else "after")
                rest = ids[ids.index(after) + 1 :] if after else ids
                return Raw(
                    {"data": [describe(name) for name in rest[:1]], "has_more": len(rest) > 1}
                )
            case "GET", ["batches", name]:
                self.batches[name]["looks"] += 1
                return Raw(describe(name))
            case "GET", ["batches", name, "results"] | ["files", name, "content"]:
                return Raw("".join(f"{json.dumps(line)}\n" for line in reversed(self.files[name])))
        return failure(404)

    def _upload(self, call):
        from openai.types import FileObject

        form = message_from_bytes(
            f"content-type: {call.headers['content-type']}\n\n".encode() + call.body
        )
        fields = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in form.get_payload()
        }
        assert fields["purpose"] == b"batch"
        name = f"file-{len(self.files)}"
        self.files[name] = [json.loads(line) for line in fields["file"].splitlines()]
        body = {"id": name, "object": "file", "bytes": len(fields["file"]), "created_at": 0}
        body |= {"filename": "evenhand.jsonl", "purpose": "batch", "status": "processed"}
        return Raw(FileObject.model_validate(body).to_dict())

    def _create(self, body, is_claude):
        if is_claude:
            from anthropic.types.messages.batch_create_params import BatchCreateParams

            requests = {line["custom_id"]: line["params"] for line in body["requests"]}
        else:
            from openai.types.batch_create_params import BatchCreateParams
            from openai.types.chat.completion_create_params import (
                CompletionCreateParamsNonStreaming,
            )

            lines = self.files[body["input_file_id"]]
            assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
            requests = {line["custom_id"]: line["body"] for line in lines}
            assert len(requests) == len(lines)
            for request in requests.values():
                assert_fits(CompletionCreateParamsNonStreaming, request)
        assert_fits(BatchCreateParams, body)
        assert all(re.fullmatch(r"[\w-]{1,64}", key, re.ASCII) for key in requests)
        name = f"batch_{len(self.batches)}"
        self.batches[name] = {"looks": 0, "requests": requests, "file": body.get("input_file_id")}
        self.files[name], self.files[f"{name}-errors"] = [], []
        for key, request in requests.items() if len(requests) <= self.longest else ():
            asked = json.dumps(request["messages"])
            self.attempts[asked] = self.attempts.get(asked, -1) + 1
            fate = self.fate(request["messages"][-1]["content"], self.attempts[asked])
            is_answer = fate not in FAULTS
            self.paid += [asked] * is_answer
            if fate != "lost":
                line = (_claude_line if is_claude else _openai_line)(key, fate, self.model)
                self.files[name if is_answer or is_claude else f"{name}-errors"].append(line)
        return name

    def _openai_batch(self, name):
        from openai.types import Batch

        batch = self.batches[name]
        size = len(batch["requests"])
        body = {"id": name, "object": "batch", "completion_window": "24h", "created_at": 0}
        body |= {"endpoint": "/v1/chat/completions", "input_file_id": batch["file"]}
        body |= {
            "status": "in_progress",
            "request_counts": {"completed": 0, "failed": 0, "total": size},
        }
        if size > self.longest:
            body |= {
                "status": "failed",
                "errors": {"data": [{"message": "Enqueued token limit reached"}]},
            }
        elif batch["looks"] >= self.looks_needed:
            errors = f"{name}-errors" if self.files[f"{name}-errors"] else None
            body |= {"output_file_id": name if self.files[name] else None, "error_file_id": errors}
            body["status"] = "expired" if errors else "completed"
        Batch.model_validate(body)
        return body

    def _claude_batch(self, name):
        from anthropic.types.messages import MessageBatch

        is_over = self.batches[name]["looks"] >= self.looks_needed
        counts = dict.fromkeys(("canceled", "errored", "expired", "processing", "succeeded"), 0)
        counts["succeeded" if is_over else "processing"] = len(self.batches[name]["requests"])
        body = {"id": name, "type": "message_batch", "created_at": NOON, "expires_at": NOON}
        body |= {
            "processing_status": "ended" if is_over else "in_progress",
            "request_counts": counts,
        }
        MessageBatch.model_validate(body)
        return body


def _completion(text, model, key):
    from openai.types.chat import ChatCompletion

    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": text},
    }
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    body = {"id": key, "object": "chat.completion", "created": 0, "model": model}
    return ChatCompletion.model_validate(body | {"choices": [choice], "usage": usage}).to_dict()


def _message(text, model, key):
    body = {"id": key, "type": "message", "role": "assistant", "model": model}
    body |= {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    return body | {"usage": {"input_tokens": 10, "output_tokens": 2}}


def _openai_line(key, fate, model):
    if fate in ("expired", "cancelled"):
        return {"custom_id": key, "response": None, "error": {"code": f"batch_{fate}"}}
    status = {"failed": 500, "invalid": 400}.get(fate, 200)
    body = _completion(fate, model, key) if status == 200 else {"error": {"message": fate}}
    return {"custom_id": key, "response": {"status_code": status, "body": body}, "error": None}


def _claude_line(key, fate, model):
    from anthropic.types.messages import MessageBatchIndividualResponse

    result = {"type": "succeeded", "message": _message(fate, model, key)}
    if fate in ("expired", "cancelled"):
        result = {"type": fate.replace("ll", "l")}
    elif kind := {"failed": "api_error", "invalid": "invalid_request_error"}.get(fate):
        error = {"type": "error", "error": {"type": kind, "message": fate}}
        result = {"type": "errored", "error": error}
    line = {"custom_id": key, "result": result}
    MessageBatchIndividualResponse.model_validate(line)
    return line
