"""How families of models spell a tool call: a row each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from agent.models.calls.arguments import GemmaArguments, JsonArguments, Rules, Schema, Syntax, XmlArguments


@dataclass(frozen=True)
class CallFormat:
    """A call is `opening`, `before_name`, the tool's name, `after_name`, its arguments and `closing`."""

    opening: str
    before_name: str
    after_name: str
    arguments: Syntax
    closing: str
    # An opening with no marker of its own could be part of an answer, so it counts only as the reply's start.
    only_at_start: bool = False

    def head(self, name: str) -> str:
        return f"{self.opening}{self.before_name}{name}{self.after_name}"

    def start_in(self, reply: str) -> int | None:
        start = reply.find(self.opening)
        if start < 0 or (self.only_at_start and reply[:start].strip()):
            return None
        return start

    def grammar(self, tools: Mapping[str, Schema], spell: Callable[[str], str]) -> str:
        """One call of one of the tools. `spell` gives the grammar of a text that may hold special tokens."""
        rules = Rules(spell)
        calls = [
            f"{spell(self.head(name))} {self.arguments.grammar(schema, rules)} {spell(self.closing)}"
            for name, schema in tools.items()
        ]
        return "\n".join([f"start: {' | '.join(calls)}", *rules.lines])

    def read(self, call: str, tools: Mapping[str, Schema]) -> tuple[str, dict[str, Any]]:
        """The name and arguments of a call that fits the grammar."""
        name = max((name for name in tools if call.startswith(self.head(name))), key=len)
        written = call.removeprefix(self.head(name)).removesuffix(self.closing)
        return name, self.arguments.read(written, tools[name])


JSON = JsonArguments()
JSON_IN_TAGS = CallFormat("<tool_call>", '\n{"name": "', '", "arguments": ', JSON, "}\n</tool_call>")
FORMATS = {
    "JSON in tags": JSON_IN_TAGS,
    "XML parameters": CallFormat("<tool_call>", "\n<function=", ">\n", XmlArguments(), "</function>\n</tool_call>"),
    "Llama": CallFormat('{"name":', ' "', '", "parameters": ', JSON, "}", only_at_start=True),
    "Mistral": CallFormat("[TOOL_CALLS]", "", "[ARGS]", JSON, ""),
    "Gemma": CallFormat("<|tool_call>", "call:", "", GemmaArguments(), "<tool_call|>"),
}
