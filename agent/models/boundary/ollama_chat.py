"""LangChain's Ollama model, less its client, which can't forbid truncation and drops parts of a tool's schema."""

import json
from collections.abc import Iterator
from typing import Any

import httpx2
from langchain_core.exceptions import ContextOverflowError, IncompleteStreamError, ModelAPIError
from langchain_core.messages import BaseMessage
from langchain_ollama import ChatOllama
from pydantic import Field

from agent.text.strings import fewest_tokens


class OllamaChat(ChatOllama):
    http: httpx2.Client = Field(exclude=True)
    client_kwargs: dict[str, Any] | None = Field(default_factory=lambda: {"trust_env": False})

    def _create_chat_stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, **options: Any
    ) -> Iterator[Any]:
        timeout = options.pop("timeout", self.http.timeout)
        request = {name: value for name, value in self._chat_params(messages, stop, **options).items() if value}
        if options.get("reasoning") is False:
            request["think"] = False
        # Older servers cut the prompt whatever they are told.
        if (least := sum(fewest_tokens(message.text) for message in messages)) > (self.num_ctx or least):
            raise ContextOverflowError(f"over {least:,} tokens, and it holds {self.num_ctx:,}")
        request |= {"truncate": False, "shift": False}
        with self.http.stream("POST", f"{self.base_url}/api/chat", json=request, timeout=timeout) as response:
            if response.is_error:
                response.read()
                response.raise_for_status()
            is_done = False
            for piece in map(json.loads, filter(None, response.iter_lines())):
                if piece.get("error"):
                    raise ModelAPIError(piece["error"])
                for call in piece.get("message", {}).get("tool_calls") or []:
                    # As an object, LangChain would also parse any text in it that looks like JSON.
                    call["function"]["arguments"] = json.dumps(call["function"].get("arguments") or {})
                is_done = is_done or piece.get("done")
                yield piece
            if not is_done:
                raise IncompleteStreamError("The reply broke off")
