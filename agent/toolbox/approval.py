"""Whether a call that needs confirmation may be made."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from langchain_core.messages import ToolCall

from agent.core.errors import Paused
from agent.core.monitor import POLL_SECONDS
from agent.events import ApprovalRequested, PendingCall
from agent.messages.signature import loose_name
from agent.toolbox.declaration import declared
from agent.toolbox.state import RunState


@dataclass
class Approvals:
    run: RunState
    may_pause: bool = False
    decisions: dict[str, bool | str] = field(default_factory=dict)
    pending: list[PendingCall] = field(default_factory=list)

    def refusal(self, call: ToolCall) -> str | None:
        """The person's reason, which may be empty. None if the call may be made."""
        if not self._needs_asking(call):
            return None
        # Used once: some servers give every call the same id.
        if (decision := self.decisions.pop(self._id(call), None)) is not None:
            return None if decision is True else decision or ""
        request = ApprovalRequested(call["name"], call["args"])
        self.ask(request)
        return None if request.approved else request.reason

    def ask(self, request: ApprovalRequested) -> None:
        if self._is_allowed(request.tool):
            request.approve()
            return
        with self.run.waiting_for_a_person():
            self.run.emit(request)
            while not request.settled.wait(POLL_SECONDS):
                self.run.check()

    def pause_for(self, calls: Iterable[ToolCall]) -> None:
        waiting = [call for call in calls if self._needs_asking(call) and self._id(call) not in self.decisions]
        if self.may_pause and waiting:
            self.pending += [PendingCall(self._id(call), call["name"], call["args"]) for call in waiting]
            raise Paused

    def _needs_asking(self, call: ToolCall) -> bool:
        tool = self.run.tools.by_name.get(call["name"])
        return bool(tool and declared(tool).confirm) and not self._is_allowed(call["name"])

    def _is_allowed(self, tool: str) -> bool:
        return self.run.settings.yes or loose_name(tool) in map(loose_name, self.run.settings.allow)

    def _id(self, call: ToolCall) -> str:
        return f"{self.run.id}:{call['id']}"
