"""Writing a conversation's tool calls as plain findings, for an answer that is written with no tools in sight.

With tools in its prompt, a small model talks about them, or calls them again.
"""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from agent.config.prompts import Prompts
from agent.guide.searches import is_search, is_skimmed, query_of, results_of
from agent.messages.transcript import RECALLED, THOUGHT, Call, calls_in, is_recalled, own_words
from agent.react.steps import Tools
from agent.text.ranking import rank
from agent.text.strings import is_latin

_BEST_RESULTS = 2


def as_findings(messages: Sequence[BaseMessage], tools: Tools, prompts: Prompts, note: str = "") -> list[BaseMessage]:
    """`note` is about the last call. The note on any other is the thought of the step that follows it."""
    written: list[BaseMessage] = []
    for position, message in enumerate(messages):
        marks = {RECALLED: True} if is_recalled(message) else {}
        if isinstance(message, AIMessage) and message.tool_calls:
            end = position + len(message.tool_calls) + 1
            following = _thought(messages[end]) if end < len(messages) else note
            for call in calls_in(messages[position:end]):
                if not marks and _is_working(call, messages[position - 1], tools):
                    written += [*request_to_work(own_words(messages[position - 1]), prompts), AIMessage(message.text)]
                if finding := _finding(call, following, tools, prompts):
                    written.append(HumanMessage(finding, additional_kwargs=marks))
        elif not isinstance(message, ToolMessage):
            written.append(message)
    return written


def request_to_work(question: str, prompts: Prompts) -> list[BaseMessage]:
    return [] if is_latin(question) else [HumanMessage(prompts.render("guide.work", question=question))]


def _is_working(call: Call, before: BaseMessage, tools: Tools) -> bool:
    tool = tools.get(call.call["name"])
    return bool(tool and tool.is_calculator and isinstance(before, HumanMessage) and call.message.text)


def _thought(message: BaseMessage) -> str:
    if not isinstance(message, AIMessage):
        return ""
    return str(message.text if message.tool_calls else message.additional_kwargs.get(THOUGHT, ""))


def _finding(call: Call, note: str, tools: Tools, prompts: Prompts) -> str:
    result = str(call.result.text) if call.result else ""
    failed = bool(call.result and call.result.status == "error")
    if failed and (tool := tools.get(call.call["name"])) and tool.runs_a_query:
        return ""  # another query has taken its place
    if not ((is_search(call, tools) and not failed) or is_skimmed(call, tools)):
        return prompts.render("guide.result", tool=call.call["name"], failed=failed, result=result)
    lines = []
    if best := "\n".join(rank(note or query_of(call, tools), results_of(call))[:_BEST_RESULTS]):
        lines.append(prompts.render("guide.result", tool=call.call["name"], failed=failed, result=best))
    if note:
        lines.append(prompts.render("guide.note", note=note))
    return "\n".join(lines)
