"""OpenAI's own API. The stand-in's events are built from the SDK's types, so their shape is the real one."""

import pytest
from openai.types import responses as sdk
from pydantic import TypeAdapter

from benchmarks.standins import Response, serve

EVENT = TypeAdapter(sdk.ResponseStreamEvent)
USAGE = {
    "input_tokens": 1000,
    "output_tokens": 100,
    "total_tokens": 1100,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens_details": {"reasoning_tokens": 0},
}


def stream(item, deltas, status="completed", **more):
    head = {"id": "resp_1", "object": "response", "created_at": 0, "model": "gpt-6-luna", "output": []}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    empty = {"arguments": ""} if "arguments" in item else {"content": []} if "content" in item else {}
    events = [
        {"type": "response.created", "response": head},
        {"type": "response.output_item.added", "item": item | empty},
        *deltas,
        {"type": "response.output_item.done", "item": item},
        {"type": f"response.{status}", "response": head | {"status": status, "output": [item], "usage": USAGE} | more},
    ]
    place = {"output_index": 0, "item_id": item["id"], "content_index": 0}
    typed = [EVENT.validate_python({**place, **event, "sequence_number": n}) for n, event in enumerate(events)]
    return Response("".join(f"event: {e.type}\ndata: {e.model_dump_json(exclude_unset=True)}\n\n" for e in typed))


def message(part):
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}


def text(words, **ending):
    delta = {"type": "response.output_text.delta", "delta": words, "logprobs": []}
    return stream(message({"type": "output_text", "text": words, "annotations": []}), [delta], **ending)


def function_call(name, arguments):
    item = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name, "arguments": arguments}
    return stream(item, [{"type": "response.function_call_arguments.delta", "delta": arguments}])


@pytest.fixture
def run(ask, monkeypatch):
    def with_replies(*replies):
        sent, left = [], list(replies)
        with serve(lambda path, request: sent.append((path, request)) or left.pop(0)) as url:
            monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
            monkeypatch.setattr("agent.models.providers.openai.is_openai", lambda url: True)
            monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
            return ask("What is 6 times 7?"), sent

    return with_replies


def test_a_tool_call_and_an_answer(run):
    result, sent = run(function_call("calculator", '{"expression": "6*7"}'), text("42"))
    assert result["answer"] == "42"
    assert result["usage"]["cost_usd"] == 0.0003
    path, request = sent[1]
    assert path == "/v1/responses"
    assert request["model"] == "gpt-6-luna"
    assert request["input"][-1] == {"type": "function_call_output", "call_id": "call_1", "output": "6*7 = 42"}
    assert not {"stop", "temperature"} & request.keys()


@pytest.mark.parametrize(("reason", "status"), [("max_output_tokens", "limit"), ("content_filter", "failed")])
def test_an_incomplete_response_is_no_answer(run, reason, status):
    assert run(text("you owe 12", status="incomplete", incomplete_details={"reason": reason}))[0]["status"] == status


def test_a_refusal_fails(run):
    deltas = [{"type": "response.refusal.delta", "delta": "No."}, {"type": "response.refusal.done", "refusal": "No."}]
    assert "refused" in run(stream(message({"type": "refusal", "refusal": "No."}), deltas))[0]["error"]


def test_nothing_is_stored_and_reasoning_travels_with_its_call(run):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    thinking = stream(thought, []).body.rpartition("event: response.completed")[0]
    calling = function_call("calculator", '{"expression": "6*7"}').body.replace('"output_index":0', '"output_index":1')
    _, sent = run(Response(thinking + calling.partition("\n\n")[2]), text("42"))
    request = sent[1][1]
    assert request["store"] is False
    assert request["include"] == ["reasoning.encrypted_content"]
    assert [item["encrypted_content"] for item in request["input"] if item["type"] == "reasoning"] == ["sealed"]


@pytest.mark.parametrize("phases", [("commentary", "final_answer"), (None, None)])
def test_commentary_is_not_joined_to_the_answer(run, phases):
    parts = []
    for n, phase in enumerate(phases):
        said = "Let me see." if phase == "commentary" else "42"
        item = message({"type": "output_text", "text": said, "annotations": []}) | {"id": f"msg_{n}", "phase": phase}
        delta = {"type": "response.output_text.delta", "delta": said, "logprobs": []}
        parts.append(stream(item, [delta]).body.replace('"output_index":0', f'"output_index":{n}'))
    both = parts[0].rpartition("event: response.completed")[0] + parts[1].partition("\n\n")[2]
    assert run(Response(both))[0]["answer"] == "42"
