"""How families of models write a tool call: a row each."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agent.models.calls.arguments import GemmaArguments, JsonArguments, Rules, Schema, XmlArguments

Schemas = Mapping[str, Schema]  # by tool


@dataclass(frozen=True)
class CallFormat:
    """A call is `opening`, `before_name`, the tool's name, `after_name`, its arguments and `closing`."""

    opening: str
    before_name: str
    after_name: str
    arguments: JsonArguments | XmlArguments | GemmaArguments
    closing: str
    # An opening that is plain JSON could be an answer. It counts only at the start, and with a real tool's name.
    only_at_start: bool = False

    def head(self, name: str) -> str:
        return f"{self.opening}{self.before_name}{name}{self.after_name}"

    def start_in(self, reply: str, tools: Iterable[str]) -> int | None:
        """Where a call begins in a reply."""
        if self.only_at_start and not reply.lstrip().startswith(tuple(map(self.head, tools))):
            return None
        return reply.index(self.opening) if self.opening in reply else None

    def text_before(self, reply: str, tools: Iterable[str]) -> str:
        """The part of an unfinished reply that is certainly not a call."""
        if self.only_at_start:
            text = reply.lstrip()
            may_be_call = any(head.startswith(text) or text.startswith(head) for head in map(self.head, tools))
            return "" if may_be_call else reply
        text = reply.partition(self.opening)[0]
        begun = (self.opening[:length] for length in range(len(self.opening), 0, -1))
        return text.removesuffix(next((part for part in begun if text.endswith(part)), ""))

    def grammar(self, tools: Schemas, terminals: Callable[[str], str]) -> str:
        """One call of one of the tools. `terminals` gives the grammar of a text that may hold special tokens."""
        rules = Rules(terminals)
        calls = [
            f"{terminals(self.head(name))} {self.arguments.grammar(schema, rules)} {terminals(self.closing)}"
            for name, schema in tools.items()
        ]
        return "\n".join([f"start: {' | '.join(calls)}", *rules.lines])

    def read(self, call: str, tools: Schemas) -> tuple[str, dict[str, Any]]:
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
