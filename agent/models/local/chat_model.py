"""A local model as a LangChain chat model, whichever process it is in."""

from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.language_models.chat_models import generate_from_stream
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.monitor import Monitor
from agent.models.local.opening import open_model

if TYPE_CHECKING:
    from agent.models.local.model import LocalModel
else:
    LocalModel = Any  # it imports torch, and a `Remote` may stand for it


class LocalChatModel(BaseChatModel):
    """A call takes `monitor`, and the options of `LocalModel.reply`."""

    local: LocalModel
    prompts: Prompts

    @classmethod
    def load(cls, settings: Settings, prompts: Prompts, monitor: Monitor) -> "LocalChatModel":
        return cls(local=open_model(settings, monitor), prompts=prompts)

    @property
    def _llm_type(self) -> str:
        return "hf"

    def _generate(self, *arguments: Any, **options: Any) -> ChatResult:
        return generate_from_stream(self._stream(*arguments, **options))

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        monitor = options.pop("monitor", None) or Monitor()
        # A tool may add a class of its own, as `response_format`, which another process couldn't import.
        options = {name: value for name, value in options.items() if not callable(value)}
        with closing(self.local.reply(messages, self.prompts, stop or [], options, monitor=monitor)) as chunks:
            for chunk in chunks:
                yield ChatGenerationChunk(message=chunk)
