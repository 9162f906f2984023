"""Generating questions about an invented world, and the pages that a search for them finds.

A file in `wordings/` holds the sentences; its first lines describe the format. Names and numbers
are drawn here, so no two parts share any.
"""

import json
import random
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from fractions import Fraction
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from agent.text.figures import figures_in
from benchmarks import own_tools

WORDINGS = Path(__file__).parent / "wordings"
_FORMULAS: dict[str, Callable[[int, int, int], int | Fraction]] = {
    "a * b": lambda a, b, c: a * b,
    "a / b": lambda a, b, c: Fraction(a, b),
    "a + b": lambda a, b, c: a + b,
    "a - b": lambda a, b, c: a - b,
    "a + b + c": lambda a, b, c: a + b + c,
    "a + b - c": lambda a, b, c: a + b - c,
    "a - b - c": lambda a, b, c: a - b - c,
    "a * b + c": lambda a, b, c: a * b + c,
    "a * b - c": lambda a, b, c: a * b - c,
    "c% of a": lambda a, b, c: Fraction(a * c, 100),
}
Entry = dict[str, Any]


@dataclass(frozen=True)
class Task:
    family: str
    question: str
    expected: str


class World:
    def __init__(self, part: str) -> None:
        self._wordings = tomllib.loads((WORDINGS / f"{part}.toml").read_text(encoding="utf-8"))
        self._random = random.Random(part)
        self._names: set[str] = set()
        self.pages: list[dict[str, str]] = []

    def tasks(self, per_family: int) -> list[Task]:
        families: dict[str, tuple[Callable[[Entry, str], tuple[str, Any]], list[tuple[Entry, str]]]] = {
            "arithmetic": (self._arithmetic, self._questions("arithmetic", "questions")),
            "lookup": (self._lookup, self._questions("fact", "lookup")),
            "lookup_and_calculate": (self._compare, self._questions("fact", "difference", "sum")),
            "two_hops": (self._chain, self._questions("chain", "questions")),
            "no_tool": (
                lambda entry, text: (text, entry["expected"]),
                self._questions("no_tool", "questions"),
            ),
            "own_tool": (self._own_tool, self._questions("own_tool", "questions")),
        }
        return [
            Task(family, question, str(expected))
            for family, (make, questions) in families.items()
            for question, expected in (make(*pair) for pair in islice(cycle(questions), per_family))
        ]

    def _questions(self, table: str, *keys: str) -> list[tuple[Entry, str]]:
        entries = self._wordings.get(table, [])
        found = [(entry, text) for entry in entries for key in keys for text in entry.get(key, [])]
        self._random.shuffle(found)
        return found

    def _arithmetic(self, entry: Entry, text: str) -> tuple[str, Any]:
        draw, formula = self._random.randint, entry["formula"]
        a, b, c = draw(20_000, 900_000), draw(120, 9000), draw(11, 95)
        a *= {"a / b": b, "c% of a": 100}.get(formula, 1)
        style = self._random.choice(["d", "d", ",d"])
        return text.format(a=format(a, style), b=format(b, style), c=c), _FORMULAS[formula](a, b, c)

    def _lookup(self, entry: Entry, text: str) -> tuple[str, Any]:
        subject = self._value(entry["subject"])
        return text.format(x=subject), self._state(entry, subject)

    def _compare(self, entry: Entry, text: str) -> tuple[str, Any]:
        found = [(self._state(entry, name), name) for name in (self._value(entry["subject"]) for _ in "xy")]
        (smaller, y), (larger, x) = sorted(found)
        return text.format(x=x, y=y), larger + smaller if text in entry.get("sum", []) else larger - smaller

    def _chain(self, entry: Entry, text: str) -> tuple[str, Any]:
        subject = self._value(entry["subject"])
        self._state(entry["second"], self._value(entry["first"]["value"]))  # a page that misleads a guess
        return text.format(x=subject), self._state(entry["second"], self._state(entry["first"], subject))

    def _own_tool(self, entry: Entry, text: str) -> tuple[str, Any]:
        arguments = {name: self._value(kind) for name, kind in entry["arguments"].items()}
        return text.format(**arguments), figures_in(getattr(own_tools, entry["tool"]).invoke(arguments))[0].text

    def _state(self, fact: Entry, subject: str) -> Any:
        """Publish a fact about the subject, and another that wasn't asked for."""
        value = self._value(fact["value"])
        shown = f"{value:,}" if isinstance(value, int) and value > 2100 else value
        other = self._random.choice(self._wordings["asides"]).format(x=subject, n=self._random.randint(12, 900))
        for title, snippet in (
            (fact["title"].format(x=subject), fact["page"].format(x=subject, y=shown)),
            (subject, other),
        ):
            link = f"https://example.com/{len(self.pages)}"
            self.pages.append({"title": title, "link": link, "snippet": snippet})
        return value

    def _value(self, kind: str | list[Any]) -> Any:
        if isinstance(kind, list):
            return self._random.choice(kind) if isinstance(kind[0], str) else self._random.randint(*kind)
        return kind.format(*islice(self._new_names(), kind.count("{}")))

    def _new_names(self) -> Iterator[str]:
        while True:
            name = "".join(self._random.choice(part.split()) for part in self._wordings["syllables"])
            if name not in self._names:
                self._names.add(name)
                yield name


def write_tasks(tasks: list[Task], file: Path) -> Path:
    lines = (json.dumps(asdict(task), ensure_ascii=False) for task in tasks)
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return file
