"""What a run yields. The last event of every run is `Finished`."""

import threading
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from agent.text.strings import json_text

Status = Literal["answered", "failed", "limit", "interrupted", "paused"]
Support = Literal["sources", "not_found", "unsupported", "model"]
EXIT_CODES: dict[Status, int] = {"answered": 0, "failed": 1, "limit": 3, "interrupted": 130, "paused": 3}


@dataclass(frozen=True)
class Step:
    """One tool call and what came of it."""

    thought: str
    tool: str
    input: dict[str, Any]
    observation: str
    error: bool


@dataclass(frozen=True)
class Source:
    title: str
    url: str
    cited: bool = field(default=False, compare=False)  # the answer names it as [number]
    number: int = field(default=0, compare=False)  # it lasts for the session
    quote: str = field(default="", compare=False)  # if it is cited: its words that support the answer


@dataclass(frozen=True)
class Usage:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0.0


@dataclass(frozen=True)
class PendingCall:
    """A call that a paused run waits to have approved."""

    id: str
    tool: str
    input: dict[str, Any]


@dataclass(frozen=True)
class Result:
    run: str
    session: str
    status: Status
    answer: str | None = None
    error: str | None = None
    steps: list[Step] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    unverified: list[str] = field(default_factory=list)
    usage: Usage = Usage()
    pending: list[PendingCall] = field(default_factory=list)
    output: Any = field(default=None, compare=False)  # with a schema: the pydantic object, or else the JSON value
    support: Support | None = None  # what the answer rests on
    queries: list[str] = field(default_factory=list)  # the SQL behind it
    sums: list[str] = field(default_factory=list)  # the calculator's, each with its result
    searched: list[str] = field(default_factory=list)  # where it looked, if it found nothing
    files: list[str] = field(default_factory=list)  # the paths of what it made, in order

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(replace(self, output=None))
        return {name: value for name, value in fields.items() if name != "output" and (value or name != "pending")}

    def to_json(self) -> str:
        return json_text(self.to_dict())


@dataclass(frozen=True)
class Notice:
    """A warning or a retry: something that the person should know, which doesn't end the run."""

    text: str


@dataclass(frozen=True)
class Progress:
    """Slow work before a run, such as a download. `total` is in bytes, or None when unknown."""

    label: str
    done: int = 0
    total: int | None = None


@dataclass(frozen=True)
class ModelCalled:
    """A request is going out. `prompt` holds its full text when `show_prompt` is on."""

    prompt: str | None = None


@dataclass(frozen=True)
class AnswerDelta:
    """More of the answer. It is a draft until `Finished`."""

    text: str


@dataclass(frozen=True)
class AnswerDiscarded:
    """The draft so far wasn't the answer: it led up to a tool call, is being retried, or was sent back."""

    lacking: list[str] = field(default_factory=list)  # if it was sent back: what the evidence lacks


@dataclass(frozen=True)
class ToolCalled:
    thought: str
    tool: str
    input: dict[str, Any]


@dataclass(frozen=True)
class ToolFinished:
    step: Step


@dataclass
class ApprovalRequested:
    """A `confirm=True` tool wants to run. It is refused unless you `approve()` before the next event."""

    tool: str
    input: dict[str, Any]
    approved: bool = False
    settled: threading.Event = field(default_factory=threading.Event, repr=False, compare=False)
    reason: str = ""

    def approve(self) -> None:
        self.approved = True

    def refuse(self, reason: str = "") -> None:
        """The model is told the reason."""
        self.approved, self.reason = False, reason


@dataclass(frozen=True)
class Delegated:
    """A step of an agent that this one has asked."""

    name: str
    event: "Event"


@dataclass(frozen=True)
class Finished:
    result: Result


Event = (
    Notice
    | Progress
    | ModelCalled
    | AnswerDelta
    | AnswerDiscarded
    | ToolCalled
    | ToolFinished
    | ApprovalRequested
    | Delegated
    | Finished
)
