"""Runs, their messages and their model calls."""

import hashlib
import json
import secrets
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import asdict
from itertools import takewhile
from typing import Any

from langchain_core.messages import BaseMessage

from agent.core.errors import AgentError, UsageError
from agent.events import Result, Usage
from agent.messages.transcript import CALLS_KEPT, GROUNDS, STEPS_LEFT, with_metadata
from agent.store.database import Database
from agent.store.records import (
    DAMAGE,
    OUT_OF_STEPS,
    OUT_OF_TIME,
    Holder,
    RunRecord,
    Setup,
    StoredCall,
    decode,
    encode,
    storable,
)
from agent.text.ranking import fold, terms
from agent.text.strings import valid_json

_RUNS = "SELECT runs.*, sessions.name FROM runs JOIN sessions ON sessions.number = runs.session"
# Not the sessions that a batch, a server or a delegate makes for each question.
ATTENDED = """NOT ((name GLOB 'batch:*' OR name GLOB 'eval:*' OR name GLOB 'serve:*'
                   OR name GLOB 'mcp:*' OR name GLOB 'delegate:*')
                   AND length(name) > 16 AND name NOT GLOB '*:*[^0-9a-f-]*')"""
BY_A_PERSON = f"({ATTENDED}) AND NOT by_program"
_INDEXED_CHARACTERS = 20_000


def open_session(connection: sqlite3.Connection, name: str, holder: Holder) -> int:
    """It is made if it is new."""
    query = """INSERT INTO sessions (name, created, updated, user, by_program) VALUES (?1, ?2, ?2, ?3, ?4)
               ON CONFLICT (name) DO UPDATE SET updated = ?2, by_program = ?4"""
    connection.execute(query, (name, time.time(), holder.user, holder.by_program))
    number, user = connection.execute("SELECT number, user FROM sessions WHERE name = ?", (name,)).fetchone()
    if user != holder.user:
        raise another_users(name)
    return int(number)


def another_users(session: str) -> UsageError:
    return UsageError(f"The session {session!r} is another user's. Give each user sessions of their own.")


def add_run(connection: sqlite3.Connection, session: int, messages: Sequence[BaseMessage], **columns: Any) -> int:
    last = connection.execute("SELECT max(position) FROM runs WHERE session = ?", (session,)).fetchone()[0]
    columns.setdefault("id", new_run_id())
    columns |= {"session": session, "position": max(last or 0, 0) + 1, "started": time.time()}
    columns["question"] = storable(next((m.text for m in messages if m.type == "human"), ""))
    query = f"INSERT INTO runs ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    run = int(connection.execute(query, [*columns.values()]).lastrowid or 0)
    connection.executemany("INSERT INTO messages (run, body) VALUES (?, ?)", [(run, encode(m)) for m in messages])
    _index(connection, session, run, messages)
    return run


def extend_run(connection: sqlite3.Connection, session: int, messages: Sequence[BaseMessage]) -> bool:
    """Add to the session's last exchange, if it too came from outside."""
    query = """SELECT number, position, settings FROM runs WHERE session = ? AND position > 0
               ORDER BY position DESC LIMIT 1"""
    last = connection.execute(query, (session,)).fetchone()
    if last is None or last["settings"] is not None:
        return False
    run = last["number"]
    connection.executemany("INSERT INTO messages (run, body) VALUES (?, ?)", [(run, encode(m)) for m in messages])
    if messages[-1].type == "ai":
        connection.execute("UPDATE runs SET answer = ? WHERE number = ?", (storable(messages[-1].text), run))
    indexed = connection.execute("SELECT terms FROM search WHERE rowid = ?", (run,)).fetchone()
    _index(connection, session, run, messages, indexed[0] if indexed else "")
    _forget_derived(connection, session, last["position"])
    return True


def hide_run(connection: sqlite3.Connection, run: int) -> None:
    """From memory, which reads only the positions from 1 on."""
    connection.execute("UPDATE runs SET position = -number WHERE number = ?", (run,))


def _forget_derived(connection: sqlite3.Connection, session: int, position: int) -> None:
    """Whatever was derived from an exchange that has since grown saw only part of it."""
    connection.execute("DELETE FROM derived WHERE session = ? AND position >= ?", (session, position))


def _take_last_message(connection: sqlite3.Connection, run: RunRecord) -> str:
    query = "SELECT number, body FROM messages WHERE run = ? ORDER BY number DESC LIMIT 1"
    number, body = connection.execute(query, (run.number,)).fetchone()
    connection.execute("DELETE FROM messages WHERE number = ?", (number,))
    return str(body)


