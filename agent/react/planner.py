"""Holding a small model to a plan of its own making.

Asked step by step, it answers as soon as it has seen any result, and it loses its way in a word
problem. But it can rewrite a question as a plan, and it can work a problem out in its own words.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from agent.figures import figures_in
from agent.models.run_model import PLANNING
from agent.prompts import Prompts
from agent.react.grammar import Allowed
from agent.react.guidance import NAME, Guidance
from agent.react.plan import Plan, finding_grammar, plan_grammar
from agent.react.steps import Action, Answer
from agent.react.working import expression_of, without_boxes
from agent.signature import ARITHMETIC, QUERY, Signature
from agent.text import one_line
from agent.transcript import FIXED, PLAN, Call, calls_in, question_in, this_run

_LONGEST_QUESTION = 600  # a longer one has a text attached, and isn't a request for a few facts
_PLAN_TOKENS, _WORKING_TOKENS = 160, 320
# With larger numbers, a model's working drifts into long multiplication.
_LARGEST_WORKED_NUMBER = 5000


@dataclass(frozen=True)
class Planned:
    step: Action | Answer
    state: dict[str, Any] | None = None  # stored with the step, so that a resumed run keeps to its plan


@dataclass(frozen=True)
class Planner:
    allowed: Allowed
    guidance: Guidance
    prompts: Prompts
    ask: Callable[..., AIMessage]
    observe: Callable[[Call], str]

    def begin(self, chosen: Action | Answer, context: SystemMessage, messages: Sequence[BaseMessage]) -> Planned | None:
        """A better first step than the one that the model chose unaided."""
        question = question_in(messages)
        tool = self.allowed.tools.get(chosen.tool) if isinstance(chosen, Action) else None
        if len(this_run(messages)) > 1 or len(question) > _LONGEST_QUESTION or not (tool and tool.input_kind):
            return None
        assert isinstance(chosen, Action)
        if self._needs_working(question, tool):
            return self._work_out(question, context)
        return self._plan(question, chosen, tool) if self.guidance.plans and tool.input_kind == QUERY else None

    def go_on(self, prompt: list[BaseMessage], messages: Sequence[BaseMessage]) -> Planned | Allowed:
        """The plan's next step, or else what the model may choose from."""
        last = next(reversed(list(calls_in(this_run(messages)))), None)
        state = last and last.message.additional_kwargs.get(PLAN)
        if not (last and state and last.result) or last.result.status == "error":
            return self.allowed
        plan, findings = Plan.read(state["text"]), list(state["findings"])
        if len(findings) == len(plan.queries):
            return replace(self.allowed, tools={}, thought=self.prompts.render("plan.done"))
        opening = self.prompts.render("plan.finding", query=plan.query(len(findings), findings))
        if not (finding := self._finding(prompt, opening, last, plan.is_operand(len(findings)))):
            return self.allowed
        thought, state = f"{opening} {finding}.", {**state, "findings": [*findings, finding]}
        # A number names nothing to look up next: the first search has already found the fact.
        is_dead_end = plan.is_inner(len(findings)) and finding[0].isdigit() and len(plan.queries) == 2
        if len(state["findings"]) < len(plan.queries) and not is_dead_end:
            return self._search(self.allowed.tools[last.call["name"]], state, thought)
        calculator = self._calculator()
        if calculator and not is_dead_end and (expression := plan.expression(state["findings"])):
            return _call(calculator, expression, f"{thought} {self.prompts.render('plan.calculate')}", state)
        # A number in the question may still have to be applied to the finding.
        may_calculate = figures_in(question_in(messages)) or (plan.is_operand(0) and not is_dead_end)
        tools = {calculator.name: calculator} if calculator and may_calculate else {}
        return replace(self.allowed, tools=tools, thought=thought)

    def _plan(self, question: str, chosen: Action, tool: Signature) -> Planned | None:
        # The plan is made from the question alone, so it can't know who "he" is.
        own_names = NAME.findall(" ".join(map(str, chosen.arguments.values())))
        if any(name.lower() not in question.lower() for name in own_names if not name.isupper()):
            return None
        reply = self._as_in_examples("lookups", question, plan_grammar({*NAME.findall(question), *own_names}))
        return self._search(tool, {"text": reply, "findings": []}) if Plan.read(reply).queries else None

    def _search(self, tool: Signature, state: dict[str, Any], thought: str = "") -> Planned:
        query = Plan.read(state["text"]).query(len(state["findings"]), state["findings"])
        return _call(tool, query, f"{thought} {self.prompts.render('plan.need', query=query)}".strip(), state)

    def _finding(self, prompt: list[BaseMessage], opening: str, call: Call, is_number: bool) -> str | None:
        opening, unknown = f"Thought: {opening}", self.prompts.render("plan.unknown")
        reply = self.ask(prompt, grammar=finding_grammar(opening, self.observe(call), unknown, is_number))
        finding = reply.text.removeprefix(opening).removesuffix(".").strip()
        return None if finding == unknown else finding

    def _needs_working(self, question: str, chosen: Signature) -> bool:
        figures = [figure.value for figure in figures_in(question)]
        if not (self.guidance.working and self._calculator() and len(figures) > 1):
            return False
        is_plain_sum = max(figures) > _LARGEST_WORKED_NUMBER or len(question.split()) < 12
        if chosen.input_kind == ARITHMETIC:
            return not is_plain_sum
        return self._as_in_examples("problems", question, 'start: "yes" | "no"') == "yes"

    def _work_out(self, question: str, context: SystemMessage) -> Planned | None:
        system = SystemMessage(self.prompts.render("system", system=None, has_tools=False))
        reply = self.ask([system, context, HumanMessage(question)], purpose=PLANNING, longest=_WORKING_TOKENS)
        calculator = self._calculator()
        if not (calculator and figures_in(reply.text) and reply.response_metadata["finish_reason"] == "stop"):
            return None
        if expression := expression_of(reply.text, question):
            return _call(calculator, expression, one_line(reply.text, 120), {"text": "", "findings": []})
        # Reasoning that isn't a chain of sums, such as algebra, leaves the calculator nothing to redo.
        if max(figure.value for figure in figures_in(reply.text)) <= _LARGEST_WORKED_NUMBER:
            return Planned(Answer("", without_boxes(reply.text)))
        return None

    def _as_in_examples(self, name: str, question: str, grammar: str) -> str:
        table = self.prompts.table("plan", name)
        fixed: Any = {"additional_kwargs": {FIXED: True}}
        shown = [m for q, a in table["examples"] for m in (HumanMessage(q, **fixed), AIMessage(a, **fixed))]
        prompt = [SystemMessage(table["system"], **fixed), *shown, HumanMessage(question)]
        reply = self.ask(prompt, purpose=PLANNING, grammar=grammar, longest=_PLAN_TOKENS)
        return str(reply.text) if reply.response_metadata["finish_reason"] == "stop" else ""

    def _calculator(self) -> Signature | None:
        return next((tool for tool in self.allowed.tools.values() if tool.input_kind == ARITHMETIC), None)


def _call(tool: Signature, text: str, thought: str, state: dict[str, Any]) -> Planned:
    return Planned(Action(thought, tool.name, {str(tool.main_parameter): text}), state)
