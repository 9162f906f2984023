"""Stored sessions for `RunnableWithMessageHistory`. LangChain has deprecated it, so nothing else uses this."""

import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import BaseMessage

from agent.config.loading import load_settings
from agent.memory.history import sendable
from agent.store import Store
from agent.store.sessions import checked_name

__all__ = ["get_session_history"]

with warnings.catch_warnings(action="ignore"):

    class StoredHistory(BaseChatMessageHistory):
        def __init__(self, session: str, window: int | None) -> None:
            self._session, self._settings = checked_name(session), load_settings({"window": window})

        @property
        def messages(self) -> list[BaseMessage]:  # type: ignore[override]
            with closing(Store(self._settings.home)) as store:
                last = store.sessions.last_position(self._session)
                exchanges = store.sessions.between(self._session, last - self._settings.window + 1, last)
            return [message for _, stored in exchanges for message in sendable(stored)]

        def add_messages(self, messages: Sequence[BaseMessage]) -> None:
            with closing(Store(self._settings.home)) as store:
                holder = replace(store.sessions.holder(self._session), by_program=True)
                store.sessions.add(self._session, messages, holder)

        def clear(self) -> None:
            with closing(Store(self._settings.home)) as store:
                if store.sessions.exists(self._session):
                    store.remove([self._session])


def get_session_history(session_id: str, window: int | None = None) -> BaseChatMessageHistory:
    """Everything is stored. `messages` gives the last `window` exchanges: by default the setting, 5."""
    return StoredHistory(str(session_id), window)
