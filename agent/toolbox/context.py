"""What a tool can reach while it runs."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import httpx2
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage
from langchain_core.tools import BaseTool

from agent.config.secrets import keep_secret, redact
from agent.config.settings import Settings
from agent.core.errors import Cancelled, ToolError, UsageError
from agent.core.http import client_for
from agent.documents.convert import read_document
from agent.documents.document import Document, said
from agent.documents.download import download
from agent.documents.pages import read_page
from agent.events import Source
from agent.messages.attachments import fitting_length
from agent.messages.rows import Rows
from agent.models.run_model import RunModel
from agent.store.facts import Facts
from agent.text import ranking
from agent.toolbox.state import RunState

OUTPUT_CHARACTERS = 16_000
_ROOM_FOR_A_NOTE = 1000
_LONGEST_WAIT_SECONDS = 30
_MOST_ROWS = 200


@dataclass
class Context:
    """One tool call's view of its run."""

    run_state: RunState  # not part of the public API
    sources: list[Source] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)  # in a delegate's answer; not part of the public API
    made: list[Path] = field(default_factory=list)
    shown: list[Path] = field(default_factory=list)  # those that the model may see; not part of the public API
    rows: Rows | None = None  # not part of the public API
    secrets_used: set[str] = field(default_factory=set)
    abandoned: bool = False  # nobody is waiting for the call any more
    seconds_waived: float = 0.0  # infinite while the call is off the clock

    @property
    def settings(self) -> Settings:
        return self.run_state.settings

    @property
    def tools(self) -> Mapping[str, BaseTool]:
        return self.run_state.tools.by_name

    @property
    def model(self) -> BaseChatModel:
        """The run's model. Its calls are retried, counted and stored like the loop's own."""
        return RunModel(send=self.run_state.caller.send)

    @property
    def deps(self) -> Any:
        """What the caller gave as `deps=`. The model never sees it."""
        return self.run_state.deps

    @property
    def run(self) -> str:
        return self.run_state.id

    @property
    def session(self) -> str:
        return self.run_state.session

    @property
    def facts(self) -> Facts:
        """What is remembered of this run's user between conversations."""
        if not self.run_state.facts:
            raise ToolError(self.prompt("memory.nobodys_facts"))
        return self.run_state.facts

    @property
    def messages(self) -> list[BaseMessage]:
        """The conversation so far: what memory recalled, and then this run."""
        return [*self.run_state.recalled, *self.run_state.transcript]

    @property
    def asker(self) -> "Context | None":
        """In a delegate, the context of the run that asked it. Its question is then a model's words."""
        return Context(self.run_state.asker) if self.run_state.asker else None

    @property
    def attachments(self) -> Mapping[str, str]:
        """The whole text of each of the conversation's attachments, by name."""
        return self.run_state.attachments

    @property
    def state(self) -> dict[Any, Any]:
        """Shared by the tool calls of this run, and then dropped."""
        return self.run_state.shared_by_tools

    def kind_of(self, tool: str) -> str | None:
        """What one of the run's tools has declared that it is."""
        return self.run_state.tools.signatures[tool].kind

    def cite(self, title: str, url: str) -> int:
        """List a source under the answer. The model can cite it by the number returned, as [n].

        Begin its text in the result with "[n] ", so that its quote is taken from there.
        """
        self.sources.append(Source(str(title), str(url)))
        return self.run_state.number_of(str(url))

    def report_rows(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[object]],
        total: int | None = None,
        found_nothing: bool = False,
        notes: Iterable[str] = (),
    ) -> None:
        """Say what a query gave, so that the person is shown a table. The model reads only the tool's own result.

        Give the `total` if these are only the first rows. `found_nothing` is for rows that answer nothing, such as the
        count of a value that no row has. `notes` are shown under the table.
        """
        first = [list(map(str, row)) for row in rows[:_MOST_ROWS]]
        total = len(rows) if total is None else total
        self.rows = Rows(list(map(str, header)), first, total, found_nothing or not total, list(notes))

    @contextmanager
    def new_file(self, name: str, show: bool = True) -> Iterator[Path]:
        """Yields a path to write. If the block ends well, that becomes one of the run's files, and the last of `made`.

        The model is told its name. If it is a picture, a model that takes images also sees it, unless `show` is false.
        """
        folder = self.run_state.folder
        with folder.draft(name) as draft:
            yield draft
            if self.abandoned:
                raise Cancelled
            file = folder.kept(draft)
        self.made.append(file)
        if show:
            self.shown.append(file)

    def check_room(self, size: int) -> None:
        """Raises `ToolError` if a file of so many bytes would take the run past its limit."""
        self.run_state.folder.check_room(size)

    def warn(self, text: str) -> None:
        """Tell the person, once in a run. The model isn't told."""
        self.run_state.warn_once(redact(str(text)))

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Slow work that is done only once, such as indexing, needn't count against the tool's timeout."""
        before, started = self.seconds_waived, time.monotonic()
        self.seconds_waived = math.inf
        try:
            yield
        finally:
            self.seconds_waived = before + time.monotonic() - started

    def first_part(self, text: str) -> str:
        """As much of its start as the model should be given at once, leaving room to say what is left."""
        abilities, start = self.run_state.abilities, text[: OUTPUT_CHARACTERS - _ROOM_FOR_A_NOTE]
        if len(start) < len(text):
            start = start[: start.rfind("\n", len(start) // 2) + 1 or None]
        return start[: fitting_length(start, max(abilities.memory_tokens, 100), abilities.count_tokens)]

    def to_text(self, data: bytes, name: str = "") -> str:
        """Of a PDF, with a form feed between pages, or an Office, HTML or text file. `ToolError` says why not."""
        return self._with_remarks(read_document(data, name, self.settings.codec))

    def page_text(self, url: str) -> str:
        """The main text at a URL. A private address is refused, unless --fetch-host names it."""
        return self.page(url).text

    def page(self, url: str) -> Document:
        """Its `text` is `page_text`'s, and each of its `links` has a `text` and a `url`."""
        seconds = min(_LONGEST_WAIT_SECONDS, self.settings.tool_timeout)
        page = read_page(download(url, self.settings.fetch_host, seconds), self.settings.codec)
        return replace(page, text=self._with_remarks(page))

    def _with_remarks(self, document: Document) -> str:
        return "\n".join([document.text, *(f"({remark})" for remark in said(document.remarks, self.prompt))])

    def http(self, url: str) -> httpx2.Client:
        """A client for that server, with a timeout, and with no proxy if the server is on this machine."""
        return client_for(url, timeout=min(_LONGEST_WAIT_SECONDS, self.settings.tool_timeout), follow_redirects=True)

    def rank(self, query: str, texts: Sequence[str]) -> list[str]:
        """The texts, most relevant first."""
        return ranking.rank(query, texts)

    def scores(self, query: str, texts: Sequence[str]) -> list[float]:
        """Each text's relevance. 0 means that it shares no word with the query."""
        return ranking.bm25(query, texts)

    def prompt(self, name: str, /, **values: Any) -> str:
        """A filled template from the prompt folders."""
        return self.run_state.prompts.render(name, **values)

    def secret(self, name: str) -> str:
        """From the environment, or `[secrets]` in config.toml. It is hidden from then on."""
        stored = self.settings.secrets.get(name)
        value = os.environ.get(name) or (stored.get_secret_value() if stored else None)
        if not value:
            raise ToolError(self.prompt("tool.no_secret", secret=name))
        keep_secret(value)
        self.secrets_used.add(value)
        return value


current: ContextVar[Context] = ContextVar("tool_context")


def is_abandoned() -> bool:
    return bool((call := current.get(None)) and call.abandoned)


def context() -> Context:
    try:
        return current.get()
    except LookupError:
        raise UsageError("context() works only while the agent runs a tool. Try `agent tools run`.") from None
