"""Leading a small model through a run, one easy decision at a time.

The model makes every decision. This only puts each to it apart from the others, under a grammar.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall

from agent.core.errors import AgentError
from agent.evidence.figures import unsupported
from agent.guide.aside import Aside, clipped
from agent.guide.findings import as_findings, kind_of
from agent.guide.guesses import guessed_arguments
from agent.guide.notes import NOTHING, query_of, take_note
from agent.guide.pages import FIND, has_an_address, is_skimmed, next_page
from agent.guide.route import route
from agent.guide.working import hard_figures, work_out, write_sum
from agent.loop.context import RunContext
from agent.loop.middleware import Handler, Middleware, Request, Response, offered, run_of
from agent.loop.next_step import NextStep
from agent.loop.system_prompt import context_message, system_messages
from agent.messages.signature import ARITHMETIC, COMPUTES, OPENS, QUERY, READS, Signature
from agent.messages.transcript import RECALLED, THOUGHT, Call, calls_in, is_recalled, new_call_id, question_in, this_run
from agent.react.steps import Tools

_MOST_SEARCHES, _MOST_SUMS = 4, 2
_REPEATED_CHARACTERS = 300


class Guide(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        if not run.is_guided:
            return handler(request)
        if any(map(is_recalled, request.messages)):  # a small model is trained to say that it can't know one's name
            reminder = SystemMessage(run.prompts.render("guide.remember"), additional_kwargs={RECALLED: True})
            request = request.override(messages=[reminder, *request.messages])
        if not request.tools:
            return handler(request)

        tools = offered(request)
        is_all_shown = run.attachments and "read_file" not in tools
        aside = Aside(run.caller.send, run.prompts, run.settings.system, [*tools, *["attached"] * bool(is_all_shown)])
        return Response(result=[_Step(request, aside, tools, run).take()])


@dataclass(frozen=True)
class _Step:
    request: Request
    aside: Aside
    tools: Tools
    run: RunContext

    def take(self) -> AIMessage:
        own = this_run(self.request.messages)
        calls = list(calls_in(own))
        if len(own) == 1:
            return self._first()
        if isinstance(own[-1], HumanMessage):  # a limit or a schema asks for the answer
            return self._answer()
        kind = kind_of(calls[-1], self.tools)
        if kind == QUERY or (is_skimmed(calls[-1]) and any(kind_of(call, self.tools) == QUERY for call in calls)):
            return self._after_search(calls)
        if kind == ARITHMETIC:
            return self._after_sum(calls)
        tool = self.tools.get(calls[-1].call["name"])
        if tool and tool.role in (COMPUTES, OPENS) and not _failed(calls[-1]):
            return self._finish("answer_from_findings", besides=tool)
        return self._own_choice()

    @property
    def _question(self) -> str:
        return question_in(self.request.messages)

    def _first(self) -> AIMessage:
        can_open = has_an_address(self.request.messages)
        tools = {name: tool for name, tool in self.tools.items() if can_open or tool.role != OPENS}
        chosen = route(self.aside, {**tools, **self._searches_that_are_off()}, self.request.messages)
        if chosen.tool is None:
            return self._answer()
        if chosen.tool.name in self.run.tools.off:
            self.run.warn_once(f"The model wanted to look this up, but {self.run.tools.why_off(chosen.tool.name)}")
            return self._answer()
        if chosen.tool.input_kind == QUERY:
            return _call(chosen.tool, chosen.query)
        if chosen.tool.input_kind == ARITHMETIC:
            working, expression = work_out(self.aside.send, self.aside.prompts, self._conversation(), self._question)
            return _call(chosen.tool, expression, working)
        return self._own_choice(chosen.tool)

    def _searches_that_are_off(self) -> Tools:
        """Among the choices, to learn when one is missed. Not where it could draw the model away from a real source."""
        if self.run.attachments or any(tool.input_kind != ARITHMETIC for tool in self.tools.values()):
            return {}
        return {tool.name: tool for tool in map(Signature.of, self.run.tools.off.values()) if tool.input_kind == QUERY}

    def _after_search(self, calls: list[Call]) -> AIMessage:
        searches = [call for call in calls if kind_of(call, self.tools) == QUERY]
        if _failed(searches[-1]):
            return self._finish("tool_failed")
        if len(calls) == 1 and (opening := self._open_a_result(searches[-1], calls)):
            return opening
        calculator = next(iter(self._of_kind(ARITHMETIC)), None)
        may_search = len(searches) < _MOST_SEARCHES
        note = take_note(
            self.aside, context_message(self.run).text, self._question, calls, may_search, bool(calculator)
        )
        if calculator and note.expression:
            return _call(calculator, note.expression, note.found)
        is_stuck = any(call.message.text == note.found for call in calls)
        if note.missing and not is_stuck:
            asked = {call.call["name"] for call in searches if query_of(call) == note.missing}
            for tool in (self.tools[searches[-1].call["name"]], *self._of_kind(QUERY)):
                if tool.name not in asked:
                    return _call(tool, note.missing, note.found)
        if (note.missing or note.found == NOTHING) and (
            opening := self._open_a_result(searches[-1], calls, note.found)
        ):
            return opening
        if {note.found, *(call.message.text for call in calls)} <= {NOTHING, ""}:
            return self._nothing_found()
        reply = self._finish("answer_from_findings", note.found)
        evidence = [self._question, *(call.result.text for call in calls if call.result)]
        if calculator and not reply.tool_calls and hard_figures(unsupported(reply.text, evidence)):
            return self._sum(calculator, note.found)  # it did a long sum in its head
        return reply

    def _open_a_result(self, search: Call, calls: list[Call], note: str = "") -> AIMessage | None:
        opener = next((tool for tool in self.tools.values() if tool.role == OPENS), None)
        if not (opener and (url := next_page(search, calls))) or len(calls) + 1 >= self.run.settings.max_steps:
            return None
        arguments = {"url": url, FIND: query_of(search)}
        return AIMessage(note, tool_calls=[ToolCall(name=opener.name, args=arguments, id=new_call_id())])

    def _after_sum(self, calls: list[Call]) -> AIMessage:
        kinds = [kind_of(call, self.tools) for call in calls]
        if not _failed(calls[-1]):
            return self._finish("answer_with_result")
        if kinds.count(ARITHMETIC) >= _MOST_SUMS:
            return self._finish("tool_failed")
        return self._sum(self.tools[calls[-1].call["name"]])

    def _sum(self, calculator: Signature, note: str = "") -> AIMessage:
        request = HumanMessage(self.aside.prompts.render("guide.whole_sum"))
        return _call(calculator, write_sum(self.aside.send, [*self._conversation(note), request]), note)

    def _finish(self, instruction: str, note: str = "", besides: Signature | None = None) -> AIMessage:
        """What was found may be meant for another tool, as in "look it up and mail it to me"."""
        others = {
            tool.name: tool for tool in self._of_kind(None) if tool.role not in (READS, OPENS) and tool != besides
        }
        if others and (tool := route(self.aside, others, self.request.messages).tool):
            return self._own_choice(tool)
        return self._answer(instruction, note)

    def _own_choice(self, suggested: Signature | None = None) -> AIMessage:
        reply = NextStep(self.request).ask(suggested.name if suggested else None)
        for call in reply.tool_calls:
            tool = self.tools.get(call["name"])
            if not tool or tool.input_kind or tool.role:
                continue
            if names := guessed_arguments(self.aside, tool, call, self.request.messages):
                if self.run.settings.answer_schema is not None:  # it has no room for a question
                    raise AgentError(f"{tool.name} needs {', '.join(names)}, which the question doesn't give.")
                missing = [f"{name} ({tool.notes.get(name) or tool.type_of(name)})" for name in names]
                return self._tell(self.request.messages, "ask_for_arguments", tool=tool.name, missing=missing)
        return reply

    def _answer(self, instruction: str | None = None, note: str = "") -> AIMessage:
        messages = as_findings(self.request.messages, self.tools, self.aside.prompts, note)
        if instruction:
            # A small model goes by what it read last, so the question and --system are said again.
            render, question = self.aside.prompts.render, clipped(self._question, _REPEATED_CHARACTERS)
            asked = render(f"guide.{instruction}")
            closing = render("guide.closing", question=question, instruction=asked, system=self.aside.system)
            messages.append(HumanMessage(closing))
        reply = self._write(messages, same_script=instruction == "tool_failed")
        return reply.model_copy(update={"additional_kwargs": {THOUGHT: note}}) if note else reply

    def _nothing_found(self) -> AIMessage:
        """The results are left out: the model would repeat them, or make an answer of them."""
        asked = [*filter(is_recalled, self.request.messages), HumanMessage(self._question)]
        return self._tell(asked, "nothing_found")

    def _tell(self, messages: Sequence[BaseMessage], what: str, **values: Any) -> AIMessage:
        told = HumanMessage(self.aside.prompts.render(f"guide.{what}", **values))
        return self._write([*as_findings(messages, self.tools, self.aside.prompts), told], same_script=True)

    def _write(self, messages: list[BaseMessage], same_script: bool) -> AIMessage:
        """With only our English to go on, a model drifts into it. Its first letter settles the language."""
        letters = [letter for letter in self._question if letter.isalpha()]
        is_latin = sum(letter.isascii() for letter in letters) * 2 >= len(letters)
        request = self.request.override(messages=cast(Any, messages), tools=[])
        if same_script and not (is_latin or self.aside.system):
            return NextStep(request).ask(grammar=r"start: /[^\x00-\x7f](?s:.*)/")
        return NextStep(request).ask()

    def _conversation(self, note: str = "") -> list[BaseMessage]:
        findings = as_findings(self.request.messages, self.tools, self.aside.prompts, note)
        return [*system_messages(self.run, has_tools=False), *findings]

    def _of_kind(self, kind: str | None) -> list[Signature]:
        return [tool for tool in self.tools.values() if tool.input_kind == kind]


def _failed(call: Call) -> bool:
    return call.result is None or call.result.status == "error"


def _call(tool: Signature, text: str, thought: str = "") -> AIMessage:
    call = ToolCall(name=tool.name, args={str(tool.main_parameter): text}, id=new_call_id())
    return AIMessage(thought, tool_calls=[call])
