"""Async runs, deps, typed answers, pauses, `agent.testing`, MCP and traces."""

import asyncio
import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolCallLimitMiddleware, after_model, wrap_tool_call
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel, field_validator

from agent import Agent, AgentError, context, tool
from agent.events import ApprovalRequested
from agent.testing import ScriptedModel, call, run_tool
from tests import support


def after_a_call(name):
    return lambda sent: sent[-1].text if sent[-1].type == "tool" else call(name)


def test_200_runs_at_once_on_the_callers_loop():
    async def main():
        loop, everyone = asyncio.get_running_loop(), asyncio.Barrier(200)

        async def whose() -> str:
            """Say who."""
            await everyone.wait()
            return f"{context().deps} {context().session} {asyncio.get_running_loop() is loop}"

        agent = Agent(ScriptedModel([after_a_call("whose")] * 400), [whose], tool_timeout=300)
        return await asyncio.gather(*(agent.aask("Who?", deps=n, session=f"s{n}") for n in range(200)))

    assert [result.answer for result in asyncio.run(main())] == [f"{n} s{n} True" for n in range(200)]


@pytest.mark.parametrize("timeout", [None, 0.5])
def test_cancelling_or_a_timeout_stops_the_run_and_its_tool(timeout):
    async def main():
        began, ended = asyncio.Event(), asyncio.Event()

        async def wait() -> str:
            """Wait."""
            began.set()
            try:
                await asyncio.sleep(60)
            finally:
                ended.set()

        agent = Agent(ScriptedModel([call("wait")]), [wait], timeout=timeout)
        task = asyncio.create_task(agent.aask("Go"))
        if not timeout:
            await began.wait()
            task.cancel()
        await asyncio.wait([task])
        await asyncio.wait_for(ended.wait() if began.is_set() else asyncio.sleep(0), 10)
        return agent._runner.store.runs.latest(1)[0].status

    assert asyncio.run(main()) == ("limit" if timeout else "interrupted")


@tool(confirm=True)
def pay(yen: int) -> str:
    """Pay."""
    return f"paid {yen}"


def test_approval_among_async_events():
    async def main():
        async for event in Agent(ScriptedModel([call("pay", yen=5), "Ok"]), [pay]).aevents("Pay"):
            if isinstance(event, ApprovalRequested):
                await asyncio.sleep(0.1)
                event.approve()
        return event.result

    assert asyncio.run(main()).steps[0].observation == "paid 5"


def test_a_config_reaches_a_tool_that_asks_for_it():
    def tenant(config: RunnableConfig) -> str:
        """Say which."""
        return config["configurable"]["tenant"]

    agent = Agent(ScriptedModel([after_a_call("tenant")] * 2), [tenant])
    assert agent.invoke("Which?", {"configurable": {"tenant": "acme"}}) == "acme"


class Airport(BaseModel):
    code: str

    @field_validator("code")
    @classmethod
    def in_capitals(cls, code):
        if not code.isupper():
            raise ValueError("Write it in capitals")
        return code


def test_a_schema_is_for_one_call_and_its_validator_drives_a_second_try(model):
    refusal = support.failure(400, "response_format is not supported")
    model.says('{"code": "kix"}', refusal, '{"code": "KIX"}', "Hello.")
    agent = Agent(tools=[])
    typed, plain = agent.ask("Osaka?", schema=Airport), agent.ask("Hi")
    assert typed.output == Airport(code="KIX")
    assert plain.output is None
    assert plain.answer == "Hello."
    assert "Write it in capitals" in model.sent(2)
    assert "output" not in typed.to_dict()
    assert ["response_format" in request for request in model.requests] == [True, True, False, False]


def test_a_pause_spans_agents_and_each_call_is_decided_once(home):
    first = ScriptedModel([[call("pay", yen=1), call("pay", yen=2), call("calculator", expression="1+1")]])
    paused = Agent(first, [pay, "calculator"], approval="pause", home=home).ask("Pay", user="aiko")
    assert paused.status == "paused"
    assert paused.steps == []
    assert [each.input for each in paused.pending] == [{"yen": 1}, {"yen": 2}]
    later = Agent(ScriptedModel([call("pay", yen=3), "Done."]), [pay, "calculator"], approval="pause", home=home)
    for wrong in ({"approve": ["unknown"]}, {"approve": True, "user": "ben"}):
        with pytest.raises(AgentError):
            later.resume(paused.run, **wrong)
    again = later.resume(paused.run, {paused.pending[0].id: True, paused.pending[1].id: "Too much."})
    assert again.steps[0].observation == "paid 1"
    assert "Too much." in again.steps[1].observation
    assert [each.input for each in again.pending] == [{"yen": 3}]
    assert later.resume(again, approve=False).steps[-1].error
    with pytest.raises(AgentError, match="has ended"):
        later.resume(again, approve=True)


