"""Sessions: their exchanges, the search index over them, and what memory derives from them."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby

from langchain_core.messages import BaseMessage

from agent.core.errors import UsageError
from agent.messages.transcript import UNDONE, is_undone
from agent.store.database import Database
from agent.store.records import Holder, SessionRecord, storable
from agent.store.runs import ATTENDED, BY_A_PERSON, add_run, extend_run, hide_run, open_session
from agent.text.ranking import terms

LONGEST_NAME = 200
NO_END = 2**62
_HAS_ATTACHMENTS = """instr(CAST(body AS BLOB), '"attached": [')"""  # as in its index
_OWNERS = Holder()
_PAGE = 16
_MOST_TERMS = 48
_NUMBER = "(SELECT number FROM sessions WHERE name = ?)"


def new_session_name() -> str:
    return f"{date.today():%m%d}-{secrets.token_hex(4)}"


def is_unnamed(session: str) -> bool:
    """Whether it still has the name that it was given for want of one."""
    return bool(re.fullmatch(r"\d{4}-[0-9a-f]{8}", session))


def delegates_prefix(run_id: str) -> str:
    return f"delegate:{run_id}-"


def is_a_delegates(session: str) -> bool:
    return session.startswith("delegate:")


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or not name.replace("\u3000", " ").isprintable():
        raise UsageError(f"A session's name is 1 to {LONGEST_NAME} characters on one line.")
    return name


def _starts_a_turn(message: BaseMessage, after: BaseMessage) -> bool:
    return is_undone(message) != is_undone(after) or (message.type == "human" and after.type != "system")


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def newest(self, limit: int, everything: bool = False, user: str | None = None) -> list[SessionRecord]:
        query = f"""SELECT name, updated, (SELECT count(*) FROM runs WHERE session = sessions.number AND position > 0),
                   coalesce((SELECT substr(question, 1, 300) FROM runs WHERE session = sessions.number
                             AND question != '' AND position > 0 ORDER BY position LIMIT 1), '')
                   FROM sessions WHERE (? OR ({ATTENDED})) AND user = coalesce(?, user)
                   ORDER BY updated DESC LIMIT ?"""
        return [SessionRecord(*row) for row in self._database.rows(query, everything, user, limit)]

    def latest_of(self, user: str) -> str | None:
        """Of those that a person's command held last."""
        query = f"SELECT name FROM sessions WHERE user = ? AND {BY_A_PERSON} ORDER BY updated DESC LIMIT 1"
        return next((name for (name,) in self._database.rows(query, user)), None)

    def holder(self, name: str) -> Holder:
        """One that doesn't exist yet is the owner's."""
        rows = self._database.rows("SELECT user, by_program FROM sessions WHERE name = ?", name)
        return next((Holder(user, bool(by_program)) for user, by_program in rows), _OWNERS)

    def exists(self, name: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM sessions WHERE name = ?", checked_name(name)))

    def require(self, name: str) -> str:
        if not self.exists(name):
            raise UsageError(f"There is no session {name!r}. `agent sessions list` shows them.")
        return name

    def add(
        self, name: str, messages: Sequence[BaseMessage], holder: Holder = _OWNERS, must_be_new: bool = False
    ) -> None:
        """Append messages that no run of ours made: all of them, or none."""
        exchanges: list[list[BaseMessage]] = []
        for message in messages:
            if not exchanges or _starts_a_turn(message, after=exchanges[-1][-1]):
                exchanges.append([])
            exchanges[-1].append(message)
        with self._database.transaction() as connection:
            if self.exists(name) and must_be_new:
                raise UsageError(f"The session {name!r} already exists. Choose another --name.")
            session = open_session(connection, name, holder)
            # A program may add a question, and its answer only afterwards.
            if exchanges and exchanges[0][0].type in ("ai", "tool") and extend_run(connection, session, exchanges[0]):
                del exchanges[0]
            for exchange in exchanges:
                answer = exchange[-1].text if exchange[-1].type == "ai" else None
                run = add_run(connection, session, exchange, status="answered", answer=answer and storable(answer))
                if is_undone(exchange[0]):
                    hide_run(connection, run)

    def rename(self, name: str, new_name: str) -> None:
        with self._database.transaction() as connection:
            if self.exists(new_name):
                raise UsageError(f"The session {new_name!r} already exists. Choose another name.")
            connection.execute("UPDATE sessions SET name = ? WHERE name = ?", (new_name, self.require(name)))

    def of_delegates(self, run_ids: Iterable[str]) -> set[str]:
        """The sessions of those runs' delegates, and of theirs in turn."""
        query = "SELECT name, id FROM sessions JOIN runs ON session = sessions.number WHERE name > ? AND name < ?"
        names, unread = set(), list(run_ids)
        while unread:
            prefix = delegates_prefix(unread.pop())
            for name, run_id in self._database.rows(query, prefix, f"{prefix}~"):
                names.add(name)
                unread.append(run_id)
        return names

    def remove(self, names: Sequence[str]) -> list[str]:
        """With their delegates' sessions. Returns the ids of all their runs."""
        with self._database.transaction() as connection:
            query = f"SELECT id FROM runs WHERE session = {_NUMBER}"
            run_ids = [run_id for name in names for (run_id,) in self._database.rows(query, self.require(name))]
            delegates = self.of_delegates(run_ids)
            run_ids += [run_id for name in delegates for (run_id,) in self._database.rows(query, name)]
            for name in {*names, *delegates}:
                runs = f"SELECT number FROM runs WHERE session = {_NUMBER}"
                connection.execute(f"DELETE FROM search WHERE rowid IN ({runs})", (name,))
                connection.execute("DELETE FROM sessions WHERE name = ?", (name,))
            # Until these two, the index and the write-ahead log would still hold the words.
            connection.execute("INSERT INTO search (search) VALUES ('optimize')")
        self._database.rows("PRAGMA wal_checkpoint(TRUNCATE)")
        return run_ids

    def messages(self, name: str) -> list[BaseMessage]:
        """The whole transcript. The turns that were undone are marked."""
        query = f"""SELECT position < 0, CAST(body AS BLOB) FROM runs JOIN messages ON run = runs.number
                    WHERE session = {_NUMBER} ORDER BY runs.number, messages.number"""
        messages = []
        for is_hidden, rows in groupby(self._database.rows(query, name), lambda row: row[0]):
            for message in self._database.messages((row[1] for row in rows), name):
                message.additional_kwargs |= {UNDONE: True} if is_hidden else {}
                messages.append(message)
        return messages

    def with_attachments(self, name: str, last: int = NO_END) -> list[BaseMessage]:
        query = f"""SELECT CAST(body AS BLOB) FROM messages INDEXED BY messages_with_attachments
                    CROSS JOIN runs ON run = runs.number
                    WHERE session = {_NUMBER} AND position BETWEEN 1 AND ? AND {_HAS_ATTACHMENTS} ORDER BY position"""
        return self._database.messages((body for (body,) in self._database.rows(query, name, last)), name)

    def with_sources(self, name: str, last: int) -> list[BaseMessage]:
        """The tools' results that may list sources, up to that position."""
        query = f"""SELECT CAST(body AS BLOB) FROM runs JOIN messages ON run = runs.number
                    WHERE session = {_NUMBER} AND position BETWEEN 1 AND ?
                    AND instr(CAST(body AS BLOB), '"artifact": [') ORDER BY position, messages.number"""
        return self._database.messages((body for (body,) in self._database.rows(query, name, last)), name)

    def last_position(self, name: str) -> int:
        return max(self._database.rows(f"SELECT max(position) FROM runs WHERE session = {_NUMBER}", name)[0][0] or 0, 0)

    def between(self, name: str, first: int, last: int) -> list[tuple[int, list[BaseMessage]]]:
        """The exchanges at these positions, which count from 1."""
        query = f"""SELECT position, CAST(body AS BLOB) FROM runs JOIN messages ON run = runs.number
                    WHERE session = {_NUMBER} AND position BETWEEN ? AND ? ORDER BY position, messages.number"""
        rows = self._database.rows(query, name, max(first, 1), last)
        groups = groupby(rows, lambda row: row[0])
        return [(position, self._database.messages((row[1] for row in group), name)) for position, group in groups]

    def backwards(self, name: str, last: int) -> Iterator[tuple[int, list[BaseMessage]]]:
        """Read only as far as the caller goes."""
        for end in range(last, 0, -_PAGE):
            yield from reversed(self.between(name, end - _PAGE + 1, end))

    def matching(self, name: str, query: str, last: int, limit: int) -> dict[int, float]:
        """The BM25 scores of the best exchanges, by position."""
        words = list(dict.fromkeys(terms(query[:2000])))[:_MOST_TERMS]
        session = self._database.rows(f"SELECT {_NUMBER}", name)[0][0]
        if not words or session is None:
            return {}
        either = " OR ".join(f'"{word}"' for word in words)
        best = """SELECT position, score FROM (SELECT rowid, -bm25(search, 0, 1) AS score FROM search
                  WHERE search MATCH ? ORDER BY score DESC, rowid DESC LIMIT ?) AS best
                  JOIN runs ON number = best.rowid"""
        rows = self._database.rows(best, f'session: "{session}" AND terms: ({either})', limit)
        return {position: score for position, score in rows if 0 < position <= last}

    def derived(self, name: str, kind: str, last: int, limit: int = -1) -> dict[int, bytes]:
        """By position, the latest first."""
        query = f"""SELECT position, value FROM derived WHERE session = {_NUMBER} AND kind = ? AND position <= ?
                    ORDER BY position DESC LIMIT ?"""
        return dict(self._database.rows(query, name, kind, last, limit))

    def keep_derived(self, name: str, kind: str, values: dict[int, bytes]) -> None:
        with self._database.transaction() as connection:
            query = "INSERT OR REPLACE INTO derived SELECT number, ?, ?, ? FROM sessions WHERE name = ?"
            connection.executemany(query, [(kind, position, value, name) for position, value in values.items()])
