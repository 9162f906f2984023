"""What servers demand of a request, and what follows when they refuse one."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agent import Agent
from agent.config.loading import load_settings
from agent.core.monitor import Monitor
from agent.models.embeddings import load_embedder
from benchmarks.standins import Response, serve
from tests.models.services import ANSWER, SERVICES, events
from tests.support import failure

HISTORY = [("user", "Hi"), ("assistant", "Hello.")]


def reasoner(request, calls=None):
    """As DeepSeek in thinking mode. It calls the calculator once in a conversation."""
    if any(m["role"] == "assistant" and not m.get("reasoning_content") for m in request["messages"]):
        return failure(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    if "6*7 = 42" in json.dumps(request):
        deltas = [{"reasoning_content": "I know it."}, {"content": ANSWER}]
    elif request.get("tools"):
        function = {"name": "calculator", "arguments": '{"expression": "6*7"}'}
        deltas = [{"reasoning_content": "A sum."}, {"tool_calls": [{"index": 0, "id": "a", "function": function}]}]
    else:
        deltas = [{"reasoning_content": "A sum."}, {"content": "Action: calculator\nAction Input: 6*7"}]
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
    return events((None, json.dumps({"choices": [choice]})) for choice in choices)


@pytest.fixture
def deepseek(provider):
    server = provider("deepseek")
    server.service = replace(server.service, reply=reasoner)
    return server


@pytest.mark.parametrize("protocol", ["native", "react"])
def test_deepseek_refuses_no_request_of_a_conversation(protocol, deepseek, cli):
    done = cli("chat", "-m", deepseek.model, "--protocol", protocol, stdin="6 times 7?\nSure?\n")
    assert done.out == f"{ANSWER}\n" * 2
    assert len(deepseek.requests) == 3
    replies = [message for message in deepseek.requests[-1]["messages"] if message["role"] == "assistant"]
    assert [reply["reasoning_content"] for reply in replies] == ["A sum.", "I know it."]


def test_deepseek_takes_the_turns_of_another_model(deepseek, provider, cli):
    cli("ask", "-m", provider("anthropic").model, "-s", "s", "6 times 7?")
    assert cli("ask", "-m", deepseek.model, "-s", "s", "Sure?").out == f"{ANSWER}\n"
    assert len(deepseek.requests) == 1


def test_deepseek_takes_turns_that_a_program_brings(deepseek):
    Agent(deepseek.model, ["calculator"]).invoke([*HISTORY, ("user", "6 times 7?")])
    assert [message.get("reasoning_content") for message in deepseek.requests[1]["messages"][2:5]] == [
        " ",
        None,
        "A sum.",
    ]


def test_another_server_that_wants_all_reasoning_is_learnt(model, cli):
    model.says(reasoner)
    assert cli("chat", stdin="6 times 7?\nSure?\n").out == f"{ANSWER}\n" * 2


@pytest.mark.parametrize("name", SERVICES)
def test_a_system_message_in_mid_conversation_joins_the_first(name, provider):
    server = provider(name)
    Agent(server.model, ["calculator"]).invoke([*HISTORY, ("system", "Be terse."), ("user", "6 times 7?")])
    request = server.requests[-1]
    system = request.get("system") or request.get("systemInstruction") or request["messages"][0]
    assert "Be terse." in json.dumps(system)
    assert json.dumps(request).count("Be terse.") == 1


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("azure", 429, "You exceeded your current quota."),
        ("azure", 429, "You have no credits remaining."),
        ("azure", 403, "Out of call volume quota."),
        ("anthropic", 400, "Your credit balance is too low."),
        ("anthropic", 400, "You have reached your specified API usage limits."),
        ("gemini", 429, "Your prepayment credits are depleted."),
        ("gemini", 429, "Your project has exceeded its monthly spending cap."),
        ("gemini", 429, "You exceeded your current quota: RequestsPerDay. Please retry in 0.01s."),
        ("deepseek", 402, "Insufficient Balance"),
        ("openrouter", 402, "This request needs more than you have."),
        ("openrouter", 403, "Key limit exceeded (daily limit)"),
        ("groq", 400, "blocked_api_access"),
        ("groq", 400, "Budget has been exceeded!"),
        ("groq", 429, "余额不足"),
        ("ollama", 429, "you have reached your weekly usage limit"),
    ],
)
def test_spent_credit_goes_to_the_fallback_at_once(name, status, words, provider, model, cli):
    server = provider(name)
    server.failures = [(status, words)]
    done = cli("ask", "-m", server.model, "--fallback", "openai:spare", "Hi")
    assert done.out == "Hello.\n"
    assert "credit or quota is spent" in done.err
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "refusal",
    [
        failure(429, "You exceeded your current quota. Please retry in 0.01s."),
        failure(429, "You exceeded your current quota: RequestsPerMinute."),
        failure(400, "Bad call", code="tool_use_failed", failed_generation="billing_error: insufficient funds"),
    ],
)
def test_what_only_sounds_like_spent_credit_is_tried_again(refusal, model, ask):
    model.says(refusal, "Fine.")
    assert ask("Hi")["answer"] == "Fine."


def taking_only(name, words):
    return lambda request: "Fine." if name in request else failure(400, words)


@pytest.mark.parametrize(
    ("successor", "words"),
    [
        ("max_completion_tokens", "max_tokens is deprecated in favor of max_completion_tokens"),
        ("max_completion_tokens", "不支持max_tokens，请使用max_completion_tokens"),
        ("max_completion_tokens", "Unrecognized request argument: max_tokens"),
        ("max_output_tokens", "Unknown parameter: 'max_tokens'. Did you mean 'max_output_tokens'?"),
        ("max_new_tokens", "max_tokens and max_completion_tokens are unknown. Use max_new_tokens."),
        ("max_gen_len", "`max_tokens` was renamed to `max_gen_len`"),
    ],
)
def test_the_cap_takes_the_name_that_the_server_gives(successor, words, model, ask):
    model.says(taking_only(successor, words))
    ask("--max-tokens", 77, "Hi")
    assert {name: value for name, value in model.requests[-1].items() if value == 77} == {successor: 77}


def renaming(request):
    names = ["max_tokens", "max_completion_tokens"]
    sent, other = names if names[0] in request else names[::-1]
    return failure(400, f"Unsupported parameter: '{sent}'. Use '{other}' instead.")


def test_the_cap_can_take_its_first_name_again(model, cli):
    model.says(renaming, "One.", renaming, "Two.")
    cli("chat", "--max-tokens", 77, stdin="One\nTwo\n")
    assert [request.get("max_tokens") for request in model.requests] == [77, None, None, 77]


def test_a_server_that_refuses_each_name_for_the_other_ends_the_run(model, ask):
    model.says(renaming)
    assert "Unsupported parameter" in ask("--max-tokens", 77, "Hi")["error"]


def test_runs_that_are_refused_at_once_all_keep_the_cap(model):
    both = threading.Barrier(2, timeout=60)

    def reply(request):
        if "max_tokens" not in request:
            return str(request.get("max_completion_tokens"))
        both.wait()
        return renaming(request)

    model.says(reply)
    with Agent(tools=[], max_tokens=77) as agent, ThreadPoolExecutor() as pool:
        answers = pool.map(lambda session: agent.ask("Hi", session=session).answer, "ab")
        assert list(answers) == ["77", "77"]


def test_a_successor_may_lie_inside_another_parameter(model, ask):
    model.says(taking_only("reasoning", "'reasoning_effort' has moved to 'reasoning.effort'."))
    ask("--reasoning-effort", "low", "Hi")
    assert model.requests[-1]["reasoning"] == {"effort": "low"}


def test_another_setting_is_no_successor(model, ask):
    model.says(failure(400, "temperature is not supported. Use top_p instead."), "Fine.")
    ask("--temperature", 0, "Hi")
    assert not model.requests[1].keys() & {"top_p", "temperature"}


@pytest.fixture
def proxied(monkeypatch):
    """The paths that reach a proxy which every variable names."""
    paths = []
    with serve(lambda path, request: paths.append(path) or Response({}, 400)) as url:
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "OPENAI_PROXY", "ANTHROPIC_PROXY"):
            monkeypatch.setenv(name, url)
            monkeypatch.setenv(name.lower(), url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "")
        yield paths


@pytest.mark.parametrize("name", SERVICES)
def test_no_provider_on_this_machine_is_reached_through_a_proxy(name, provider, proxied, ask):
    assert ask("-m", provider(name).model, "6 times 7?")["answer"] == ANSWER
    assert proxied == []


def test_nor_is_a_server_of_embeddings(proxied):
    with serve(lambda path, request: Response({"data": [{"index": 0, "embedding": [0.0, 2.0]}]})) as url:
        embedder = load_embedder("openai:any", load_settings({"model": "openai:any", "base_url": url}), Monitor())
        assert embedder.embed(["Hi"], is_query=True).tolist() == [[0, 1]]
    assert proxied == []