def _with_grounds(answer: BaseMessage, result: Result) -> BaseMessage:
    """They depend on the tools and the memory of the moment, so they can't be worked out later."""
    cited = [asdict(source) for source in result.sources if source.cited or source.quote]
    grounds = {name: getattr(result, name) for name in ("support", "queries", "sums", "searched")} | {"cited": cited}
    return answer.model_copy(update={"response_metadata": {**answer.response_metadata, GROUNDS: grounds}})


def new_run_id() -> str:
    return secrets.token_hex(6)


def _index(
    connection: sqlite3.Connection, session: int, run: int, messages: Sequence[BaseMessage], earlier: str = ""
) -> None:
    new = [term for message in messages for term in terms(storable(message.text)[:_INDEXED_CHARACTERS])]
    words = " ".join([*earlier.split(), *new])
    connection.execute("INSERT OR REPLACE INTO search (rowid, session, terms) VALUES (?, ?, ?)", (run, session, words))


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(
        self, run_id: str, session: str, question: BaseMessage, today: str, settings: dict[str, Any], holder: Holder
    ) -> RunRecord:
        with self._database.transaction() as connection:
            columns = {"id": run_id, "today": today, "settings": json.dumps(settings), "begun": "[]"}
            add_run(connection, open_session(connection, session, holder), [question], **columns)
        return self.get(run_id)

    def append(self, run: RunRecord, message: BaseMessage) -> None:
        with self._database.transaction() as connection:
            self._session_of(connection, run)
            connection.execute("INSERT INTO messages (run, body) VALUES (?, ?)", (run.number, encode(message)))

    def add_results(self, run: RunRecord, results: Sequence[BaseMessage]) -> None:
        """To a run that has ended. They go before the best effort that --timeout left, which stays its answer."""
        with self._database.transaction() as connection:
            bodies = [encode(result) for result in results]
            if run.status == "limit":
                bodies.append(_take_last_message(connection, run))
            connection.executemany("INSERT INTO messages (run, body) VALUES (?, ?)", [(run.number, b) for b in bodies])
            _forget_derived(connection, self._session_of(connection, run), run.position)

    def mark_begun(self, run: RunRecord, mark: str) -> None:
        query = "UPDATE runs SET begun = json_insert(coalesce(begun, '[]'), '$[#]', ?) WHERE number = ?"
        self._database.rows(query, mark, run.number)

    def replace_last(self, run: RunRecord, message: BaseMessage) -> None:
        query = "UPDATE messages SET body = ? WHERE number = (SELECT max(number) FROM messages WHERE run = ?)"
        self._database.rows(query, encode(message), run.number)

    def record_call(self, run: RunRecord, call: StoredCall) -> None:
        """Remembered facts are stored by their numbers, so that one that is removed is gone from here too."""
        usage = call.reply.usage_metadata  # type: ignore[attr-defined]
        with self._database.transaction() as connection:
            prompt, recalled = " ".join(self._keep_texts(connection, run, call.prompt)), None
            if parts := [*(f"#{number}" for number in call.facts), *self._keep_texts(connection, run, call.recalled)]:
                (recalled,) = self._keep_texts(connection, run, [" ".join(parts)])
            counts = usage["input_tokens"], usage["output_tokens"], call.cost, call.seconds
            row = run.number, call.purpose, prompt, encode(call.reply), *counts, recalled
            connection.execute("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def record_setup(self, run: RunRecord, setup: Setup) -> None:
        with self._database.transaction() as connection:
            (digest,) = self._keep_texts(connection, run, [setup.model_dump_json()])
            connection.execute("UPDATE runs SET setup = ? WHERE number = ?", (digest, run.number))

    def setup(self, run: RunRecord) -> Setup | None:
        query = "SELECT text FROM runs JOIN texts USING (session) WHERE number = ? AND digest = setup"
        return next((Setup.model_validate_json(text) for (text,) in self._database.rows(query, run.number)), None)

    def reopen(self, run: RunRecord, max_steps: int) -> None:
        """`run` is as it was read. Of several processes that read it so, only one reopens it."""
        with self._database.transaction() as connection:
            if self.get(run.id) != run:
                raise UsageError(f"Run {run.id} has been taken up by another process.")
            if self.turns(run.session, 1) != [run]:
                raise UsageError(f"Run {run.id} was undone, or replaced by a later turn. Ask again if you need it.")
            connection.execute("UPDATE sessions SET updated = ? WHERE name = ?", (time.time(), run.session))
            if run.status == "limit":  # its best effort only stood in for the answer that is now to come
                _take_last_message(connection, run)
            if run.ran_out_of_steps:
                self._lift_step_limit(run, max_steps)
            query = """UPDATE runs SET status = NULL, answer = NULL, error = NULL, pending = NULL,
                       settings = json_set(settings, '$.values.max_steps', ?) WHERE number = ?"""
            connection.execute(query, (max_steps, run.number))

    def _lift_step_limit(self, run: RunRecord, max_steps: int) -> None:
        """The model is told its new count. The calls made at the limit were paid for, but a replay must skip them."""
        last = self.messages(run)[-1]
        self.replace_last(run, with_metadata(last, {STEPS_LEFT: max_steps - run.max_steps}))
        query = """UPDATE calls SET purpose = 'at the step limit' WHERE number IN
                   (SELECT number FROM calls WHERE run = ? ORDER BY number LIMIT -1 OFFSET ?)"""
        if CALLS_KEPT in last.response_metadata:
            self._database.rows(query, run.number, last.response_metadata[CALLS_KEPT])

    def finish(self, run: RunRecord, result: Result, messages: Sequence[BaseMessage]) -> None:
        answer, error = (text and storable(text) for text in (result.answer, result.error))
        pending = storable(valid_json(list(map(asdict, result.pending)))) if result.pending else None
        row = result.status, answer, error, json.dumps(result.unverified), result.usage.seconds, pending, run.number
        query = """UPDATE runs SET status = ?, answer = ?, error = ?, unverified = ?, seconds = ?, pending = ?
                   WHERE number = ?"""
        with self._database.transaction() as connection:
            session = self._session_of(connection, run)
            connection.execute(query, row)
            if result.support and messages and messages[-1].type == "ai":
                self.replace_last(run, _with_grounds(messages[-1], result))
            _index(connection, session, run.number, messages)
            _forget_derived(connection, session, run.position)

    def get(self, run_id: str) -> RunRecord:
        """By its id, or the start of it."""
        rows = self._database.rows(f"{_RUNS} WHERE id >= ? AND id < ? LIMIT 2", run_id, f"{run_id}~")
        if len(rows) != 1:
            problem = "Several runs start with" if rows else "There is no run"
            raise UsageError(f"{problem} {run_id!r}. `agent runs list` shows them.")
        return RunRecord.of(rows[0])

    def latest(self, limit: int, session: str | None = None, status: str | None = None) -> list[RunRecord]:
        wanted = {"name = ?": session, "coalesce(status, 'unfinished') = ?": status}
        conditions = [condition for condition, value in wanted.items() if value]
        return self._newest(" AND ".join(["settings IS NOT NULL", *conditions]), limit, *filter(None, wanted.values()))

    def last_try(self, ending: str, question: str) -> RunRecord | None:
        """The latest run of that question in a session whose name has this ending."""
        return next(iter(self._newest("substr(name, -12) = ? AND question = ?", 1, ending, question)), None)

    def questions_of(self, user: str, limit: int) -> list[str]:
        """What that person has typed, oldest first."""
        runs = self._newest(f"settings IS NOT NULL AND user = ? AND {BY_A_PERSON}", limit, user)
        return [run.question for run in reversed(runs)]

    def turns(self, session: str, limit: int) -> list[RunRecord]:
        """The last ones that weren't undone, oldest first."""
        return self._newest("name = ? AND position > 0", limit, session)[::-1]

    def turns_between(self, session: str, first: int, last: int) -> list[RunRecord]:
        """Those at these positions, oldest first."""
        return self._newest("name = ? AND position BETWEEN ? AND ?", -1, session, max(first, 1), last)[::-1]

    def hide(self, run: RunRecord) -> None:
        """It must be its session's last."""
        with self._database.transaction() as connection:
            session = self._session_of(connection, run)
            if self._database.rows("SELECT 1 FROM runs WHERE session = ? AND position > ?", session, run.position):
                raise UsageError("Another process has added a turn to this session meanwhile. Try again.")
            hide_run(connection, run.number)
            _forget_derived(connection, session, run.position)

    def unfinished(self, limit: int, has_more_steps: bool = False) -> list[RunRecord]:
        """Those of a person's commands. A program's run needs that program's tools, middleware and `deps`."""
        unfinished = f"(coalesce(status, 'failed') IN ('failed', 'interrupted') OR error GLOB '{OUT_OF_TIME}*')"
        if has_more_steps:
            unfinished = f"({unfinished} OR error GLOB '{OUT_OF_STEPS}*')"
        is_last = "position > 0 AND position = (SELECT max(position) FROM runs WHERE session = sessions.number)"
        return self._newest(f"settings IS NOT NULL AND {unfinished} AND {BY_A_PERSON} AND {is_last}", limit)

    def containing(self, text: str, limit: int) -> list[RunRecord]:
        """Runs in which every word occurs. Matching substrings needs no spaces between words."""
        if text.encode(errors="replace").decode() != text:
            raise UsageError("The words hold a byte that isn't UTF-8. Type them again, in a UTF-8 terminal.")
        if not (words := list(dict.fromkeys(fold(text).split()))):
            return []
        lacks_none = """NOT EXISTS (SELECT 1 FROM json_each(?) AS word WHERE NOT EXISTS (
                        SELECT 1 FROM messages WHERE run = runs.number AND instr(fold(CAST(
                        CASE WHEN json_valid(body) THEN json_extract(body, '$.data.content') ELSE body END
                        AS BLOB)), word.value)))"""
        return self._newest(lacks_none, limit, json.dumps(words, ensure_ascii=False))

    def messages(self, run: RunRecord) -> list[BaseMessage]:
        rows = self._database.rows("SELECT CAST(body AS BLOB) FROM messages WHERE run = ? ORDER BY number", run.number)
        return self._database.messages((body for (body,) in rows), run.session)

    def calls(self, run: RunRecord, with_memory: bool = False) -> list[StoredCall]:
        query = "SELECT text FROM texts WHERE session = (SELECT session FROM runs WHERE number = ?) AND digest = ?"

        def text(part: str) -> str:
            if part.startswith("#"):
                rows = self._database.rows("SELECT text FROM facts WHERE number = ?", int(part[1:]))
                return f"remembered: {rows[0][0] if rows else '(since removed)'}"
            return str(self._database.rows(query, run.number, part)[0][0])

        def stored(row: sqlite3.Row) -> StoredCall:
            prompt = list(map(text, row["prompt"].split()))
            if with_memory and row["recalled"]:
                leading = len(list(takewhile(lambda part: part.startswith(("tools: ", "system: ")), prompt)))
                prompt[leading:leading] = map(text, text(row["recalled"]).split())
            return StoredCall(row["purpose"], prompt, decode(row["reply"]), row["seconds"], row["cost"])

        rows = self._database.rows("SELECT * FROM calls WHERE run = ? ORDER BY number", run.number)
        try:
            return [stored(row) for row in rows]
        except DAMAGE:
            raise AgentError(f"A model call of run {run.id} is damaged in the store. Ask its question again.") from None

    def usage(self, run: RunRecord) -> Usage:
        query = """SELECT count(*), total(input_tokens), total(output_tokens), count(cost), sum(cost)
                   FROM calls WHERE run = ?"""
        calls, read, written, priced, cost = self._database.rows(query, run.number)[0]
        known_cost = round(cost, 10) if calls and priced == calls else None
        return Usage(calls, int(read), int(written), known_cost, run.seconds)

    def spent(self, run: RunRecord) -> float:
        """On the calls that have a known price."""
        return float(self._database.rows("SELECT total(cost) FROM calls WHERE run = ?", run.number)[0][0])

    def _newest(self, condition: str, limit: int, *values: Any) -> list[RunRecord]:
        rows = self._database.rows(f"{_RUNS} WHERE {condition} ORDER BY runs.number DESC LIMIT ?", *values, limit)
        return [RunRecord.of(row) for row in rows]

    def _keep_texts(self, connection: sqlite3.Connection, run: RunRecord, texts: Sequence[str]) -> list[str]:
        """Each step repeats the one before, so a text is kept once and named by its digest."""
        session = self._session_of(connection, run)
        rows = [(session, hashlib.sha256(text.encode()).hexdigest()[:16], text) for text in map(storable, texts)]
        connection.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?, ?)", rows)
        return [digest for _, digest, _ in rows]

    @staticmethod
    def _session_of(connection: sqlite3.Connection, run: RunRecord) -> int:
        row = connection.execute("SELECT session FROM runs WHERE number = ?", (run.number,)).fetchone()
        if row is None:
            raise AgentError(f"The session {run.session!r} was removed while this run was going on.")
        return int(row[0])
