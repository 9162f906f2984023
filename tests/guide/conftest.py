import pytest

from agent.config.loading import load_settings
from agent.events import Notice
from agent.loop.options import RunOptions
from agent.loop.runner import Runner
from agent.models.abilities import Abilities
from agent.models.backend import Backend, sampling
from tests.guide.support import Scripted, search


@pytest.fixture
def guided(cli):
    def ask(question, *replies, tools=(search,), native=True, files=(), **options):
        chat = Scripted(replies=list(replies))
        settings = load_settings({"model": "hf:scripted/model", **options})
        abilities = Abilities(native_tools=native, grammar=True)
        with Runner(settings, tools, Backend(chat, "x", abilities, sampling(settings), in_process=True)) as runner:
            events = list(runner.start(question, "s", RunOptions(files=files)))
        result, ask.notices = events[-1].result, [event.text for event in events if isinstance(event, Notice)]
        assert (result.error, chat.replies) == (None, []) or result.status == "limit"
        replayed = cli("runs", "replay")
        assert replayed.code == 0, replayed.err
        assert replayed.out.startswith(f"{result.answer}\n")
        ask.seen, ask.result = chat.seen, result
        return [value for step in result.steps for value in step.input.values()]

    return ask
