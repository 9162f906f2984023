import threading
from contextlib import ExitStack

import openai
import pytest
import uvicorn

from agent.config.loading import load_settings
from agent.loop.runner import Runner
from agent.models.backend import Backend
from agent.server.app import create_app
from agent.server.gate import Access
from agent.server.listen import listen, url_of


@pytest.fixture
def server(model):
    def started(access=None, backend: Backend | None = None, **options):
        runner = stack.enter_context(Runner(load_settings(options), model=backend))
        listener = stack.enter_context(listen("127.0.0.1", 0))
        app = create_app(runner, access or Access("127.0.0.1"), lambda line: None)
        running = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=running.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)
        return stack.enter_context(openai.OpenAI(base_url=url_of(listener), api_key="token"))

    with ExitStack() as stack:
        yield started
