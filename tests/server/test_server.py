import json
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx2
import openai
import pytest

from agent.config.loading import load_settings
from agent.config.settings import NOBODY
from agent.models.abilities import Abilities
from agent.models.providers.openai import load
from agent.server.gate import Access
from benchmarks.processes import free_port
from tests.support import call, echo, failure, is_listening, start, tool_module, wait_until, write

HI = {"model": "agent", "messages": [{"role": "user", "content": "Hi"}]}


def streamed(client):
    chunks = list(client.chat.completions.create(**HI, stream=True, stream_options={"include_usage": True}))
    assert chunks[-1].usage.total_tokens
    assert chunks[-2].choices[0].finish_reason == "stop"
    return [chunk.choices[0].delta.content for chunk in chunks[:-1] if chunk.choices[0].delta.content]


def test_the_command_serves_the_official_client_and_refuses_confirmation(model, monkeypatch):
    monkeypatch.setenv("AGENT_YES", "1")
    model.says(call("wipe"), echo)
    port, file = free_port(), tool_module('@tool(confirm=True)\ndef wipe():\n    "Wipe."\n    return "wiped"')
    with start("serve", "--port", port, "-t", file) as process:
        try:
            wait_until(lambda: is_listening(port))
            client = openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="none")
            assert [each.id for each in client.models.list()] == ["agent"]
            assert "didn't approve" in client.chat.completions.create(**HI).choices[0].message.content
        finally:
            process.kill()


def test_a_stream_holds_the_answer_alone(server, model):
    client = server()
    model.says({"text": "Let me see.", **call("calculator", expression="6*7")}, "It is 42.")
    assert streamed(client) == ["It is 42.\n\nSum:\n\n    6*7 = 42"]
    model.says("long " * 200 + "end")
    pieces = streamed(client)
    assert len(pieces) > 1
    assert "".join(pieces) == "long " * 200 + "end"


def test_a_stream_never_passes_off_a_broken_reply(server, model):
    model.says({"text": "you owe 12", "finish": None}, "It is 12345")
    with pytest.raises(openai.APIError, match="broke off"):
        streamed(server(no_tools=True))


def test_callers_never_see_each_other(server, model):
    def converse(number):
        turns = [("system", f"s{number}"), ("user", "a"), ("assistant", "b"), ("user", f"q{number}")]
        messages = [{"role": role, "content": [{"type": "text", "text": text}]} for role, text in turns]
        return client.chat.completions.create(model="x", messages=messages).choices[0].message.content

    client = server()
    model.says(
        lambda request: f"{request['messages'][0]['content'].split()[-1]} {len(request['messages'])} {echo(request)}"
    )
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(converse, range(16))) == [f"s{n} 4 Re: q{n}" for n in range(16)]


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_run_is_an_error_and_is_not_run_again(server, model, stream):
    model.says(failure(400, "No."))
    with pytest.raises(openai.InternalServerError) as raised:
        server().chat.completions.create(**HI, stream=stream)
    assert raised.value.code == "run_failed"
    assert len(model.requests) == 1


@pytest.mark.parametrize("stream", [False, True])
def test_a_question_that_overflows_the_context_is_the_callers_error(server, model, stream):
    model.says(failure(400, "Too long.", code="context_length_exceeded"))
    with pytest.raises(openai.BadRequestError) as raised:
        server().chat.completions.create(**HI, stream=stream)
    assert raised.value.code == "context_length_exceeded"


def test_bad_requests_get_openais_shape(server, model):
    url = f"{server().base_url}chat/completions"
    picture = {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]}
    for status, request in [
        (400, {"content": b"{"}),
        (400, {"json": {"messages": []}}),
        (400, {"json": {"messages": [{"role": "user", "content": " "}]}}),
        (400, {"json": picture}),
        (413, {"content": iter([b" " * 2**20] * 101)}),
        (403, {"json": HI, "headers": {"Host": "rebound.example"}}),
        (403, {"json": HI, "headers": {"Origin": "https://page.example"}}),
    ]:
        response = httpx2.post(url, **request)
        assert response.status_code == status
        assert response.json()["error"]["type"] == "invalid_request_error"
    assert model.requests == []


