"""Loading the files of --data into one database, which is kept in memory."""

import re
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agent.config.settings import Settings
from agent.core.errors import ToolError
from agent.documents.readers import readers_of
from agent.documents.tables.builder import Builder, Table

_loading = threading.Lock()


@dataclass(frozen=True)
class LoadedTables:
    image: bytes  # DuckDB's file. On disk, a copy of the person's data could outlast the program.
    tables: list[Table]


def load_tables(settings: Settings) -> LoadedTables:
    try:
        versions = tuple((path, _version_of(path)) for path in dict.fromkeys(settings.data))
    except OSError as error:
        raise ToolError(f"can't read {error.filename}: {error.strerror}.") from None
    with _loading:
        return _load(versions, settings.codec)


def _version_of(path: Path) -> tuple[int, ...]:
    """In write-ahead mode, SQLite's changes go to a log beside the file. Merely reading makes an empty log."""
    version = (path.stat().st_mtime_ns, path.stat().st_size)
    with suppress(OSError):
        if (log := Path(f"{path.resolve()}-wal").stat()).st_size:
            return (*version, log.st_mtime_ns, log.st_size)
    return version


@lru_cache(maxsize=4)
def _load(versions: tuple[tuple[Path, tuple[int, ...]], ...], encoding: str) -> LoadedTables:
    import duckdb

    alone = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "agent_tables.duckdb")
        with duckdb.connect(file, config={**dict.fromkeys(alone, False), "temp_directory": ""}) as connection:
            connection.execute("SET enable_progress_bar = false")
            builder = Builder(connection, Path(folder, "rows"), encoding)
            tables = [table for path, _ in versions for table in _tables_in(path, builder)]
        return LoadedTables(file.read_bytes(), tables)


def _tables_in(path: Path, builder: Builder) -> list[Table]:
    readers = readers_of("tables")
    if not path.stat().st_size:
        raise ToolError(f"{path} is empty.")
    if not (read := readers.get(path.suffix.lower().removeprefix("."))):
        suffixes = ", ".join(f".{suffix}" for suffix in readers)
        raise ToolError(f"can't read {path}: tables are read from {suffixes} files.")
    try:
        found = list(read(path, builder))
    except UnicodeError:
        advice = "Give --encoding, such as shift_jis for Japanese Excel's CSV, or utf-16."
        raise ToolError(f"{path} isn't {builder.encoding.removesuffix('-sig')} text. {advice}") from None
    except Exception as error:  # each library has errors of its own
        said = str(error).replace(str(builder.scratch), path.name)
        cause = " ".join(re.split("Possible |Try |LINE 1:", said)[0].split())[:300].rstrip(".")
        raise ToolError(f"can't read {path}: {cause}.") from error
    if not found:
        raise ToolError(f"{path} holds no table.")
    return [each for table in found for each in (table, table.totals) if each]
