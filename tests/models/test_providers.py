import json
import re
from dataclasses import replace

import pytest

from agent import Agent
from agent.config.loading import load_settings
from agent.models.provider import Models
from tests.models.services import ANSWER, KEY, SERVICES, chat_completions, events
from tests.support import failure, write

OPENAI_KEY = "sk-openai-0123456789"
every_provider = pytest.mark.parametrize("name", SERVICES)


def abilities(**flags):
    settings = load_settings(flags)
    return Models(settings).abilities()


@every_provider
def test_a_retried_run_gets_only_its_own_key_and_replays(name, provider, ask, cli, monkeypatch, home):
    server = provider(name)
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "AZURE_OPENAI_AD_TOKEN"):
        monkeypatch.setenv(variable, OPENAI_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/wrong")
    monkeypatch.setenv("OPENAI_ORG_ID", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {OPENAI_KEY}")
    monkeypatch.setenv("no_proxy", "example.invalid")
    monkeypatch.setenv("ALL_PROXY", server.url.replace("http", "socks5"))
    server.failures = [(429, "Slow down. Please retry in 0.01s."), (503, "Busy")]
    result = ask("-m", server.model, f"6 times 7? My key is {KEY}")
    assert result["answer"] == ANSWER
    assert result["usage"]["input_tokens"] == 2000
    assert len(server.requests) == 4
    assert OPENAI_KEY not in json.dumps(server.requests)
    assert "/wrong" not in json.dumps(server.requests)
    assert not any(KEY.encode() in file.read_bytes() for file in home.glob("agent.db*"))
    assert cli("runs", "replay").code == 0


@every_provider
def test_an_error_is_read_and_the_run_resumes(name, provider, cli):
    server = provider(name)
    server.failures = [(400, "Closed in your region")]
    failed = cli("ask", "-m", server.model, "6 times 7?")
    assert failed.code == 1
    assert ": Closed in your region. " in failed.err
    assert cli("resume").out == f"{ANSWER}\n"


def test_a_prompt_that_gemini_blocks_is_not_sent_again(provider, cli):
    server = provider("gemini")
    blocked = events([(None, json.dumps({"promptFeedback": {"blockReason": "OTHER"}}))])
    server.service = replace(server.service, reply=lambda request, calls: blocked)
    done = cli("ask", "-m", server.model, "Hello")
    assert done.code == 1
    assert len(server.requests) == 1
    assert "content filter" in done.err


@pytest.mark.parametrize("name", [name for name in SERVICES if name != "ollama"])
def test_a_missing_key_is_named(name, provider, cli, monkeypatch):
    server = provider(name)
    monkeypatch.delenv(server.service.key_variable)
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    done = cli("ask", "-m", server.model, "Hello")
    assert done.code == 2
    assert server.requests == []
    assert server.service.key_variable in done.err


@pytest.mark.parametrize("name", [name for name, service in SERVICES.items() if service.url_variable])
def test_a_url_from_dotenv_gets_only_a_key_from_dotenv(name, provider, cli, monkeypatch):
    server = provider(name)
    monkeypatch.delenv(server.service.url_variable)
    write(".env", f"{server.service.url_variable}={server.url}")
    assert "isn't sent to it" in cli("ask", "-m", server.model, "Hello").err
    cli("resume")
    assert KEY not in json.dumps(server.requests)
    write(".env", f"{server.service.url_variable}={server.url}\n{server.service.key_variable}={KEY}")
    assert cli("ask", "-m", server.model, "Hello").code == 0


@pytest.mark.parametrize(("name", "sealed"), [("anthropic", '"signature": "sealed"'), ("gemini", "c2VhbGVk")])
def test_signatures_go_back_to_their_maker(name, sealed, provider, ask):
    server = provider(name)
    ask("-m", server.model, "6 times 7?")
    assert sealed in json.dumps(server.requests[1])


def test_anthropic_caches_and_the_cache_is_priced(provider, ask):
    server = provider("anthropic")
    result = ask("-m", "anthropic:claude-haiku-4-5-20270101", "6 times 7?")
    assert server.requests[0]["cache_control"] == {"type": "ephemeral"}
    assert result["usage"]["cost_usd"] == pytest.approx(2 * (100 * 1 + 500 * 0.1 + 400 * 1.25 + 100 * 5) / 1e6)


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("anthropic:claude-haiku-5-5", "low", '"effort": "low"'),
        ("anthropic:claude-haiku-5-5", "none", '"type": "disabled"'),
        ("anthropic:claude-sonnet-5-6", "none", '"max_tokens": 77'),
        ("anthropic:claude-haiku-4-5", "medium", '"budget_tokens": 4096'),
        ("gemini:gemini-3.5-flash-lite", "none", '"minimal"'),
        ("gemini:gemini-2.5-flash-lite", "low", "1024"),
        ("ollama:qwen3:4b", "none", '"think": false'),
        ("ollama:qwen3:4b", "high", '"think": true'),
        ("azure:mine", "high", '"reasoning_effort": "high"'),
        ("groq:any", "low", '"reasoning_effort": "low"'),
        ("deepseek:any", "none", '"thinking": {"type": "disabled"}'),
    ],
)
def test_reasoning_effort_and_the_cap(model, effort, sent, provider, ask):
    server = provider(model.partition(":")[0])
    assert ask("-m", model, "--reasoning-effort", effort, "--max-tokens", 77, "6 times 7?")["answer"] == ANSWER
    request = json.dumps(server.requests[0] | {"sent_as": None}).lower()
    assert sent in request
    assert ": 77" in request or ": 4173" in request


