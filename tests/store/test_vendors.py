"""One conversation, as each vendor writes it."""

import json

import pytest
from google.genai import types as gemini

from agent.core.errors import UsageError
from agent.store.transfer import read_messages
from tests.support import write

SYSTEM, QUESTION, THOUGHT, ANSWER = "Be brief.", "Which lockers?", "Look them up.", "41 and 42."
ASKED = {"a": {"userName": "Ann"}, "b": {"userName": "Bo"}}
FOUND = {"a": {"locker": 41}, "b": {"locker": 42}}
ANTHROPIC = {
    "system": [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
    "messages": [
        {"role": "user", "content": QUESTION},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": THOUGHT, "signature": "c2ln"},
                {"type": "redacted_thinking", "data": "c2ln"},
                *({"type": "tool_use", "id": n, "name": "find", "input": ASKED[n]} for n in "ab"),
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": n, "content": json.dumps(FOUND[n])} for n in "ab"],
        },
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": ANSWER, "citations": None}]},
    ],
}
GEMINI = {
    "systemInstruction": {"parts": [{"text": SYSTEM}]},
    "contents": [
        {"parts": [{"text": QUESTION}]},
        {
            "role": "model",
            "parts": [
                {"text": THOUGHT, "thought": True},
                *({"functionCall": {"name": "find", "args": ASKED[n]}, "thoughtSignature": "c2ln"} for n in "ab"),
            ],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": FOUND[n]}} for n in "ab"]},
        {"role": "model", "parts": [{"text": ANSWER}]},
    ],
}
GEMINI_SDK = {
    "config": {"system_instruction": SYSTEM},
    "contents": [gemini.Content.model_validate(turn).model_dump(mode="json") for turn in GEMINI["contents"]],
}
RESPONSES = {
    "instructions": SYSTEM,
    "input": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": QUESTION}]},
        {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": THOUGHT}]},
        *({"type": "function_call", "call_id": n, "name": "find", "arguments": json.dumps(ASKED[n])} for n in "ab"),
        *({"type": "function_call_output", "call_id": n, "output": json.dumps(FOUND[n])} for n in "ab"),
    ],
    "output": [
        {"type": "web_search_call", "id": "ws", "status": "completed"},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": ANSWER, "annotations": []}],
        },
    ],
}
BEDROCK = {
    "system": [{"text": SYSTEM}, {"cachePoint": {"type": "default"}}],
    "messages": [
        {"role": "user", "content": [{"text": QUESTION}]},
        {
            "role": "assistant",
            "content": [
                {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": "c2ln"}}},
                *({"toolUse": {"toolUseId": n, "name": "find", "input": ASKED[n]}} for n in "ab"),
            ],
        },
        {"role": "user", "content": [{"toolResult": {"toolUseId": n, "content": [{"json": FOUND[n]}]}} for n in "ab"]},
        {"role": "assistant", "content": [{"text": ANSWER}]},
    ],
}
EACH = pytest.mark.parametrize(
    "history",
    [ANTHROPIC, GEMINI, GEMINI_SDK, RESPONSES, BEDROCK],
    ids=["anthropic", "gemini", "sdk", "responses", "bedrock"],
)


def read(history, title=None):
    return read_messages(write("old.json", json.dumps(history)), title)


@EACH
def test_the_model_is_sent_the_conversation(history, model, cli):
    cli("sessions", "import", write("old.json", json.dumps(history)))
    cli("ask", "-s", "old", "--memory", "buffer", "And?")
    question, asked, *results, answer, _ = [m for m in model.requests[0]["messages"] if m["role"] != "system"]
    assert question["content"] == QUESTION
    assert [json.loads(call["function"]["arguments"]) for call in asked["tool_calls"]] == list(ASKED.values())
    assert [result["tool_call_id"] for result in results] == [call["id"] for call in asked["tool_calls"]]
    assert [json.loads(result["content"]) for result in results] == list(FOUND.values())
    assert answer["content"] == ANSWER
    assert "c2ln" not in model.sent()


@EACH
def test_the_system_prompt_and_the_thinking_are_kept(history):
    system, _, asked, *_ = read(history)
    assert system.type == "system"
    assert system.content == SYSTEM
    assert asked.additional_kwargs == {"thought": THOUGHT}


def test_a_failed_result_comes_before_the_words_beside_it():
    result = {"type": "tool_result", "tool_use_id": "b", "is_error": True, "content": [{"type": "text", "text": "No."}]}
    turn = {"role": "user", "content": [{"type": "text", "text": "Go on."}, result]}
    *_, failed, words = read([*ANTHROPIC["messages"][:2], turn])
    assert failed.tool_call_id == "b"
    assert failed.status == "error"
    assert failed.content == "No."
    assert words.type == "human"
    assert words.content == "Go on."


def test_a_call_with_no_result_is_not_sent_on_alone(model, cli):
    cli("sessions", "import", write("old.json", json.dumps(ANTHROPIC["messages"][:2])))
    cli("ask", "-s", "old", "--memory", "buffer", "And?")
    sent = model.requests[0]["messages"]
    asked = [call["id"] for message in sent for call in message.get("tool_calls", [])]
    assert asked == [message["tool_call_id"] for message in sent if message["role"] == "tool"]


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "cGl4"}},
        {"inlineData": {"mimeType": "image/png", "data": "cGl4"}},
        {"image": {"format": "png", "source": {"bytes": "cGl4"}}},
    ],
)
def test_the_model_is_told_of_an_image(part, model, cli):
    cli(
        "sessions",
        "import",
        write("old.json", json.dumps([{"role": "user", "content": [part]}, BEDROCK["messages"][3]])),
    )
    cli("ask", "-s", "old", "And?")
    assert "image" in model.sent()
    assert "cGl4" not in model.sent()


def test_a_part_of_an_unknown_kind_imports_nothing():
    with pytest.raises(UsageError, match=r"message 1 .* 'txet'"):
        read([{"role": "user", "parts": [{"txet": "Hello"}]}])


def node(parent, role, text, **more):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "recipient": "all", **more}}


CHATGPT = {
    "title": "Lockers",
    "current_node": "answer",
    "mapping": {
        "root": {"parent": None, "message": None},
        "hidden": node("root", "system", "", metadata={"is_visually_hidden_from_conversation": True}),
        "question": node("hidden", "user", QUESTION),
        "replaced": node("question", "assistant", "I don't know."),
        "call": node("question", "assistant", "search('lockers')", recipient="browser"),
        "answer": node("call", "assistant", ANSWER),
    },
}
CLAUDE = {
    "name": "Lockers",
    "chat_messages": [
        {"sender": "human", "text": QUESTION, "attachments": []},
        {
            "sender": "assistant",
            "text": "",
            "content": [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": ANSWER}],
        },
    ],
}


@pytest.mark.parametrize("export", [CHATGPT, [CHATGPT], [CLAUDE], [{"name": "Other", "chat_messages": []}, CLAUDE]])
def test_an_apps_export(export):
    assert [(m.type, m.content) for m in read(export, "Lockers")] == [("human", QUESTION), ("ai", ANSWER)]


def test_an_export_of_many_needs_a_title():
    with pytest.raises(UsageError, match=r"2 conversations.*'Lockers'"):
        read([CHATGPT, CHATGPT | {"title": "Other"}])
