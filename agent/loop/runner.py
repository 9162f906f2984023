"""Starting and resuming runs with one set of settings, tools and models."""

import traceback
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from types import TracebackType
from typing import Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage

from agent.errors import UsageError
from agent.loop.equipment import Equipment
from agent.loop.run import Run
from agent.models.backend import Backend
from agent.models.provider import Models
from agent.prompts import Prompts
from agent.scope import Turn
from agent.settings import Settings
from agent.store import Store
from agent.store.records import RunRecord, storable
from agent.store.runs import new_run_id
from agent.store.sessions import checked_name, new_session_name
from agent.text import QUESTION_CHARACTERS
from agent.toolbox.catalog import Catalog, ToolLike


def today() -> str:
    return f"{date.today():%A, %Y-%m-%d}"


def check_question(question: str) -> None:
    if not question.strip():
        raise UsageError("The question is empty.")
    if len(question) > QUESTION_CHARACTERS:
        raise UsageError(f"The question is over {QUESTION_CHARACTERS:,} characters. Search a long file with --docs.")


class Runner:
    def __init__(
        self, settings: Settings, tools: Sequence[ToolLike] = (), model: BaseChatModel | Backend | None = None
    ) -> None:
        self.settings = settings
        prompts = Prompts(settings)
        self.store = Store(settings.home)
        self.catalog = Catalog(settings, tools)
        self.equipment = Equipment(
            settings, prompts, self.store, Models(settings, prompts, model), self.catalog.tools()
        )
        self._notices = [
            *settings.warnings,
            *(self._describe(warning) for warning in self.catalog.warnings),
            *(
                f"{file} overrides no prompt. Check its name."
                for file in (prompts.unused_files() if settings.prompts else [])
            ),
            *(f"{file} is no longer used, and can be deleted." for file in prompts.retired_files()),
        ]

    def take_notices(self) -> list[str]:
        """Warnings about the set-up, each given once."""
        notices, self._notices = self._notices, []
        return notices

    def change_settings(self, settings: Settings) -> None:
        """Another model or memory, with the same tools."""
        self.settings = settings
        self.equipment = replace(self.equipment, settings=settings, models=self.equipment.models.under(settings))

    def start(
        self,
        question: str,
        session: str | None = None,
        history: Sequence[BaseMessage] | None = None,
        turn: Turn | None = None,
    ) -> Run:
        """`history`, from a caller who keeps the conversation, takes the place of memory."""
        check_question(question)
        name = new_session_name() if session is None else checked_name(session)
        run_id = new_run_id()
        self.store.claim_new(run_id, name)
        try:
            asked = HumanMessage(self.settings.redact(storable(question)))
            record = self.store.runs.start(run_id, name, asked, today(), self.settings.stored())
        except BaseException:
            self.store.release(run_id)
            raise
        return Run(self.equipment, record, history, self.take_notices(), turn)

    def resume(self, record: RunRecord) -> Run:
        if not self.store.claim_again(record):
            raise UsageError(f"Run {record.id} is still going on in another process.")
        record = self.store.runs.get(record.id)  # it may have ended since it was read
        if not record.can_resume:
            self.store.release(record.id)
            raise UsageError(f"Run {record.id} has ended. To ask more: agent ask -c -s {record.session}")
        self.store.runs.reopen(record)
        return Run(self.equipment, record, None, self.take_notices())

    def close(self) -> None:
        self.catalog.close()
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    def _describe(self, warning: Exception) -> str:
        debug = self.settings.debug and warning.__cause__
        return self.settings.redact("".join(traceback.format_exception(warning)) if debug else str(warning))