@pytest.mark.parametrize(("first", "then"), [("anthropic", "gemini"), ("gemini", "groq"), ("groq", "anthropic")])
def test_the_provider_changes_in_a_conversation_with_calls(first, then, provider, cli):
    one, other = provider(first), provider(then)
    done = cli("chat", "-m", one.model, stdin=f"6 times 7?\n/model {other.model}\nAgain?\n")
    assert done.code == 0
    assert done.out == f"{ANSWER}\n" * 2
    assert "6*7 = 42" in json.dumps(other.requests)
    assert "sealed" not in json.dumps(other.requests)


def test_a_model_that_isnt_ready_leaves_the_chat_as_it_was(model, cli):
    done = cli("chat", stdin="/model groq:any\nHi\n")
    assert "GROQ_API_KEY" in done.err
    assert done.out == "Hello.\n"


def test_the_fallback_takes_over_in_the_middle_of_a_run(provider, cli):
    first, spare = provider("anthropic"), provider("groq")

    def calculator(expression: str) -> str:
        """Work it out."""
        first.failures += [(503, "Busy")] * 5
        return "6*7 = 42"

    with Agent(first.model, [calculator], fallback=spare.model) as agent:
        result = agent.ask("6 times 7?")
    assert result.answer == ANSWER
    assert len(result.steps) == 1
    assert len(first.requests) == 6
    assert len(spare.requests) == 1
    assert "sealed" not in json.dumps(spare.requests)
    assert cli("runs", "replay").code == 0


def test_the_fallback_is_checked_at_once_and_only_follows_retries(model, provider, cli):
    assert "GROQ_API_KEY" in cli("ask", "--fallback", "groq:any", "Hi").err
    assert not model.requests
    spare = provider("groq")
    model.says(failure(401, "Wrong key"))
    assert cli("ask", "--fallback", spare.model, "Hi").code == 1
    assert spare.requests == []


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        (["GEMINI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "openai"),
        (["GEMINI_API_KEY", "ANTHROPIC_API_KEY"], "anthropic"),
        (["GEMINI_API_KEY"], "gemini"),
        (["GOOGLE_API_KEY", "GROQ_API_KEY"], "hf"),
    ],
)
def test_the_default_follows_the_first_key(keys, chosen, monkeypatch):
    for key in keys:
        monkeypatch.setenv(key, KEY)
    assert load_settings().provider == chosen


def test_it_says_which_default_it_chose(provider, cli):
    provider("anthropic")
    assert "Using anthropic:claude-haiku-5-5, chosen because ANTHROPIC_API_KEY is set" in cli("ask", "Hi").err


def test_a_provider_of_ones_own_and_an_alias(model, ask, home, monkeypatch):
    config = f'[aliases]\nBig = "work:large"\n[providers.Work]\nbase_url = "{model.url}?v=2"\napi_key_env = "WORK_KEY"'
    write(home / "config.toml", config)
    write(".env", f"WORK_KEY={KEY}")
    assert ask("-m", "big", "Hi")["answer"] == "Hello."
    request = model.requests[0]
    assert request["model"] == "large"
    assert request["authorization"] == f"Bearer {KEY}"
    assert request["sent_as"]["path"] == "/v1/chat/completions?v=2"


