"""What keeps a small local model on track. The model decides; this only narrows its choices.

`benchmarks/accuracy.py` measures what each switch is worth.
"""

import difflib
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace

from langchain_core.messages import AIMessage, BaseMessage

from agent.arguments import write_arguments
from agent.figures import figures_in, unsupported
from agent.react.grammar import Allowed, decimal
from agent.react.steps import Action, Answer, Tools
from agent.retrieval import bm25
from agent.signature import ARITHMETIC, QUERY
from agent.transcript import Call, calls_in, is_recalled, question_in, this_run

# Small counts, which questions spell out ("twice", "a dozen"), and the factors of common units.
_CONSTANTS = [
    *map(str, range(21)),
    "24", "25", "30", "32", "40", "50", "52", "60", "70", "80", "90", "100", "180", "360", "365", "1000", "1024",
    "3600", "10000", "1000000", "0.5", "0.25", "0.75", "1.5", "1.8", "2.54", "1.609", "0.3048", "2.2046", "0.4536",
    "273.15", "3.14", "3.14159",
]  # fmt: skip
_MOST_NUMBERS = _MOST_NAMES = 200
NAME = re.compile("[A-Z][A-Za-z]*")
# It has no capitals to tell a name by.
_JAPANESE_WITHOUT_NUMERALS = re.compile("(?s)(?=.*[ぁ-ヺ])[^一二三四五六七八九十百千万]+")
# Numbers in words or joined to letters, and conversions, whose factors the model must bring itself.
_HAS_OTHER_NUMBERS = re.compile(
    r"(?i)[a-z]\d|(?<!\S)\.\d|ty[- ](?:one|two|three|four|five|six|seven|eight|nine)|(?<!\d )(?:hundred|thousand)"
    r"|[一二三四五六七八九][十百千万]|[十百千][一二三四五六七八九]|convert|換算|many \w+ (?:are )?(?:there )?in \d"
)
_LATEST_YEAR = 2100
_RARE_NAME_TOKENS = 3


