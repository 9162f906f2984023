"""A plan: the question rewritten by the model, with each fact to look up in brackets.

    [height of Fuji]                       one search
    [birthplace of [author of Kokoro]]     the inner search's finding completes the outer one
    [height of Fuji] + [height of Tate]    two searches and a calculation; `vs` is how far apart they are
    [height of Fuji], [height of Tate]     two searches

A small model that is asked step by step answers as soon as it has seen any result. It can rewrite a
question, though, so the code holds it to the steps that its rewriting implies.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agent.figures import figures_in
from agent.react.grammar import decimal, only_names

KNOWN, MATHS = "known", "maths"  # the plans that look nothing up
_INNERMOST = re.compile(r"\[([^\[\]]+)\]")
_FINDING = re.compile("\0(\\d)")


@dataclass(frozen=True)
class Plan:
    queries: list[str]  # in order. In these and in the formula, a mark stands for an earlier finding.
    formula: str

    @classmethod
    def read(cls, text: str) -> "Plan":
        queries: list[str] = []
        while inner := _INNERMOST.search(text):
            text = f"{text[: inner.start()]}\0{len(queries)}{text[inner.end() :]}"
            queries.append(inner[1].strip())
        return cls(queries, text.strip())

    def query(self, number: int, findings: Sequence[str]) -> str:
        return _FINDING.sub(lambda mark: findings[int(mark[1])], self.queries[number])

    def is_operand(self, number: int) -> bool:
        return f"\0{number}" in self.formula and bool(re.search(r" (?:vs|[-+*/]) ", self.formula))

    def expression(self, findings: Sequence[str]) -> str | None:
        """None if there is nothing to calculate, or a finding holds no number."""
        numbers = {n: _number_in(finding) for n, finding in enumerate(findings) if self.is_operand(n)}
        if not numbers or not all(numbers.values()):
            return None
        written = _FINDING.sub(lambda mark: numbers[int(mark[1])], self.formula)
        if " vs " in written:
            return " - ".join(sorted(written.split(" vs "), key=float, reverse=True))
        return written


def plan_grammar(names: Collection[str]) -> str:
    return "\n".join(
        [
            f'start: {json.dumps(KNOWN)} | {json.dumps(MATHS)} | fact more?',
            'more: (" vs " | " - " | " * " | " / ") fact | (" + " fact){1,3} | (", " fact){1,3}',
            'fact: "[" (WORDS | WORDS? "[" WORDS "]" WORDS?) "]"',
            rf"WORDS: /[^\[\]\x00-\x1f]{{1,100}}/{only_names(names)}",
        ]
    )


def _number_in(finding: str) -> str:
    for figure in figures_in(finding):
        sign = "-" if re.match(r"[-−]\d", finding) else ""
        return f"{sign}{number}" if (number := decimal(figure.value)) else ""
    return ""
