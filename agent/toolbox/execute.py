"""Running one tool call: arguments, approval, timeout and output cap. Every outcome is an observation."""

import base64
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.types import Command
from pydantic import BaseModel, ValidationError

from agent.config.schemas import violation, with_json_strings_read
from agent.config.secrets import redact
from agent.core.errors import Cancelled, LimitReached, Paused, ToolError
from agent.core.monitor import POLL_SECONDS
from agent.documents.convert import image_type
from agent.events import Notice
from agent.messages.attachments import Attachment
from agent.messages.rows import Rows
from agent.messages.transcript import (
    ATTACHED,
    LASTING,
    MADE,
    REFUSED,
    ROWS,
    SECONDS,
    STEPS_LEFT,
    TRACEBACK,
    UNVERIFIED,
    last_calling,
    signature_of,
)
from agent.text.strings import json_text, one_line, shorten, strip_controls
from agent.toolbox import results
from agent.toolbox.approval import Approvals
from agent.toolbox.context import OUTPUT_CHARACTERS, Context, current
from agent.toolbox.declaration import declared
from agent.toolbox.state import RunState

_TIDYING_SECONDS = 0.1  # for a tool that watches `abandoned`, to stop what it started
_LARGEST_PICTURE_BYTES = 3_750_000  # some services refuse over 5 MB of base64


class Executor:
    def __init__(self, run: RunState, approvals: Approvals) -> None:
        self._run, self._approvals, self._tools, self._prompts = run, approvals, run.tools, run.prompts

    def execute(self, call: ToolCall, invoke: Callable[[ToolCall], Any]) -> ToolMessage:
        """`invoke` makes the call, once it has been found fit to make."""
        if call["name"] in self._tools.off:
            self._run.warn_once(self._tools.why_off(call["name"]))
        if not (tool := self._tools.by_name.get(call["name"])):
            return self.refuse(call, "unknown", tools=list(self._tools.by_name))
        signature = self._tools.signatures[tool.name]
        call = {**call, "args": with_json_strings_read(call["args"], signature.schema)}
        try:
            arguments = _validated(tool, call["args"])
        except ValueError as problem:
            return self.refuse(call, "bad_arguments", problem=problem, signature=signature)
        effect = self._run.outermost.settings.user, signature_of({**call, "args": arguments})
        if self._run.abandoned.is_running(effect) or effect in self._run.outermost.cut_off:
            return self.refuse(call, "still_running")
        if (reason := self._approvals.refusal(call)) is not None:
            return self.refuse(call, "not_approved", reason=reason)
        started, message = time.monotonic(), self._made(call, effect, tool, invoke)
        message.response_metadata[SECONDS] = round(time.monotonic() - started, 3)
        message.response_metadata[STEPS_LEFT] = self._run.steps_left
        return message

    def _made(self, call: ToolCall, effect: Hashable, tool: BaseTool, invoke: Callable[[ToolCall], Any]) -> ToolMessage:
        context = Context(self._run)
        seconds = declared(tool).timeout or self._run.settings.tool_timeout
        outcome = self._on_a_thread(partial(invoke, call), effect, context, seconds)
        if outcome is None:
            text = self._prompts.render("tool.timeout", tool=tool.name, seconds=f"{seconds:g}")
            if tool.name not in self._tools.idempotent:
                self._run.outermost.cut_off.add(effect)  # even if its thread ends, a server may go on working
                text += f" {self._prompts.render('tool.may_go_on')}"
            return self._message(call, text, True, context)
        if error := outcome.exception():
            message = self._message(call, self._explain(call, error), True, context)
            if not isinstance(error, ToolError | ToolException):
                message.response_metadata[TRACEBACK] = _hidden(_traceback_of(error), context)
            return message
        output = outcome.result()
        if isinstance(output, Command):
            self._run.warn_once(f"{tool.name} returned a Command. Only its message is used, and not its state.")
            messages = output.update.get("messages") if isinstance(output.update, dict) else None
            output = messages[-1] if messages else ""
        text = _text_of(output.content) if isinstance(output, ToolMessage) else str(output)
        failed = isinstance(output, ToolMessage) and output.status == "error"
        if not (text.strip() or context.made):
            text = self._prompts.render("tool.no_output")
        return self._message(call, text, failed, context)

    def refuse(self, call: ToolCall, why: str, **values: Any) -> ToolMessage:
        text = self._prompts.render(f"tool.{why}", tool=call["name"], **values)
        message = self._message(call, text, True, Context(self._run))
        message.additional_kwargs[REFUSED] = True
        return message

    def _on_a_thread(
        self, invoke: Callable[[], Any], effect: Hashable, context: Context, seconds: float
    ) -> "Future[Any] | None":
        """None if its time ran out."""
        outcome: Future[Any] = Future()

        def work() -> None:
            current.set(context)
            try:
                outcome.set_result(invoke())
            except BaseException as error:
                outcome.set_exception(error)

        self._run.check()
        # A thread can't be stopped. A daemon can at least be left behind.
        threading.Thread(target=copy_context().run, args=[work], daemon=True, name="agent tool").start()
        deadline = time.monotonic() + seconds
        try:
            while not wait([outcome], POLL_SECONDS).done:
                self._run.check()
                if time.monotonic() > deadline + context.seconds_waived:
                    return None
            return outcome
        finally:
            context.abandoned = not outcome.done()
            if context.abandoned:
                self._run.abandoned.add(effect, outcome)
            wait([outcome], _TIDYING_SECONDS)

    def _explain(self, call: ToolCall, error: BaseException) -> str:
        if isinstance(error, Cancelled | LimitReached | Paused):
            raise error
        if isinstance(error, ToolError | ToolException):
            return str(error) or self._prompts.render("tool.raised", tool=call["name"], kind="ToolError", message="")
        if self._run.settings.debug:
            self._run.emit(Notice(redact("".join(traceback.format_exception(error)))))
        return self._prompts.render("tool.raised", tool=call["name"], kind=type(error).__name__, message=str(error))

    def _is_the_answer(self) -> bool:
        """No model reads the results of a reply that calls only `return_direct` tools."""
        if not (messages := self._run.transcript):
            return False
        tools = (self._tools.by_name.get(call["name"]) for call in last_calling(messages).tool_calls)
        return all(tool and tool.return_direct for tool in tools)

    def _message(self, call: ToolCall, text: str, failed: bool, context: Context) -> ToolMessage:
        text = _hidden(text, context)
        if len(text) > OUTPUT_CHARACTERS and (failed or not self._is_the_answer()):
            text = shorten(text, OUTPUT_CHARACTERS, lambda count: self._prompts.render("tool.cut", count=count))
        saved = [self._prompts.render("made.file", name=file.name) for file in context.made]
        text = "\n".join(filter(None, [text, *saved]))
        cited = [
            {
                "title": one_line(_hidden(source.title, context), 2000),
                "url": one_line(_hidden(source.url, context), 2000),
                "number": self._run.source_numbers.get(source.url),
            }
            for source in context.sources
        ]
        status = "error" if failed else "success"
        message = ToolMessage(text, tool_call_id=call["id"], name=call["name"], status=status, artifact=cited or None)
        if cited:
            message.additional_kwargs[LASTING] = True
        if context.made:
            message.additional_kwargs[MADE] = list(map(str, context.made))
        if context.shown and self._run.abilities.images is not False and (pictures := _pictures(context.shown)):
            message.additional_kwargs[ATTACHED] = pictures
        if context.rows and not failed:
            message.additional_kwargs[ROWS] = _as_stored(context.rows, context)
        if context.unverified:
            message.additional_kwargs[UNVERIFIED] = context.unverified
        return message