@dataclass(frozen=True)
class Guidance:
    examples: bool = True
    known_numbers: bool = True
    known_names: bool = True
    rare_names: bool = True
    no_repeats: bool = True
    supported_figures: bool = True
    best_results: bool = True
    plans: bool = True
    working: bool = True
    second_tries: bool = True  # known_names, rare_names, no_repeats and supported_figures all work by them

    def allowed(self, messages: Sequence[BaseMessage], tools: Tools) -> Allowed:
        if not self.known_numbers:
            return Allowed(tools)
        evidence = _evidence(messages)
        # A question about named things, with no figure in sight, has nothing to calculate yet.
        question = question_in(messages)
        may_name = _names_in(question) or _JAPANESE_WITHOUT_NUMERALS.fullmatch(question)
        if _can_search(tools) and may_name and not any(map(figures_in, evidence)):
            tools = {name: tool for name, tool in tools.items() if tool.input_kind != ARITHMETIC}
        return Allowed(tools, numbers=None if _HAS_OTHER_NUMBERS.search(question) else _operands(evidence))

    def if_obscure(
        self, messages: Sequence[BaseMessage], allowed: Allowed, count: Callable[[str], int]
    ) -> Allowed | None:
        """A name that the tokenizer has to spell out is one that the model knows little about."""
        question = question_in(messages)
        if not (self.second_tries and self.rare_names and _can_search(allowed.tools) and question.endswith("?")):
            return None
        said = " ".join(message.text for message in messages if is_recalled(message))
        is_obscure = any(count(f" {name}") >= _RARE_NAME_TOKENS for name in _names_in(question) if name not in said)
        return replace(allowed, answer=False) if is_obscure and len(this_run(messages)) == 1 else None

    def correction(self, step: Action | Answer, messages: Sequence[BaseMessage], allowed: Allowed) -> Allowed | None:
        """Narrower choices for a second try, if the first one can't be right."""
        if not self.second_tries:
            return None
        if isinstance(step, Answer):
            narrower = self._if_made_up(step, messages, allowed)
        else:
            narrower = self._if_repeated(step, messages, allowed)
        return narrower or self._if_misspelt(step, messages, allowed)

    def _if_misspelt(self, step: Action | Answer, messages: Sequence[BaseMessage], allowed: Allowed) -> Allowed | None:
        """Small models drop or swap letters when they copy a rare name."""
        if isinstance(step, Answer):
            text, tools = step.text if any(calls_in(this_run(messages))) else "", {}
        else:
            tools = {
                name: tool for name, tool in allowed.tools.items() if (name, tool.input_kind) == (step.tool, QUERY)
            }
            text = " ".join(map(str, step.arguments.values())) if tools else ""
        given = [name for source in _evidence(messages) for name in NAME.findall(source)][:_MOST_NAMES]
        written = set(NAME.findall(text))
        misspelt = {
            name for name in written - set(given) if len(name) > 4 and difflib.get_close_matches(name, given, 1, 0.8)
        }
        if not (self.known_names and misspelt):
            return None
        return replace(
            allowed, tools=tools, answer=not tools, thought=step.thought, names={*given, *written - misspelt}
        )

    def _if_repeated(self, step: Action, messages: Sequence[BaseMessage], allowed: Allowed) -> Allowed | None:
        tool, calls = allowed.tools.get(step.tool), list(calls_in(this_run(messages)))
        if not (self.no_repeats and calls and tool and tool.input_kind):
            return None
        is_repeat = any((call.call["name"], call.call["args"]) == (step.tool, step.arguments) for call in calls)
        is_result = tool.input_kind == ARITHMETIC and re.fullmatch(r"-?[\d.,]+", write_arguments(step.arguments, tool))
        if is_repeat or is_result:
            return replace(allowed, tools={name: other for name, other in allowed.tools.items() if other is not tool})
        return None

    def _if_made_up(self, answer: Answer, messages: Sequence[BaseMessage], allowed: Allowed) -> Allowed | None:
        evidence = _evidence(messages)
        made_up = unsupported(answer.text, evidence) if self.supported_figures else []
        if not made_up:
            return None
        calls = [call for call in calls_in(this_run(messages)) if call.result]
        given = figures_in(question_in(messages))
        calculators = {name: tool for name, tool in allowed.tools.items() if tool.input_kind == ARITHMETIC}
        if calls and all(_is_miscopied(figure.text, calls[-1]) for figure in made_up):
            return replace(allowed, tools={}, thought=answer.thought, answer_numbers=_spellings(evidence))
        if calculators and (calls or len(given) > 1):
            return replace(allowed, answer=False, thought=answer.thought)
        # Common knowledge, such as a spider's eight legs or a year, needs no tool.
        if any(figure.value > _LATEST_YEAR for figure in made_up) and (calculators or not calls):
            usable = given or allowed.tools.keys() - calculators.keys()
            return replace(allowed, answer=False) if usable else None
        return None

    def observe(self, call: Call, tools: Tools) -> str:
        """The first result of a search, and those that match the query about as well."""
        text = call.result.text if call.result else ""
        tool = tools.get(call.call["name"])
        if not (self.best_results and tool and tool.input_kind == QUERY):
            return text
        lines = text.splitlines() or [""]
        scores = bm25(" ".join(map(str, call.call["args"].values())), lines)
        best = [line for n, line in enumerate(lines) if n == 0 or scores[n] >= 0.8 * max(scores)]
        return "\n".join(best[:3])


UNGUIDED = Guidance(**{switch.name: False for switch in fields(Guidance)})


def _can_search(tools: Tools) -> bool:
    return any(tool.input_kind == QUERY for tool in tools.values())


def _names_in(text: str) -> list[str]:
    """Capitalised words that don't start a sentence."""
    return re.findall(r"(?<=[\w,] )[A-Z][a-z]+", text)


def _evidence(messages: Sequence[BaseMessage]) -> list[str]:
    """The latest first. The model's own words in this run prove nothing."""
    return [m.text for m in reversed(messages) if is_recalled(m) or not isinstance(m, AIMessage)]


def _operands(evidence: Iterable[str]) -> set[str]:
    figures = [figure for text in evidence for figure in figures_in(text)][:_MOST_NUMBERS]
    values = {figure.value for figure in figures}
    for figure in figures:
        if figure.percent:
            values |= {figure.value / 100, 1 + figure.value / 100, abs(1 - figure.value / 100)}
    written = {figure.text for figure in figures if re.fullmatch(r"[\d.,]+", figure.text)}
    return {*_CONSTANTS, *written, *filter(None, map(decimal, values))}


def _spellings(evidence: Iterable[str]) -> set[str]:
    figures = [figure for text in evidence for figure in figures_in(text)][:_MOST_NUMBERS]
    plain = set(filter(None, (decimal(figure.value) for figure in figures)))
    return plain | {re.sub(r"^\d+", lambda whole: f"{int(whole[0]):,}", number) for number in plain}


def _is_miscopied(figure: str, call: Call) -> bool:
    def digits(text: str) -> str:
        return re.sub(r"\D", "", unicodedata.normalize("NFKC", text))

    observed = figures_in(call.result.text) if call.result else []
    written = digits(figure)
    return len(written) > 4 and any(
        difflib.SequenceMatcher(None, written, digits(source.text)).ratio() >= 0.8 for source in observed
    )
