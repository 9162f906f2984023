"""Files that wait for the next question, and what was understood of them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.config.paths import read_bytes
from agent.config.prompts import Prompts
from agent.config.settings import Settings
from agent.core.errors import ToolError, UsageError
from agent.documents.convert import LARGEST_FILE_BYTES, kind_of
from agent.documents.data import load_tables, open_tables
from agent.documents.document import PAGE_BREAK
from agent.documents.originals import keep_copy
from agent.documents.reading import attachment_of, is_url, read_attachment
from agent.documents.tables.builder import LoadedTable
from agent.loop.run import Run
from agent.loop.runner import Runner
from agent.messages.attachments import Attachment, tables_among
from agent.server.page.rendering import Refused

_FIRST_ROWS, _CELL_CHARACTERS = 8, 200


@dataclass(frozen=True)
class TableStart:
    table: LoadedTable
    columns: list[tuple[str, str]]  # with their types
    rows: list[tuple[str, ...]]
    remarks: list[str]


@dataclass(frozen=True)
class Upload:
    file: Attachment
    pdf: bytes = b""
    tables: list[TableStart] = field(default_factory=list)

    @property
    def pages(self) -> int:
        """As far as the last that has text. 0 in a format that has none."""
        breaks = self.file.get("text", "").count(PAGE_BREAK)
        return breaks + 1 if breaks or self.pdf else 0

    @property
    def remarks(self) -> list[str]:
        return [*self.file.get("remarks", []), *(remark for each in self.tables for remark in each.remarks)]


class Uploads:
    """They are in memory until they are sent."""

    def __init__(self) -> None:
        self._waiting: dict[str, dict[str, Upload]] = {}

    def of(self, session: str) -> dict[str, Upload]:
        return dict(self._waiting.get(session, {}))

    def add(self, session: str, upload: Upload) -> str:
        self._waiting.setdefault(session, {})[key := secrets.token_hex(8)] = upload
        return key

    def chosen(self, session: str, keys: Sequence[str]) -> list[Upload]:
        waiting = self.of(session)
        if not waiting.keys() >= set(keys):
            raise Refused(409, "upload_gone")
        return [waiting[key] for key in keys]

    def remove(self, session: str, keys: Sequence[str]) -> None:
        for key in keys:
            self._waiting.get(session, {}).pop(key, None)

    def move(self, session: str, new_name: str) -> None:
        self._waiting[new_name] = self._waiting.pop(session, {})


def dropped_upload(data: bytes, name: str, runner: Runner, encoding: str | None) -> Upload:
    """`encoding` is one that the person chose for this file."""
    settings = runner.settings.model_copy(update={"encoding": encoding or runner.settings.encoding})
    try:
        return _upload(attachment_of(data, name, settings), data, runner)
    except UsageError as error:
        cause = str(error).removeprefix(f"Can't attach {name}: ")  # the page names the file, in its own language
        if "--encoding" in cause:  # an option that nobody can give from a browser
            raise Refused(415, "encoding") from None
        raise UsageError(cause) from None


def named_upload(source: str, runner: Runner) -> Upload:
    """Of --attach."""
    file, path = read_attachment(source, runner.settings), Path(source).expanduser()
    return _upload(file, b"" if is_url(source) or not path.is_file() else read_bytes(path, LARGEST_FILE_BYTES), runner)


def _upload(file: Attachment, data: bytes, runner: Runner) -> Upload:
    (file,) = runner.usable([file])  # so that it is refused now, and not when the question is sent
    return Upload(file, data if kind_of(data) == "pdf" else b"", table_starts(file, runner.settings))


def table_starts(file: Attachment, settings: Settings) -> list[TableStart]:
    """As a query will find them."""
    if not (attached := tables_among({file["name"]: file})):
        return []
    try:
        loaded = load_tables(settings.model_copy(update={"data": [], "attached_tables": attached}))
    except ToolError:
        return []
    starts, prompts = [], Prompts(settings)
    with open_tables(loaded.image) as connection:
        for table in loaded.tables:
            start = connection.sql(f"FROM {table.name}").limit(_FIRST_ROWS)
            rows = start.project(f"coalesce(left(COLUMNS(*)::VARCHAR, {_CELL_CHARACTERS}), '')").fetchall()
            remarks = [prompts.render(each.kind, table=table.name, **vars(each)) for each in table.remarks]
            columns = list(zip(start.columns, map(str, start.types), strict=True))
            starts.append(TableStart(table, columns, rows, remarks))
    return starts


def keep_originals(uploads: Sequence[Upload], home: Path, run: Run) -> None:
    try:
        for upload in (each for each in uploads if each.pdf):
            keep_copy(upload.file, upload.pdf, home, run.record.id)
    except OSError as error:
        run.context.warn_once(f"Can't write in {home}: {error.strerror}. A PDF's pages will be shown as text.")