def _pictures(files: list[Path]) -> list[Attachment]:
    pictures = []
    for file in files:
        if (
            file.is_file()
            and file.stat().st_size <= _LARGEST_PICTURE_BYTES
            and (kind := image_type(data := file.read_bytes()))
        ):
            pictures.append(Attachment(name=file.name, image=f"data:{kind};base64,{base64.b64encode(data).decode()}"))
    return pictures


def _as_stored(rows: Rows, context: Context) -> dict[str, Any]:
    header, notes, *first = ([_hidden(text, context) for text in row] for row in (rows.header, rows.notes, *rows.first))
    return vars(rows) | {"header": header, "first": first, "notes": notes}


def _hidden(text: str, context: Context) -> str:
    text = redact(strip_controls(text))
    for secret in context.secrets_used:  # even a short one
        text = text.replace(secret, "[hidden]")
    return text


def _traceback_of(error: BaseException) -> str:
    """From the tool's own function on."""
    start = frame = error.__traceback__
    while frame:
        start = frame.tb_next or start if frame.tb_frame.f_globals is vars(results) else start
        frame = frame.tb_next
    return "".join(traceback.format_exception(type(error), error, start))[-OUTPUT_CHARACTERS:]


def _text_of(content: str | list[Any]) -> str:
    """LangChain takes a list of strings, or of dicts with a "type", for content blocks. It may be plain data."""

    def line(part: Any) -> str:
        if isinstance(part, str):
            return part
        if part.get("type") == "text" and part.keys() - {"id", "annotations"} == {"type", "text"}:
            return str(part["text"])
        return json_text({key: value for key, value in part.items() if key != "base64"})

    return content if isinstance(content, str) else "\n".join(map(line, content))


def _validated(tool: BaseTool, arguments: dict[str, Any]) -> dict[str, Any]:
    """As the tool will get them, so that 7, 7.0 and "7" are one call. `ValueError` says what is wrong."""
    schema = tool.tool_call_schema
    if isinstance(schema, dict):
        if problem := violation(arguments, schema):
            raise ValueError(problem)
        return arguments
    if tool.args_schema is None or not issubclass(schema, BaseModel):
        return arguments  # LangChain's single-input tools take any one argument
    # Pydantic ignores a misnamed argument, and the tool would run on its default.
    known = {name for field, info in schema.model_fields.items() for name in (field, info.alias)}
    if (unknown := arguments.keys() - known) and "kwargs" not in known:
        raise ValueError(violation(dict.fromkeys(unknown), {"additionalProperties": False}))
    try:
        return {name: repr(value) for name, value in schema.model_validate(arguments)}
    except ValidationError as error:
        parts = (f"{'.'.join(map(str, part['loc']))}: {part['msg']}" for part in error.errors()[:5])
        raise ValueError("; ".join(parts)) from None
