"""The page's server in this process, a model that writes only when it is told to, and a browser."""

import queue
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import uvicorn
from langchain_core.language_models import BaseChatModel, ModelProfile
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from playwright.sync_api import Browser, sync_playwright
from pydantic import Field

from agent.config.loading import load_settings
from agent.loop.runner import Runner
from agent.server.gate import Access
from agent.server.listen import listen, url_of
from agent.server.page.app import create_page
from agent.server.page.chats import Chats
from agent.server.page.setups import Setups

TOKEN = "a-token-for-the-page"
CHROMIUM = shutil.which("chromium")
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class DictatedModel(BaseChatModel):
    """It streams each piece that is put in `pieces`, and ends its reply at None."""

    pieces: Any = Field(default_factory=queue.SimpleQueue)
    given_at: list[float] = Field(default_factory=list)
    profile: ModelProfile | None = ModelProfile(max_input_tokens=128_000)
    is_free: ClassVar[bool] = True

    @property
    def _llm_type(self) -> str:
        return "dictated"

    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self

    def _stream(self, *arguments: Any, **options: Any) -> Iterator[ChatGenerationChunk]:
        while (piece := self.pieces.get()) is not None:
            self.given_at.append(time.time())
            yield ChatGenerationChunk(message=AIMessageChunk(content=piece))
        yield ChatGenerationChunk(message=AIMessageChunk(content="", response_metadata={"finish_reason": "stop"}))

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        return generate_from_stream(self._stream())


@dataclass(frozen=True)
class Served:
    url: str
    chats: Chats

    def entrance(self, session: str) -> str:
        return f"{self.url}/?token={TOKEN}&c={session}"


@contextmanager
def serving(model: BaseChatModel | None = None, port: int = 0, **flags: Any) -> Iterator[Served]:
    new_runner = partial(Runner, model=model)
    with (
        new_runner(load_settings(flags)) as runner,
        Setups(runner, flags, new_runner=new_runner) as setups,
        listen("127.0.0.1", port) as listener,
    ):
        app = create_page(chats := Chats(setups), Access("127.0.0.1"), TOKEN)
        config = uvicorn.Config(app, log_level="critical", lifespan="off", ws="none", timeout_graceful_shutdown=0)
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield Served(url_of(listener, ""), chats)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium() -> Iterator[Browser]:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE) as browser,
    ):
        yield browser
