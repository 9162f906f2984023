"""Each provider on recorded HTTP. The recordings are of the stand-ins in services.py, and not of the real services."""

from contextlib import nullcontext

import pytest

from agent import Agent
from agent.events import AnswerDelta
from benchmarks.standins import serve
from tests.models.services import ANSWER, SERVICES, StandIn, point_at
from tests.support import ROOT

PORT = 8713


@pytest.fixture(scope="module")
def vcr_cassette_dir():
    return str(ROOT / "cassettes" / "stand-ins")


@pytest.mark.vcr(match_on=["method", "uri"])  # LangChain makes up random ids for Gemini's and Ollama's calls
@pytest.mark.parametrize("name", SERVICES)
def test_provider(name, record_mode, monkeypatch, home):
    model = point_at(f"http://127.0.0.1:{PORT}", name, monkeypatch, home)
    with nullcontext() if record_mode == "none" else serve(StandIn(SERVICES[name]).respond, PORT):
        *events, finished = Agent(model, ["calculator"]).stream("6 times 7?")
        monkeypatch.setenv(SERVICES[name].key_variable, "a-key-that-is-refused")
        refused = Agent(model, ["calculator"]).ask("6 times 7?")
    assert [step.observation for step in finished.result.steps] == ["6*7 = 42"]
    pieces = [event.text for event in events if isinstance(event, AnswerDelta)]
    assert len(pieces) == 2
    assert "".join(pieces) == finished.result.answer == ANSWER
    assert "refused the key" in refused.error
    assert SERVICES[name].key_variable in refused.error
