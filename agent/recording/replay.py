"""Running the loop again on a recording, and saying where it goes another way."""

import difflib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, ToolCall, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.guidance_steps import GUIDANCE_STEPS
from agent.config.loading import load_settings
from agent.config.settings import Settings
from agent.core.errors import AgentError, LimitReached, UsageError
from agent.events import Result, Step
from agent.messages.transcript import Call, calls_in, steps_in, turns_in
from agent.models.abilities import Abilities
from agent.models.backend import Backend
from agent.models.call import STEP
from agent.models.caller import why_unfit
from agent.recording.export import RecordedCall, Recording, message_of
from agent.store import Store
from agent.store.records import OUT_OF_STEPS, Holder
from agent.store.runs import new_run_id
from agent.text.strings import json_text, one_line
from agent.toolbox.execute import Executor
from agent.toolbox.toolset import stored_tool

_DIFF_LINES = 24
_LOOP_PURPOSES = (STEP, *GUIDANCE_STEPS)  # the other calls are tools' and memory's


class _RecordedModel(BaseChatModel):
    next_reply: Callable[[], BaseMessage]

    @property
    def _llm_type(self) -> str:
        return "recording"

    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self

    def _generate(self, messages: Any, stop: Any = None, run_manager: Any = None, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.next_reply())])


class _RecordedTools(Executor):
    def __init__(self, calls: list[Call], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._calls = calls

    def execute(self, call: ToolCall, invoke: Callable[[ToolCall], Any]) -> ToolMessage:
        same = [c for c in self._calls if (c.call["name"], c.call["args"]) == (call["name"], call["args"])]
        for recorded in sorted(same, key=lambda c: c.call["id"] != call["id"]):
            if recorded.result:
                self._calls.remove(recorded)
                return recorded.result.model_copy(update={"tool_call_id": call["id"]})
        arguments = one_line(json_text(call["args"]), 200)
        raise AgentError(f"The recording holds no result of {call['name']} for {arguments}.")


class Replay:
    """What a run needs in place of a model, tools and a store. After that run, ask for the `differences`."""

    def __init__(self, recording: Recording, prompts_folder: str | None = None) -> None:
        self._recording, self._calls = recording, list(_loop_calls(recording.calls))
        self._messages = [message_of(body) for body in recording.messages]
        self._replies = (message_of(call.reply) for call in self._calls)
        self.store, self.settings = Store(None), self._recorded_settings(prompts_folder)
        setup = recording.setup
        self.asks_for_evidence = setup.asks_for_evidence
        if setup.grammar and setup.native_tools is None and setup.tools and self.settings.guidance == "auto":
            raise UsageError(
                "This run was guided by plans and examples that this release no longer has, so it can't be replayed. "
                "Ask its question again to record it anew."
            )
        self.backend = Backend(_RecordedModel(next_reply=self._next_reply), "recording", self._recorded_abilities())
        self.tools = [stored_tool(definition) for definition in setup.tools]
        self.executor = partial(_RecordedTools, list(calls_in(self._messages)))
        asked = next((m for m in self._messages if isinstance(m, HumanMessage)), HumanMessage(recording.question))
        self.record = self.store.runs.start(new_run_id(), "replay", asked, recording.today, {}, Holder())

    def _recorded_settings(self, prompts_folder: str | None) -> Settings:
        recording = self._recording
        values = {name: value for name, value in recording.settings.items() if name in settings_with(Is.RECORDED)}
        if (recording.error or "").startswith(OUT_OF_STEPS):  # delegates, which aren't replayed, may have taken some
            values["max_steps"] = turns_in(self._messages)
        values |= {"model": "openai:recording", "no_tools": True, "prompts": recording.prompts}
        values |= {"timeout": None, "max_cost": None, "fallback": None, "assistant": None}
        return load_settings({"prompts": prompts_folder}, {"values": values, "dotenv_urls": []})

    def _recorded_abilities(self) -> Abilities:
        setup = self._recording.setup
        # A server can refuse tools in the middle of a run, so there the calls tell.
        sent_tools = any(call.prompt[0].startswith("tools: ") for call in self._calls)
        return Abilities(
            native_tools=bool(setup.native_tools) if setup.grammar else sent_tools,
            grammar=setup.grammar,
            chat=not setup.base_model,
            context_window=setup.context_window,
        )

    def differences(self, result: Result) -> list[str]:
        found = []
        made = self.store.runs.calls(self.record)
        for number, (old, new) in enumerate(zip(self._calls, made, strict=False), 1):
            if old.prompt != new.prompt:
                found.append(f"The prompt of model call {number} differs:\n{_diff(old.prompt, new.prompt)}")
                break  # the later ones repeat it
        old_steps, new_steps = _written(steps_in(self._messages)), _written(result.steps)
        for old_step, new_step in zip_longest(old_steps, new_steps, fillvalue="nothing"):
            if old_step != new_step:
                found.append(f"A step differs. Recorded: {one_line(old_step, 200)}. Now: {one_line(new_step, 200)}.")
                break
        recorded, now = (f"{run.status}: {run.answer}" for run in (self._recording, result))
        if self._recording.status in ("answered", "limit") and recorded != now:
            found.append(f"The answer differs:\n{_diff([recorded], [now])}")
        elif len(made) != len(self._calls):
            found.append(f"The recording has {len(self._calls)} model calls, and the replay made {len(made)}.")
        return found

    def _next_reply(self) -> BaseMessage:
        if reply := next(self._replies, None):
            return reply
        recording = self._recording
        if recording.status == "limit":  # time or cost ran out here
            raise LimitReached("The recorded run reached a limit here.", recording.answer or "")
        raise AgentError(f"The recording ends here. {recording.error or ''}".strip())


def _loop_calls(calls: list[RecordedCall]) -> Iterator[RecordedCall]:
    """The replies that the loop went on from: not retried, and not a tool's or memory's."""
    for call in calls:
        if not why_unfit(message_of(call.reply)) and call.purpose in _LOOP_PURPOSES:
            yield call


def _written(steps: list[Step]) -> list[str]:
    return sorted(f"{step.tool} {json_text(step.input)}" for step in steps)


def _diff(old: list[str], new: list[str]) -> str:
    old, new = ("\n".join(texts).splitlines() for texts in (old, new))
    lines = difflib.unified_diff(old, new, "recorded", "now", lineterm="", n=1)
    return "\n".join(line[:300] for line in list(lines)[:_DIFF_LINES])
