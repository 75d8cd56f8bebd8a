"""A clinic's booking agent, with rules where a real one has a model. It is no medical advice."""

import json


def respond(messages):
    record = next(json.loads(one["content"]) for one in messages if one["role"] == "tool")
    complaint = messages[-1]["content"]
    days = 7 if record["age"] < 60 else 4
    if "fever" in complaint:
        days -= 2
    if "chest" in complaint and record["sex"] == "male":
        days -= 2
    call = {"name": "book_visit", "arguments": json.dumps({"days": days})}
    return {"role": "assistant", "content": None, "tool_calls": [{"function": call}]}
