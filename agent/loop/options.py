"""What may differ from one run of a runner to the next."""

from asyncio import AbstractEventLoop
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from pydantic import BaseModel

from agent.messages.attachments import Attachment


@dataclass(frozen=True)
class RunOptions:
    history: Sequence[BaseMessage] | None = None  # from a caller who keeps the conversation, in place of memory
    files: Sequence[Attachment] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # in place of the runner's
    config: RunnableConfig | None = None
    deps: Any = None
    output_type: type[BaseModel] | None = None
    loop: AbstractEventLoop | None = None  # the caller's, for async tools
    by_program: bool = False  # whoever reads the answer may not be the owner
    without_tools: bool = False
    asks_for_evidence: bool = True  # not in the replay of a run that was stored without that
    may_pause: bool = False  # for approval, in place of asking at once
    # By a pending call's id. A text is a refusal's reason.
    decisions: dict[str, bool | str] = field(default_factory=dict)
