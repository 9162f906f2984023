"""One turn of a small model, on its way down the steps.

The model makes every decision. A step only puts one to it apart from the others, under a grammar.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall

from agent.guide.searches import has_failed, is_search, is_skimmed
from agent.messages.signature import Signature
from agent.messages.transcript import MADE, Call, calls_in, new_call_id, question_in, this_run
from agent.react.steps import Tools
from agent.toolbox.state import RunState

Step = Callable[["Turn"], AIMessage]
READ = "read"  # on a call that fetches a whole table: the value that the model read in it


@dataclass(frozen=True)
class Loop:
    """What the guide needs of the loop that it is in."""

    # With the name of a tool to suggest, and whether it must be called.
    ask_with_tools: Callable[[Sequence[BaseMessage], str | None, bool], AIMessage]
    ask_without_tools: Callable[[Sequence[BaseMessage], str | None], AIMessage]  # with a grammar
    system_messages: Sequence[BaseMessage]  # of a prompt without tools
    context: SystemMessage


@dataclass(frozen=True)
class Note:
    found: str
    missing: str = ""
    expression: str = ""


@dataclass(frozen=True)
class Turn:
    run: RunState
    loop: Loop
    messages: Sequence[BaseMessage]
    tools: Tools
    steps: Sequence[Step]  # those that are still to come
    # What the steps so far have decided.
    chosen: Signature | None = None
    query: str = ""  # for the chosen tool, if it is a search
    note: Note | None = None

    def pass_on(self, **decided: Any) -> AIMessage:
        """The reply of the steps to come. After the last of them, the model goes on by itself."""
        turn = replace(self, steps=self.steps[1:], **decided)
        if self.steps:
            return self.steps[0](turn)
        if not turn.chosen:
            return self.loop.ask_with_tools(turn.messages, None, False)
        # Left free, a small model explains how it would use a tool that it must compose for.
        # With a result in hand, it just answers.
        return self.loop.ask_with_tools(turn.messages, turn.chosen.name, bool(turn.chosen.kind or turn.calls))

    @property
    def question(self) -> str:
        return question_in(self.messages)

    @property
    def is_first(self) -> bool:
        return len(this_run(self.messages)) == 1

    @property
    def must_answer(self) -> bool:
        """A limit or a schema asks for the answer."""
        return not self.is_first and isinstance(self.messages[-1], HumanMessage)

    @cached_property
    def calls(self) -> list[Call]:
        return list(calls_in(this_run(self.messages)))

    @property
    def last_tool(self) -> Signature | None:
        """The one whose result this turn follows."""
        return self.tools.get(self.calls[-1].call["name"]) if self.calls and not self.must_answer else None

    @property
    def searches(self) -> list[Call]:
        return [call for call in self.calls if is_search(call, self.tools)]

    @property
    def follows_a_search(self) -> bool:
        """Or the opening of one of its pages."""
        if not (self.last_tool and self.searches):
            return False
        return self.last_tool.is_search or is_skimmed(self.calls[-1], self.tools)

    @property
    def has_search_results(self) -> bool:
        return self.follows_a_search and not has_failed(self.searches[-1])

    @property
    def has_made_a_file(self) -> bool:
        result = self.calls[-1].result if self.calls else None
        return bool(result and result.additional_kwargs.get(MADE))

    @property
    def found(self) -> str:
        return self.note.found if self.note else ""

    @property
    def calculator(self) -> Signature | None:
        return next((tool for tool in self.tools.values() if tool.is_calculator), None)

    @property
    def ending(self) -> str | None:
        """The entry of guide.toml that asks for the answer. None if the last tool leaves the model to go on."""
        if not (tool := self.last_tool):
            return None
        if self.follows_a_search:
            if not self.has_search_results:
                return "tool_failed"
            return "answer_from_notes" if self.note else "answer_from_findings"
        if tool.is_calculator:
            return "tool_failed" if has_failed(self.calls[-1]) else "answer_with_result"
        if tool.runs_a_query and self.has_made_a_file:
            return "answer_with_file"
        if tool.kind == "sql" and not has_failed(self.calls[-1]):
            return "answer_from_rows"
        if (tool.computes or tool.kind == "fetch") and not has_failed(self.calls[-1]):
            return "answer_from_findings"
        return None


def call_of(tool: Signature, text: str, thought: str = "", /, **others: str) -> AIMessage:
    """A reply that gives the tool this text as its main argument."""
    arguments = {str(tool.main_parameter): text, **others}
    return AIMessage(thought, tool_calls=[ToolCall(name=tool.name, args=arguments, id=new_call_id())])