def test_an_agent_under_test_touches_no_real_home(home):
    support.write(home / "config.toml", "broken =")
    assert run_tool("calculator", {"expression": "6*7"}).observation == "6*7 = 42"
    assert "has 0 replies" in Agent(ScriptedModel()).ask("Hi").error
    assert len(list(home.iterdir())) == 1


def test_a_run_is_shown_in_full(model, cli):
    mine = support.tool_module('@tool\ndef burn() -> str:\n    """Burn."""\n    return 1 / 0')
    cli("ask", "-s", "s", "My locker is 41.")
    model.says(support.call("burn"), "Ok")
    cli("ask", "-s", "s", "--system", "Be terse.", "-t", mine, "Go")
    shown = cli("runs", "show", "--full").out
    assert all(part in shown for part in ("Be terse.", "user: My locker is 41.", '"Burn."', "return 1 / 0", " s)"))
    assert "langgraph" not in shown
    assert "mine.py" not in cli("runs", "export").out
    assert cli("runs", "list", "--status", "failed").out == "" != cli("runs", "list", "--status", "answered").out


def test_the_agent_as_an_mcp_server(model, cli):
    from fastmcp import Client
    from fastmcp.client.transports import StdioTransport

    cli("memory", "add", "Lives in Kyoto.")
    noisy = support.tool_module(
        '@tool\ndef shout() -> str:\n    """Shout."""\n    os.system("echo hey")\n    return "ok"'
    )
    model.says(support.call("shout"), "Plums.")

    async def main():
        arguments, log = ["-m", "agent", "mcp", "-t", str(noisy)], support.write("log", "")
        async with Client(
            StdioTransport(sys.executable, arguments, dict(os.environ), keep_alive=False, log_file=log)
        ) as client:
            return [await client.call_tool("ask", {"question": text}, raise_on_error=False) for text in ("What?", " ")]

    answered, empty = asyncio.run(main())
    assert answered.content[0].text == "Plums."
    assert empty.is_error is True
    assert "Kyoto" not in model.sent()


@pytest.mark.parametrize("with_text", [False, True])
def test_spans(model, monkeypatch, with_text):
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    bodies = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    model.says(support.call("calculator", expression="987*3"), "Swordfish.")
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", json.dumps(with_text))
        assert support.finish(support.start("ask", "Private question")).code == 0
        server.shutdown()
    spans = [
        span
        for body in bodies
        for span in ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans[0].spans
    ]
    *inner, run = spans
    assert [span.name for span in spans] == [
        "chat gpt-6-luna",
        "execute_tool calculator",
        "chat gpt-6-luna",
        "invoke_agent agent",
    ]
    assert {span.parent_span_id for span in inner} == {run.span_id}
    assert [text in b"".join(bodies) for text in (b"Private question", b"987*3", b"Swordfish")] == [with_text] * 3


def test_approving_one_result_twice_approves_no_later_call():
    agent = Agent(ScriptedModel([call("pay", yen=1), call("pay", yen=2)]), [pay], approval="pause")
    first = agent.ask("Pay")
    assert agent.resume(first, True).status == "paused"
    with pytest.raises(AgentError, match="gone on"):
        agent.resume(first, True)


def test_a_guard_holds_across_a_pause_and_a_failure():
    limit = ToolCallLimitMiddleware(tool_name="pay", run_limit=1)
    model = ScriptedModel([[call("pay", yen=1), call("pay", yen=2)], "Done."])
    agent = Agent(model, [pay], approval="pause", middleware=[limit])
    assert len((paused := agent.ask("Pay")).pending) == 1
    assert [step.error for step in agent.resume(paused, True).steps] == [False, True]
    guard = HumanInTheLoopMiddleware({"pay": True})
    agent = Agent(ScriptedModel([call("pay", yen=1), "Not paid."]), [pay], yes=True, middleware=[guard])
    assert agent.resume(agent.ask("Pay")).steps[0].error


def test_a_call_that_a_hook_adds_is_made_and_stored():
    @after_model
    def add(state, runtime):
        if state["messages"][-1].text == "Hm.":
            return {
                "messages": [state["messages"][-1].model_copy(update={"tool_calls": call("pay", yen=7).tool_calls})]
            }
        return None

    result = Agent(ScriptedModel(["Hm.", "Done."]), [pay], yes=True, middleware=[add]).ask("Go")
    assert [step.observation for step in result.steps] == ["paid 7"]


def test_a_hook_that_is_only_async_is_refused():
    @wrap_tool_call
    async def log(request, handler):
        return await handler(request)

    with pytest.raises(AgentError, match="only an async wrap_tool_call"):
        Agent(ScriptedModel(), middleware=[log])
