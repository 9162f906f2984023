"""What is done between the tries of one model call: wait, ask differently, or give up."""

import random

from langchain_core.messages import AIMessage

from agent.config.secrets import redact
from agent.core import errors
from agent.core.monitor import Monitor
from agent.events import Notice
from agent.models.backend import SCHEMA, STREAM, Backend
from agent.models.boundary.faults import Fault
from agent.models.boundary.replies import ENDINGS
from agent.text.strings import one_line

RETRIES = 4
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120
_MOST_LESSONS = 8  # a server may refuse each of two names in favour of the other
_STREAMING = {STREAM, "stream_options"}
_ERRORS = {
    "overflow": errors.ContextOverflow,
    "tools": errors.ToolsRefused,
    "credit": errors.CreditSpent,
    "access": errors.AccessDenied,
    "refused": errors.RequestRefused,
}


class Recovery:
    def __init__(self, backend: Backend, monitor: Monitor) -> None:
        self._backend, self._monitor = backend, monitor
        self._left_out: set[str] = set()  # parameters that the server has refused for this call alone
        self._odd_endings: set[str] = set()
        self._retries = self._lessons = 0

    def allows(self, parameter: str) -> bool:
        return parameter not in self._backend.refused and parameter not in self._left_out

    def after(self, fault: Fault, error: Exception | None = None) -> None:
        """Returns when it is time for the next try."""
        message = redact(fault.message)
        if fault.kind == "learnt":
            self._lessons += 1
            if self._lessons > _MOST_LESSONS:
                refusal = f"The server refuses what it asked for: {message}. Use another model."
                raise errors.RequestRefused(refusal) from error
        elif fault.kind == "parameter":
            self._leave_out(str(fault.option), message)
        elif fault.kind == "transient":
            if fault.option == STREAM:  # the next try shows whether the server only ignores that
                self._left_out |= _STREAMING
            self._wait(fault.wait, message, error)
        else:
            raise _ERRORS.get(fault.kind, errors.AgentError)(message) from error

    def judge_ending(self, reply: AIMessage) -> None:
        """A finish reason that we don't know may mean that the reply broke off. Twice running, it is a habit."""
        if (reason := reply.response_metadata["finish_reason"]) in ENDINGS:
            return
        if reason in self._odd_endings:
            self._backend.usual_endings.add(reason)
            ending = one_line(reason, 60)
            self._monitor.warn_once(f"The server ends its replies with {ending!r}. They may not be whole.")
        self._odd_endings.add(reason)
        reply.response_metadata["finish_reason"] = "stop" if reason in self._backend.usual_endings else "error"

    def _leave_out(self, parameter: str, message: str) -> None:
        # A cap that is too large for one prompt may suit the next.
        refused = self._left_out if parameter in ("max_tokens", SCHEMA) else self._backend.refused
        refused.update(_STREAMING if parameter == STREAM else {parameter})
        if parameter != SCHEMA:  # the prompt asks for it too
            self._monitor.warn_once(f"The server refused a parameter ({message}). Going on without it.")

    def _wait(self, seconds: float | None, message: str, error: Exception | None) -> None:
        if seconds is None:
            seconds = FIRST_WAIT_SECONDS * 2**self._retries * random.uniform(1, 1.25)
        self._retries += 1
        if self._retries > RETRIES:
            raise errors.RetriesSpent(f"{message}. Gave up after {self._retries} tries") from error
        if seconds > LONGEST_WAIT_SECONDS:
            raise errors.RetriesSpent(f"{message}. It asks to wait {seconds:.0f} s") from error
        self._monitor.emit(Notice(f"{message}. Retrying in {seconds:.1f} s ({self._retries} of {RETRIES})."))
        self._monitor.sleep(seconds)
