"""Having a model draw the facts from some exchanges."""

import json
import re
from typing import Any

from agent.memory.history import Exchange, History, flatten
from agent.memory.model_calls import ask
from agent.messages.arguments import read_literal

Fact = tuple[str, ...]
_MOST_FACTS = 8
_PREPOSITIONS = "in|at|on|to|of|for|from|with|by"
_FUNCTION_WORDS = f"{_PREPOSITIONS}|a|an|the|and|is|are|was|were"
_SENTENCE = re.compile(r".+?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def extract(history: History, kind: str, width: int, batch: list[Exchange]) -> list[Fact]:
    """A fact is `width` strings."""
    sentences = [sentence.strip() for message in flatten(batch) for sentence in _SENTENCE.findall(message.text)]
    statements = [sentence for sentence in sentences if not sentence.endswith(("?", "？"))]
    if not any(statements):
        return []
    text = ask(history, kind, batch, _grammar(statements, width), longest=600)
    facts = [tuple(" ".join(str(part).split()) for part in row) for row in _rows(text)]
    facts = [fact for fact in facts if len(fact) == width and all(fact)]
    if history.abilities.grammar and width == 3:
        return [_with_whole_relation(*fact) for fact in facts if _is_stated(fact, statements)]
    return facts


def _rows(text: str) -> list[list[Any]]:
    """Each whole row, whatever is around it. A list that was cut short still has some."""
    values = (read_literal(text[start.start() :]) for start in re.finditer(r"""[\[{]\s*["']""", text))
    rows = [list(value.values()) if isinstance(value, dict) else value for value in values]
    return [row for row in rows if isinstance(row, list) and not any(isinstance(part, list | dict) for part in row)]


def _is_stated(fact: Fact, statements: list[str]) -> bool:
    """A small model mixes sentences up, and says of Ken what is true of Ken's mother."""
    subject, relation, end = fact
    itself = re.compile(rf"{re.escape(subject)}(?!['’]s|の)|\b(?:[Hh]e|[Ss]he|[Ii]t|[Tt]hey)\b|彼")
    return subject != end and any(relation in one and end in one and itself.search(one) for one in statements)


def _with_whole_relation(subject: str, relation: str, end: str) -> Fact:
    if led := re.fullmatch(rf"({_PREPOSITIONS}) (.+)", end):
        return subject, f"{relation} {led[1]}", led[2]
    return subject, relation, end


def _grammar(statements: list[str], width: int) -> str:
    """Each part is copied from the conversation, so it is true to it and in its language."""
    said = re.sub(r'["\\\x00-\x1f]', " ", " ".join(statements))[:4000]
    # Whole words where there are spaces, and characters where there are none.
    pieces = re.findall(r"[A-Za-z0-9]+|.", said)
    parts = ' "\\", \\"" '.join(["WHOLE", *["PART"] * (width - 2), "WHOLE"])
    rules = [
        f'start: "[" (fact (", " fact){{0,{_MOST_FACTS - 1}}})? "]"',
        f'fact: "[\\"" {parts} "\\"]"',
        rf"WHOLE: PART & ~/(.* )?({_FUNCTION_WORDS}) ?/ & ~/.*(ます?|です)。?/",
        r"PART: COPIED & /[^ ].{0,120}/",
        f"COPIED: %regex {json.dumps({'substring_chunks': pieces}, ensure_ascii=False)}",
    ]
    return "\n".join(rules)
