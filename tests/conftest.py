import io
import os
import signal
import subprocess
import sys

import pexpect
import pytest
from hypothesis import HealthCheck, settings

from agent.cli.main import run
from agent.config.providers import PROVIDERS
from agent.config.sources import service_variables
from benchmarks.standins import serve
from tests import needs_posix
from tests.support import TODAY, Done, ScriptedModel

os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
OURS = ("AGENT_", "OPENAI_", "SERPAPI_", "LANGSMITH_", "LANGCHAIN_", "OTEL_", *service_variables(PROVIDERS))
ON_WINDOWS = os.name == "nt"
collect_ignore = needs_posix.FILES if ON_WINDOWS else []


def pytest_runtest_setup(item):
    if ON_WINDOWS and (item.originalname in needs_posix.TESTS or needs_posix.FIXTURES & set(item.fixturenames)):
        pytest.skip("needs POSIX")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in os.environ:
        if name.startswith(OURS) or name.endswith("_COLOR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("agent.loop.runner.today", lambda: TODAY)
    monkeypatch.setattr("agent.models.recovery.FIRST_WAIT_SECONDS", 0.001)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "home"


@pytest.fixture
def model(monkeypatch):
    """A stand-in server, which every command and Agent of the test talks to."""
    scripted = ScriptedModel()
    with serve(scripted.respond) as url:
        scripted.url = f"{url}/v1"
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.setenv("AGENT_MODEL", "openai:gpt-6-luna")
        yield scripted


@pytest.fixture
def cli(capsys, monkeypatch):
    def command(*arguments, stdin=""):
        data = stdin if isinstance(stdin, bytes) else stdin.encode(errors="surrogateescape")
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8", "surrogateescape", newline="\n"))
        capsys.readouterr()
        return Done(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return command


@pytest.fixture
def ask(cli):
    return lambda *arguments, **options: cli("ask", "--json", *arguments, **options).json


@pytest.fixture
def in_a_terminal(request):
    """Starts a command in a terminal of 40 columns."""

    def spawn(program, *arguments):
        child = pexpect.spawn(
            program,
            [str(argument) for argument in arguments],
            env=os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1", "COLUMNS": ""},
            encoding="utf-8",
            dimensions=(24, 40),
            timeout=90,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        request.addfinalizer(lambda: child.close(force=True))
        return child

    return spawn


@pytest.fixture(scope="session")
def small_model():
    """Downloaded in a process of its own, since the network is blocked in this one."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    code = "from agent.engine.download import *; import sys; model_folder(sys.argv[1], Monitor())"
    subprocess.run([sys.executable, "-c", code, name], check=True)
    return f"hf:{name}"


@pytest.fixture(scope="module")
def vcr_config():
    def scrub(response):
        response["headers"] = {k: v for k, v in response["headers"].items() if k.lower() == "content-type"}
        return response

    def without_headers(request):
        request.headers = {"Content-Type": "application/json"}
        return request

    return {
        "match_on": ["method", "uri", "body"],
        "filter_query_parameters": ["api_key"],
        "before_record_request": without_headers,
        "before_record_response": scrub,
    }
