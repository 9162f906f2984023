"""Gemini, against a stand-in that refuses what the service does."""

import json
from dataclasses import replace
from typing import Annotated, Literal

import pytest
from jsonschema import validate
from pydantic import BaseModel, Field

from agent import Agent
from agent.models.boundary.gemini_schemas import for_gemini
from tests.models.services import events, gemini_error
from tests.support import write

DONE = {"text": "Done."}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from objects_in(part)


def objection(request):
    if int(request["sent_as"].get("x-server-timeout", 10)) < 10:
        return "The deadline is too short."
    for schema in objects_in([request.get("tools"), request.get("generationConfig")]):
        if schema.keys() & {"oneOf", "const", "discriminator"}:
            return "Unknown name."
        if not all(isinstance(value, str) for value in schema.get("enum", [])):
            return "Only texts may be listed."
    return None


@pytest.fixture
def gemini(provider):
    def says(*parts, finish="STOP"):
        def reply(request, calls):
            if refusal := objection(request):
                return gemini_error(400, refusal)
            part = parts[min(len(server.requests), len(parts)) - 1]
            candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": finish}
            return events([(None, json.dumps({"candidates": [candidate]}))])

        server = provider("gemini")
        server.service = replace(server.service, reply=reply)
        return server

    return says


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: Literal[7, 9]


class Dog(BaseModel):
    kind: Literal["dog"]
    is_good: Literal[True]


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]


@pytest.mark.parametrize(
    ("kind", "written", "received"),
    [
        (Literal[1, 2, 3], 2, 2),
        (Literal[1, 2, 3], 2.0, 2),
        (Literal[5], 5, 5),
        (Literal[True], True, True),
        (Literal["all", 1, None], 1, 1),
        (Literal[1, 2] | None, None, None),
        (list[Literal[1, 2]], [2, 1], [2, 1]),
        (dict[str, Literal[1, 2]], {"a": 1}, {"a": 1}),
        (Pet, {"kind": "cat", "lives": 9}, Cat(kind="cat", lives=9)),
        (list[Pet] | None, [{"kind": "cat", "lives": 7}], [Cat(kind="cat", lives=7)]),
    ],
)
def test_a_tool_is_declared_and_called_in_its_own_types(kind, written, received, gemini):
    server, taken = gemini({"functionCall": {"name": "take", "args": {"value": written}}}, DONE), []

    def take(value: kind) -> str:
        """Take it."""
        taken.append(value)
        return "Taken."

    assert Agent(server.model, [take]).ask("Go").answer == "Done."
    assert repr(taken) == repr([received])
    (declared,) = server.requests[0]["tools"][0]["functionDeclarations"]
    validate({"value": written}, declared.get("parametersJsonSchema") or declared["parameters_json_schema"])


def test_the_model_is_shown_the_numbers_that_it_may_choose():
    assert for_gemini({"description": "Stars.", "enum": [1, 5]}) == {
        "type": "integer",
        "description": 'Stars. {"enum": [1, 5]}',
    }


def test_a_property_may_be_named_like_a_keyword():
    schema = {"type": "object", "properties": {"oneOf": {"type": "string"}, "const": {"type": "integer"}}}
    assert for_gemini(schema) == schema


def test_an_answer_is_held_to_a_schema_with_choices(gemini, ask):
    choice = {"oneOf": [{"const": 1}, {"type": "array", "items": {"enum": [2.5, False]}}]}
    schema = {"type": "object", "properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": choice}}
    server = gemini({"text": '{"n": 3}'}, {"text": '{"n": 1}'})
    result = ask("-m", server.model, "--no-tools", "--schema", write("s.json", json.dumps(schema)), "Choose")
    assert result["answer"] == '{"n": 1}'
    assert all("responseJsonSchema" in request["generationConfig"] for request in server.requests)


def test_gemini_behind_a_gateway_is_sent_such_tools_too(model):
    def rate(stars: Literal[1, 2]) -> str:
        """Rate it."""

    Agent("openai:google/gemini-3.5-flash", [rate]).ask("Go")
    assert objection(model.requests[0]) is None


@pytest.mark.parametrize("limit", [{"timeout": 9}, {"request_timeout": 9}])
def test_a_short_wait_is_kept_by_the_client_alone(limit, gemini, monkeypatch):
    server, waits = gemini(DONE), []
    monkeypatch.setattr(
        "agent.models.providers.gemini.request_hooks",
        lambda url: [lambda request: waits.append(request.extensions["timeout"]["read"])],
    )
    assert Agent(server.model, [], **limit).ask("Hi").answer == "Done."
    assert waits[0] < 10


def finish_reasons():
    from google.genai.types import FinishReason

    return [reason.name for reason in FinishReason if reason.name != "STOP"]


@pytest.mark.filterwarnings("ignore:.*is not a valid")
@pytest.mark.parametrize("reason", [*finish_reasons(), "TIRED"])
def test_only_stop_is_a_success(reason, gemini, cli):
    server = gemini({"text": "You owe 1"}, finish=reason)
    code = 3 if reason in ("MAX_TOKENS", "CONTINUATION") else 1
    assert cli("ask", "-m", server.model, "--no-tools", "How much?").code == code


@pytest.mark.parametrize("reason", ["other", "UNEXPECTED_TOOL_CALL", "FINISH_REASON_UNSPECIFIED"])
def test_nor_are_its_other_endings_through_a_gateway(reason, model, cli):
    model.says({"text": "You owe 1", "finish": reason})
    assert cli("ask", "How much?").code == 1
