"""A run's messages, each stored as soon as it is whole."""

import json
import threading
from typing import TypeVar, cast

from langchain_core.messages import BaseMessage

from agent.models.run_model import CallRecord
from agent.settings import Settings
from agent.store import Store
from agent.store.records import RunRecord, decode, encode
from agent.transcript import is_recalled, readable, role_of

M = TypeVar("M", bound=BaseMessage)


class Ledger:
    def __init__(self, store: Store, run: RunRecord, settings: Settings) -> None:
        self._store, self._run, self._settings = store, run, settings
        self._messages = store.runs.messages(run)
        self._lock = threading.Lock()
        self._closed = False

    @property
    def messages(self) -> list[BaseMessage]:
        with self._lock:
            return list(self._messages)

    def add(self, message: BaseMessage) -> None:
        with self._lock:
            if not self._closed:
                self._store.runs.append(self._run, without_secrets(message, self._settings))
                self._messages.append(message)

    def close(self) -> None:
        """A thread that outlives its run must not add to it."""
        with self._lock:
            self._closed = True

    def record_call(self, call: CallRecord) -> None:
        prompt = [self._settings.redact(text) for text in prompt_texts(call)]
        reply = without_secrets(call.reply, self._settings)
        self._store.runs.record_call(self._run, call.purpose, prompt, reply, call.cost)


def prompt_texts(call: CallRecord) -> list[str]:
    """The prompt without memory, which the session already holds."""
    tools = [f"tools: {json.dumps(call.tools, ensure_ascii=False)}"] if call.tools else []
    return [*tools, *(f"{role_of(m)}: {readable(m)}" for m in call.messages if not is_recalled(m))]


def without_secrets(message: M, settings: Settings) -> M:
    body = encode(message)
    return message if (clean := settings.redact(body)) == body else cast(M, decode(clean))
