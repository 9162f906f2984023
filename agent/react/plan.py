"""A plan: the question rewritten by the model, with each fact to look up in brackets.

    height: [height of Fuji]                     one search
    town: [birthplace of [author of Kokoro]]     what the inner search finds completes the outer one
    total: [height of Fuji] + [height of Tate]   two searches and a calculation; `vs` is how far apart they are
    choice: [height of Fuji], [height of Tate]   two searches

The word before the colon is ignored. Having to write it keeps a small model's mind on what is asked.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agent.figures import figures_in
from agent.react.grammar import decimal, only_names

_INNERMOST = re.compile(r"\[([^\[\]]+)\]")
_FACT = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]")
_NAME = r"(?:the )?[A-Z][\w-]*(?: (?:of )?[A-Z][\w-]*)*"
# "The town where Ann lives" needs a lookup of its own. "The town of Otaru" is only a longer name.
_LONGER_NAME = re.compile(
    rf"\[((?:(?:the )?(?:city|town|village|island|port|state|country|kingdom) of |(?!.*(?:ed|ing) )[a-z]+ )?{_NAME})\]"
)
_PART_OF_A_NAME = r"(?:disease|syndrome|law|theorem|principle|constant|paradox|comet|equation|day)s?\b"
_DESCRIPTION = re.compile(
    rf"(?<= )the ((?:[a-z]+ ){{1,2}}(?:(?:of|(?:that|which|who) [a-z]+|[a-z]+ by) {_NAME}"
    rf"|(?:where|(?:[a-z]+ )?which|that|whose) {_NAME}.*))|(?<= )({_NAME}'s (?!{_PART_OF_A_NAME})[a-z]+)"
)
# In "[firm that owns Old Mill], [head of the firm]", the second fact is about the first.
_FOLLOW_UP = re.compile(r"(\[[^\[\]]*[A-Z][^\[\]]*\]), \[([a-z ]+?)(?: of (?:the|that|this) [a-z ]+)?\]\Z")
_MEASURE = re.compile(
    r"\d ?([kcm]?m|[km]?g|ft|feet|inches|miles?|(?:kilo|centi)?met(?:er|re)s?|lbs?|tons?|hours?|minutes?|days?)\b"
)
_DATE = re.compile(r"\A\d\d?(?:st|nd|rd|th)? (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)|\A\d\d?/\d\d?/")
_COMPOUND = re.compile(r"\A\d+ ?(?:ft|feet|hours?|h|時間|['′:]),? ?(?:and )?\d|\bBCE?\b")  # 5 ft 11 in, 100 BC
_FINDING = re.compile("\0(\\d)")


@dataclass(frozen=True)
class Plan:
    queries: list[str]  # in order. In these and in the formula, a mark stands for an earlier finding.
    formula: str

    @classmethod
    def read(cls, text: str) -> "Plan":
        text = _FOLLOW_UP.sub(r"[\2 of \1]", text)
        text = _FACT.sub(lambda fact: f"[{_with_right_brackets(fact[1])}]", text)
        queries: list[str] = []
        while inner := _INNERMOST.search(text):
            text = text.replace(inner[0], f"\0{len(queries)}")
            queries.append(inner[1].strip().removeprefix("the "))
        return cls(queries, text.partition(": ")[2].strip())

    def query(self, number: int, findings: Sequence[str]) -> str:
        return _FINDING.sub(lambda mark: findings[int(mark[1])], self.queries[number])

    def is_inner(self, number: int) -> bool:
        return any(f"\0{number}" in query for query in self.queries)

    def is_operand(self, number: int) -> bool:
        return f"\0{number}" in self.formula and bool(re.search(r" (?:vs|[+*/]) ", self.formula))

    def expression(self, findings: Sequence[str]) -> str | None:
        """None if there is nothing to calculate, or a finding holds no number."""
        numbers = {n: _number_in(finding) for n, finding in enumerate(findings) if self.is_operand(n)}
        if len(numbers) < 2 or not all(numbers.values()):
            return None
        units = {n: unit[1] for n in numbers if (unit := _MEASURE.search(findings[n]))}
        if len(set(units.values())) > 1 and re.search(" (?:vs|[+/]) ", self.formula):
            numbers |= {n: f"{numbers[n]} {unit}" for n, unit in units.items()}  # the calculator checks them
        written = _FINDING.sub(lambda mark: numbers[int(mark[1])], self.formula)
        if " vs " not in written:
            return written
        return " - ".join(sorted(written.split(" vs "), key=lambda n: float(re.split("[ %]", n)[0]), reverse=True))


def plan_grammar(names: Collection[str]) -> str:
    return "\n".join(
        [
            "start: KIND fact more?",
            'more: (" vs " | " * " | " / ") fact | (" + " fact){1,3} | (", " fact){1,3}',
            'fact: "[" (WORDS | WORDS? "[" WORDS "]" WORDS?) "]"',
            "KIND: /[a-z][a-z ]{0,24}: /",
            rf"WORDS: /[^\[\]\x00-\x1f]{{1,100}}/{only_names(names)}",
        ]
    )


def finding_grammar(opening: str, observation: str, unknown: str, is_number: bool) -> str:
    """The finding is copied from the observation, so no name or digit can change on the way."""
    pieces = re.findall(r"[A-Za-z]+|\d+(?:[.,]\d+)*|.", observation[:4000], re.DOTALL)
    start = "[-−$€£¥]?[0-9０-９]" if is_number else r"[^\s.,:。]"
    return "\n".join(
        [
            f"start: {json.dumps(opening, ensure_ascii=False)} FINDING",
            rf'FINDING: " " ({json.dumps(unknown)} | (COPIED & /{start}([^.。\n]|\.[0-9]){{0,100}}/)) "."',
            f"COPIED: %regex {json.dumps({'substring_chunks': pieces}, ensure_ascii=False)}",
        ]
    )


def _with_right_brackets(fact: str) -> str:
    """A small model words a fact well, and often puts its inner brackets around too little or too much."""
    if "[" not in fact:
        fact = _DESCRIPTION.sub(lambda found: f"[{found[1] or found[2]}]", fact, count=1)
    return _LONGER_NAME.sub(r"\1", fact)


def _number_in(finding: str) -> str:
    """Empty if no one number stands for the finding."""
    if _DATE.search(finding) and (year := re.search(r"(?<!\d)\d{4}(?!\d)", finding)):
        return year[0]
    figures = figures_in(finding)
    if not figures or _COMPOUND.search(finding) or not (number := decimal(figures[0].value)):
        return ""
    number += "%" * figures[0].percent
    return f"-{number}" if re.match(r"[-−]", finding) else number
