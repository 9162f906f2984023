"""Loading the files of --data, and the attached tables, into one database, which is kept in memory."""

import re
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from agent.config.settings import AttachedTable, Settings
from agent.core.errors import ToolError, Unreadable
from agent.documents.index.files import files_under
from agent.documents.readers import readers_of
from agent.documents.tables.builder import Builder, LoadedTable, TableNote
from agent.documents.tables.source import is_a_table, table_text

_MOST_FILES = 200  # the model is told of every table
_ZONED = " TIMESTAMP WITH TIME ZONE"
_loading = threading.Lock()


@dataclass(frozen=True)
class LoadedTables:
    image: bytes  # DuckDB's file. On disk, a copy of the person's data could outlast the program.
    tables: list[LoadedTable]
    files: dict[str, str]  # each table's, by the table's name
    skipped: list[str]  # why, for each file of a folder that has given no table

    @property
    def has_zones(self) -> bool:
        return any(remark.kind in ("compute.utc", "compute.zones") for each in self.tables for remark in each.remarks)


@dataclass(frozen=True)
class _Source:
    path: Path
    name: PurePath  # in its folder, if it was found in one
    version: tuple[int, ...] = ()
    is_found: bool = False  # so it is skipped if it is bad
    why_not: str | None = None


def load_tables(settings: Settings) -> LoadedTables:
    try:
        sources = {source.path: source for path in settings.data for source in _sources_at(path, settings.codec)}
    except OSError as error:
        raise ToolError(f"can't read {error.filename}: {error.strerror}.") from None
    with _loading:
        return _load(tuple(sources.values()), settings.attached_tables, settings.codec)


@contextmanager
def open_tables(image: bytes) -> Iterator[Any]:
    """A read-only DuckDB connection. It has no limits, so it isn't for a model's queries."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="agent-sql-") as folder:
        (file := Path(folder, "agent_tables.duckdb")).write_bytes(image)
        with duckdb.connect(file, read_only=True, config={"autoinstall_known_extensions": False}) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield connection


def _sources_at(root: Path, encoding: str) -> list[_Source]:
    if not root.is_dir():
        return [_Source(root, root, _version_of(root))]
    found = [
        _Source(file.path, PurePath(file.name), () if file.why_not else _version_of(file.path), True, file.why_not)
        for file in files_under(root)
        if file.path and _suffix(file.path) in readers_of("tables")
    ]
    found = [source for source in found if source.why_not or _may_hold_a_table(source.path, encoding)]
    if not found:
        raise ToolError(f"{root} holds no table. They are read from {_suffixes()} files.")
    if len(found) > _MOST_FILES:
        raise ToolError(f"{root} holds {len(found):,} tables, and the limit is {_MOST_FILES}. Name a smaller folder.")
    return found


def _may_hold_a_table(path: Path, encoding: str) -> bool:
    try:
        return _suffix(path) not in ("txt", "json") or is_a_table(_suffix(path), table_text(path, encoding))
    except (OSError, Unreadable):
        return True  # loading it says what is wrong


def _version_of(path: Path) -> tuple[int, ...]:
    """In write-ahead mode, SQLite's changes go to a log beside the file. Merely reading makes an empty log."""
    version = (path.stat().st_mtime_ns, path.stat().st_size)
    with suppress(OSError):
        if (log := Path(f"{path.resolve()}-wal").stat()).st_size:
            return (*version, log.st_mtime_ns, log.st_size)
    return version


@lru_cache(maxsize=4)
def _load(given: Sequence[_Source], attached: Sequence[AttachedTable], encoding: str) -> LoadedTables:
    import duckdb

    alone = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    tables, files, skipped = list[LoadedTable](), dict[str, str](), list[str]()
    with tempfile.TemporaryDirectory() as folder:
        file, sources = Path(folder, "agent_tables.duckdb"), [*given, *_written(attached, Path(folder))]
        with duckdb.connect(file, config={**dict.fromkeys(alone, False), "temp_directory": ""}) as connection:
            connection.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            for source in sources:
                prefix = _prefix(source, sources)
                builder = _NamingBuilder(connection, Path(folder, "rows"), encoding, prefix=prefix, file=source.name)
                connection.begin()
                try:
                    found = _tables_in(source, builder)
                except ToolError as cause:
                    if not source.is_found:
                        raise
                    connection.rollback()
                    skipped.append(str(cause))
                else:
                    connection.commit()
                    tables += found
                    files |= {table.name: _shown_name(source) for table in found}
        if skipped and not tables:
            raise ToolError(" ".join(skipped[:3]))
        return LoadedTables(file.read_bytes(), tables, files, skipped)


def _written(attached: Sequence[AttachedTable], folder: Path) -> Iterator[_Source]:
    """Readers take paths."""
    for number, table in enumerate(attached):
        stem = re.sub(r"\W+", "_", PurePath(table.name).stem)[:60]
        path = folder / str(number) / f"{stem or 'data'}.{table.suffix}"
        path.parent.mkdir()
        path.write_bytes(table.content)
        yield _Source(path, PurePath(table.name))


def _shown_name(source: _Source) -> str:
    return source.name.name if source.name.is_absolute() else source.name.as_posix()


def _prefix(source: _Source, sources: list[_Source]) -> str:
    """The least that tells a file from those with the same stem."""
    namesakes = [each.name for each in sources if each.name.stem.lower() == source.name.stem.lower()]
    marks: list[Callable[[PurePath], str]] = [
        lambda name: "",
        lambda name: name.parent.name,
        lambda name: name.suffix,
        lambda name: " ".join(name.parent.parts[-2:]),
        lambda name: " ".join([*name.parent.parts[-4:], name.suffix]),
    ]
    return next((mark for mark in marks if len(set(map(mark, namesakes))) == len(namesakes)), marks[-1])(source.name)


@dataclass(frozen=True)
class _NamingBuilder(Builder):
    prefix: str = field(kw_only=True)
    file: PurePath = field(kw_only=True)

    def from_query(self, name: str, query: str, values: list[Any]) -> LoadedTable:
        try:
            return super().from_query(f"{self.prefix} {name}", query, values)
        except ValueError:  # the name is taken, as when two databases have the same tables
            return super().from_query(f"{self.prefix} {self.file.stem} {name}", query, values)


def _tables_in(source: _Source, builder: Builder) -> list[LoadedTable]:
    path, name = source.path, source.name
    if source.why_not:
        raise ToolError(f"{name} is {source.why_not}.")
    if not path.stat().st_size:
        raise ToolError(f"{name} is empty.")
    if not (read := readers_of("tables").get(_suffix(path))):
        raise ToolError(f"can't read {name}: tables are read from {_suffixes()} files.")
    try:
        found = list(read(path, builder))
    except Unreadable as cause:
        raise ToolError(f"{name} is {cause}.") from None
    except Exception as error:  # each library has errors of its own
        said = str(error).replace(str(builder.scratch), name.name).replace(str(path), name.name)
        why = " ".join(re.split("Possible |Try |LINE 1:", said)[0].split())[:300].rstrip(".")
        raise ToolError(f"can't read {name}: {why}.") from error
    if not found:
        raise ToolError(f"{name} holds no table.")
    return [each for table in found for each in (_with_utc_noted(table), table.totals) if each]


def _with_utc_noted(table: LoadedTable) -> LoadedTable:
    zoned = [column.removesuffix(_ZONED) for column in table.columns if column.endswith(_ZONED)]
    return table.with_remarks([TableNote("compute.utc", column) for column in zoned])


def _suffix(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _suffixes() -> str:
    return ", ".join(f".{suffix}" for suffix in readers_of("tables"))
