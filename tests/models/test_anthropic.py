"""Anthropic, against a stand-in that signs each thinking block with all that came before it."""

import hashlib
import json
from dataclasses import replace

import pytest

from agent import Agent, tool
from agent.config.providers import PROVIDERS
from benchmarks.standins import Response, serve
from tests.models.services import ANSWER, KEY, anthropic, anthropic_error
from tests.support import write

STEPS = 4


class Signer:
    """Calls the calculator `STEPS` times in a turn, thinking each time."""

    def __init__(self, binds=True, longest=10**6):
        self.binds, self.longest, self.account = binds, longest, "first"
        self.refusals, self.steps = 0, 0

    def signature(self, request, position):
        before = [request.get("system"), request.get("tools"), request["messages"][:position]]
        signed = json.dumps([self.account, before if self.binds else None], sort_keys=True)
        return hashlib.sha256(signed.encode()).hexdigest()

    def __call__(self, request, calls):
        if len(json.dumps(request["messages"])) > self.longest:
            return anthropic_error(400, "prompt is too long")
        for position, block in thinking_in(request):
            if block["signature"] != self.signature(request, position):
                self.refusals += 1
                return anthropic_error(400, f"messages.{position}.content.0: Invalid `signature` in `thinking` block")
        self.steps += 1
        written = anthropic(request, calls=self.steps % (STEPS + 1) != 0).body
        signed = written.replace("sealed", self.signature(request, len(request["messages"])))
        return Response(signed.replace("toolu_1", f"toolu_{self.steps}").replace("6*7", f"6*{self.steps}"))


def thinking_in(request):
    listed = [(n, message["content"]) for n, message in enumerate(request["messages"])]
    return [(n, b) for n, blocks in listed if isinstance(blocks, list) for b in blocks if b["type"] == "thinking"]


def signed_by(signer, provider):
    server = provider("anthropic")
    server.service = replace(server.service, reply=signer)
    return server


def calculator(expression: str) -> str:
    """Work it out."""
    return ANSWER + " word" * 400


def test_all_thinking_goes_back_while_nothing_changes(provider):
    server = signed_by(Signer(), provider)
    Agent(server.model, [calculator]).ask("Go")
    assert [len(thinking_in(request)) for request in server.requests] == [0, 1, 2, 3, 4]


def test_cutting_the_context_sends_no_stale_thinking(provider):
    server = signed_by(signer := Signer(longest=6000), provider)
    assert Agent(server.model, [calculator]).ask("Go").answer == ANSWER
    assert "characters cut" in json.dumps(server.requests[-1])
    assert signer.refusals == 0
    assert thinking_in(server.requests[-1])[0][0] == 1  # the first came before any cut


def test_an_older_model_keeps_its_thinking_through_a_cut(provider):
    server = signed_by(Signer(binds=False, longest=6000), provider)
    Agent("anthropic:claude-haiku-4-5", [calculator], reasoning_effort="low").ask("Go")
    assert "characters cut" in json.dumps(server.requests[-1])
    assert len(thinking_in(server.requests[-1])) == STEPS


@pytest.mark.parametrize(("is_changed", "kept"), [(False, 1), (True, 0)])
def test_a_resumed_run_keeps_its_thinking_unless_its_prompt_has_changed(is_changed, kept, provider, cli, home):
    def reply(request, calls):
        if signer.steps == STEPS + 1:  # after the first step of the second turn
            server.failures.append((403, "Closed"))
        return signer(request, calls)

    signer = Signer()
    server = signed_by(reply, provider)
    assert [cli("ask", "-m", server.model, "-s", "s", question).code for question in (ANSWER, "Two")] == [0, 1]
    server.requests.clear()
    if is_changed:
        write(home / "prompts" / "context.txt", "It is another day.")
    assert cli("resume").out == f"{ANSWER}\n"
    assert signer.refusals == 0
    assert len(thinking_in(server.requests[0])) == kept


def test_thinking_that_the_server_refuses_all_the_same_is_left_out(provider):
    server = signed_by(signer := Signer(), provider)

    @tool
    def calculator(expression: str) -> str:
        """Work it out."""
        signer.account = "second"
        return "Done."

    assert Agent(server.model, [calculator]).ask("Go").answer == ANSWER
    assert signer.refusals > 0


def credentials(request):
    return {name: value for name, value in request["sent_as"].items() if name in ("authorization", "x-api-key")}


@pytest.mark.parametrize(
    ("variables", "sent"),
    [
        ({}, {"x-api-key": KEY}),
        ({"ANTHROPIC_AUTH_TOKEN": "another-token"}, {"x-api-key": KEY}),
        ({"ANTHROPIC_CUSTOM_HEADERS": "authorization: Bearer one\nx-api-key: two"}, {"x-api-key": KEY}),
        ({"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": KEY}, {"authorization": f"Bearer {KEY}"}),
    ],
)
def test_one_credential_is_sent(variables, sent, provider, ask, monkeypatch):
    server = provider("anthropic")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    ask("-m", server.model, "Hi")
    assert credentials(server.requests[0]) == sent


@pytest.mark.parametrize("name", ["anthropic", "azure", "gemini"])
def test_the_key_does_not_follow_a_redirect_to_another_server(name, provider, ask, monkeypatch):
    other = provider(name)
    with serve(lambda path, request: Response({}, 307, {"Location": other.url + path})) as url:
        monkeypatch.setenv(PROVIDERS[name].url_variable, url)
        ask("-m", other.model, "Hi")
    assert KEY not in str(other.requests[0])