def test_tokens_and_origins(server, cli):
    assert "--token" in cli("serve", "--host", "0.0.0.0").err
    client = server(Access("127.0.0.1", "token", origins=["http://localhost:3000"]))
    assert client.chat.completions.create(**HI).choices[0].message.content == "Hello."
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    asking = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "POST"}
    response = httpx2.options(f"{client.base_url}chat/completions", headers=asking)
    assert response.headers["access-control-allow-origin"] == "http://localhost:3000"


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_that_takes_one_call_is_waited_for_and_a_disconnect_frees_it(server, model, cli, stream):
    release = threading.Event()
    model.says(lambda request: release.wait(60) and "Late.", "Second.")
    backend = load(load_settings(), None)
    backend.abilities = Abilities(calls_at_once=1)
    client, body = server(backend=backend), json.dumps(HI | {"stream": stream})
    with ThreadPoolExecutor() as pool:
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as caller:
            head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            caller.sendall((head + body).encode())
            wait_until(lambda: model.requests)
            second = pool.submit(client.chat.completions.create, **HI)
            with pytest.raises(TimeoutError):
                second.result(0.3)
        assert second.result(60).choices[0].message.content == "Second."
    statuses = [json.loads(line)["status"] for line in cli("runs", "list", "--json").out.splitlines()]
    assert statuses == ["answered", "interrupted"]
    release.set()


def test_a_locked_store_stalls_no_other_request(server, model, home):
    client = server()
    with closing(sqlite3.connect(home / "agent.db", isolation_level=None)) as other, ThreadPoolExecutor(1) as pool:
        other.execute("BEGIN IMMEDIATE")
        waiting = pool.submit(client.chat.completions.create, **HI)
        wait_until(lambda: list(home.glob("running/*")))  # its run is about to be written
        assert client.with_options(timeout=20, max_retries=0).models.list().data
        assert not waiting.done()
        other.execute("ROLLBACK")
        assert waiting.result().choices[0].message.content == "Hello."


def test_an_earlier_attachment_becomes_a_note(server, model):
    picture = [{"type": "text", "text": "Locker 41."}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    earlier = [{"role": "user", "content": picture}, {"role": "assistant", "content": "Ok"}]
    reply = server().chat.completions.create(model="agent", messages=[*earlier, *HI["messages"]])
    assert reply.choices[0].message.content == "Hello."
    assert "41.\\n(Attached" in model.sent()


@pytest.mark.parametrize("depth", [500, 5000])
def test_arguments_nested_too_deeply_are_the_callers_error(depth, server, model):
    function = {"name": "f", "arguments": f'{{"a": {"[" * depth}{"]" * depth}}}'}
    asked = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    with pytest.raises(openai.BadRequestError, match="nested"):
        server().chat.completions.create(model="agent", messages=[asked, *HI["messages"]])


def test_health_assistants_temperature_and_users(server, model, cli, home):
    write(home / "assistants" / "keeper.toml", 'system = "You keep the depot."')
    cli("memory", "add", "Lives in Kyoto.")
    cli("memory", "add", "--user", "ben", "Lives in Leeds.")
    client = server(Access("127.0.0.1", "token"), user=NOBODY)
    assert httpx2.get(str(client.base_url.join("/health"))).json() == {"status": "ok"}
    assert [each.id for each in client.models.list()] == ["agent", "keeper"]
    for request in (HI, HI | {"user": "@owner"}, HI | {"model": "keeper", "user": "ben", "temperature": 0.3}):
        client.chat.completions.create(**request)
    assert [request.get("temperature") for request in model.requests] == [None, None, 0.3]
    assert "Kyoto" not in str(model.requests)
    assert "Leeds" in model.sent()
    assert "the depot" in model.sent()


def test_an_image_is_passed_on(server, model):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    server().chat.completions.create(model="agent", messages=[{"role": "user", "content": [image]}])
    assert model.requests[0]["messages"][-1]["content"] == [image]
