"""What is remembered of each user from one conversation to the next."""

import time
from dataclasses import dataclass

from agent.config.settings import NOBODY, OWNER, Settings
from agent.core.errors import UsageError
from agent.store.database import Database
from agent.store.records import storable
from agent.text.ranking import fold
from agent.text.strings import strip_controls

LONGEST_FACT = 2000


@dataclass(frozen=True)
class Fact:
    number: int
    text: str
    created: float


class Facts:
    """Of one user."""

    def __init__(self, database: Database, user: str) -> None:
        self._database, self._user = database, user

    @classmethod
    def for_a_run(cls, database: Database, settings: Settings, by_program: bool = False) -> "Facts | None":
        if settings.user == NOBODY:
            return None
        if not settings.user and (by_program or settings.memory == "none"):
            return None
        if settings.dotenv_addresses and settings.origins.get("user") != "flag":
            return None
        return cls(database, settings.user or OWNER)

    def all(self) -> list[Fact]:
        """The oldest first."""
        query = "SELECT number, text, created FROM facts WHERE user = ? ORDER BY number"
        return [Fact(*row) for row in self._database.rows(query, self._user)]

    def add(self, text: str) -> Fact:
        """One that is said again becomes the newest."""
        text, now = storable(" ".join(strip_controls(text).split())), time.time()
        if not 0 < len(text) <= LONGEST_FACT:
            raise UsageError(f"A fact is 1 to {LONGEST_FACT:,} characters.")
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM facts WHERE user = ? AND text = ?", (self._user, text))
            added = connection.execute("INSERT INTO facts VALUES (NULL, ?, ?, ?)", (self._user, text, now))
        return Fact(added.lastrowid or 0, text, now)

    def find(self, wanted: str) -> list[Fact]:
        """By its number, its text, or else a part of its text."""
        facts, wanted = self.all(), " ".join(fold(wanted).split())
        if wanted.isdecimal():
            return [fact for fact in facts if str(fact.number) == wanted]
        wanted = wanted.rstrip(".。")
        same = [fact for fact in facts if fold(fact.text).rstrip(".。") == wanted]
        return same or [fact for fact in facts if wanted and wanted in fold(fact.text)]

    def remove(self, fact: Fact) -> None:
        self._database.rows("DELETE FROM facts WHERE user = ? AND number = ?", self._user, fact.number)
        self._database.rows("PRAGMA wal_checkpoint(TRUNCATE)")  # or the log would still hold the words