def test_a_key_in_place_of_its_variable_is_refused_and_not_shown(cli, home):
    write(home / "config.toml", f'[providers.work]\nbase_url = "http://127.0.0.1"\napi_key_env = "{KEY}"')
    done = cli("ask", "-m", "work:large", "Hi")
    assert done.code == 2
    assert "providers.work.api_key_env" in done.err
    assert KEY not in done.err


@pytest.mark.parametrize(
    ("ending", "version", "path"),
    [
        ("/", None, "/openai/v1/chat/completions"),
        ("", "2024-10-21", "/openai/deployments/mine/chat/completions?api-version=2024-10-21"),
        (
            "/openai/deployments/x/chat/completions?api-version=7",
            None,
            "/openai/deployments/mine/chat/completions?api-version=7",
        ),
    ],
)
def test_azures_forms_of_address(ending, version, path, provider, ask, monkeypatch):
    server = provider("azure")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + ending)
    monkeypatch.setenv("OPENAI_API_VERSION", version or "")
    ask("-m", server.model, "Hi")
    assert server.requests[0]["sent_as"]["path"] == path
    assert server.requests[0]["sent_as"]["api-key"] == KEY


def test_azure_changes_to_responses_when_told_to(provider, ask):
    server = provider("azure")
    server.failures = [
        (400, "Function tools are not supported in /v1/chat/completions. Use /v1/responses."),
        (403, "No"),
    ]
    ask("-m", server.model, "Hi")
    assert server.requests[1]["sent_as"]["path"] == "/openai/v1/responses"
    assert server.requests[1]["store"] is False


def test_the_context_comes_from_the_library_the_server_or_the_flag(model, provider):
    provider("anthropic")
    assert abilities(model="anthropic:claude-sonnet-5-6-20261221").context_window == 1_000_000
    assert abilities(model="openai:gpt-4o-2099-01-01").context_window == 128_000
    model.listing = [{"id": "other", "max_model_len": 10}, {"id": "mine", "max_model_len": 40_000}]
    assert abilities(model="openai:mine").context_window == 40_000
    assert abilities(model="openai:unlisted").context_window == 8192
    assert abilities(model="openai:mine", context_window=5000).context_window == 5000


def test_a_price_from_the_server(model, ask):
    model.listing = [{"id": "mine", "pricing": {"prompt": "0", "completion": "0.001"}}]
    assert ask("-m", "openai:mine", "Hi")["usage"]["cost_usd"] == 0.01


def test_ollama_is_never_left_to_cut_a_prompt(provider, ask, monkeypatch):
    server = provider("ollama")
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://127.0.0.1"))
    ask("-m", server.model, "Hi")
    assert server.requests[0]["options"]["num_ctx"] == 12000
    assert server.requests[0]["truncate"] is False
    assert "too long" in ask("-m", server.model, "word " * 20_000)["error"]
    assert len(server.requests) == 2


def test_the_list_of_models(provider, cli, home):
    write(home / "config.toml", '[aliases]\nfast = "groq:any"\n')
    provider("ollama"), provider("gemini")
    rows = {row["model"]: row for row in map(json.loads, cli("models", "--json").out.splitlines())}
    assert rows["ollama:qwen3:4b"]["ready"]
    assert rows["gemini:gemini-3.5-flash-lite"]["ready"]
    assert not rows["fast"]["ready"]
    assert "GROQ_API_KEY" in rows["groq:NAME"]["about"]


@pytest.mark.parametrize("name", ["anthropic", "gemini", "ollama"])
def test_a_url_with_a_query(name, provider, ask, monkeypatch):
    server = provider(name)
    monkeypatch.setenv(server.service.url_variable, f"{server.url}/gate?team=a")
    monkeypatch.setenv("OPENAI_BASE_URL", "not a URL")
    assert ask("-m", server.model, "Hi")["answer"] == ANSWER
    assert re.fullmatch(r"/gate/[^?]+\?(alt=sse&)?team=a", server.requests[0]["sent_as"]["path"])


def test_a_deployment_is_taken_to_be_roomy_and_priced_by_what_it_serves(provider, ask):
    server = provider("azure")
    server.service = replace(server.service, reply=lambda request, calls: chat_completions({"model": "gpt-4o"}, calls))
    assert abilities(model=server.model).context_window == 128_000
    assert ask("-m", server.model, "Hi")["usage"]["cost_usd"] == 0.007


def test_a_withheld_key_starts_no_download(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    write(".env", "ANTHROPIC_BASE_URL=http://127.0.0.1:9")
    assert load_settings().provider == "anthropic"
