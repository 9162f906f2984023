"""What the store hands out, and how messages are written in it."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, messages_from_dict
from pydantic import BaseModel, ConfigDict, Field

from agent.config.secrets import redact
from agent.config.settings import OWNER
from agent.events import PendingCall, Status
from agent.text.strings import valid_json

DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # what `decode` raises on it
OUT_OF_TIME, OUT_OF_STEPS = "Reached --timeout", "Reached --max-steps"  # how the error of such a run begins


@dataclass(frozen=True)
class SessionRecord:
    name: str
    updated: float
    exchanges: int
    first_question: str


@dataclass(frozen=True)
class Holder:
    """Whose a session is."""

    user: str = OWNER
    by_program: bool = False  # its last turn came from Python, and not from a person's command


@dataclass(frozen=True)
class RunRecord:
    number: int
    id: str
    session: str
    position: int
    started: float
    today: str
    question: str
    settings: dict[str, Any] | None
    status: Status | None  # None while it runs, and after it was killed
    answer: str | None
    error: str | None
    unverified: list[str]
    seconds: float
    pending: list[PendingCall]
    begun: list[str] | None  # the tool calls that were started, if that is known

    @classmethod
    def of(cls, row: sqlite3.Row) -> "RunRecord":
        decoded = {"settings": _json_or_none(row["settings"]), "unverified": _json_or_none(row["unverified"]) or []}
        decoded["pending"] = [PendingCall(**call) for call in _json_or_none(row["pending"]) or []]
        decoded["begun"] = _json_or_none(row["begun"])
        values: dict[str, Any] = dict(row) | decoded | {"session": row["name"]}
        del values["name"], values["setup"]
        return cls(**values)

    @property
    def ran_out_of_time(self) -> bool:
        return self.status == "limit" and (self.error or "").startswith(OUT_OF_TIME)

    @property
    def max_steps(self) -> int:
        return int((self.settings or {}).get("values", {}).get("max_steps", 0))

    @property
    def ran_out_of_steps(self) -> bool:
        return self.status == "limit" and (self.error or "").startswith(OUT_OF_STEPS) and self.settings is not None

    @property
    def can_resume(self) -> bool:
        return self.settings is not None and (
            self.status in (None, "interrupted", "failed", "paused") or self.ran_out_of_time
        )


@dataclass(frozen=True)
class StoredCall:
    purpose: str
    prompt: list[str]
    reply: BaseMessage
    seconds: float | None = None
    cost: float | None = None
    recalled: Sequence[str] = ()  # the rest of the prompt, as it is given to be stored
    facts: Sequence[int] = ()


class ToolDefinition(BaseModel):
    name: str
    description: str
    args_schema: dict[str, Any]
    metadata: dict[str, Any]
    return_direct: bool


class Setup(BaseModel):
    """What a run's prompts depended on, besides its settings. A replay loads no tool and no model."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    tools: list[ToolDefinition]
    context_window: int
    grammar: bool = Field(validation_alias="local", serialization_alias="local")  # its name in stores and exports
    base_model: bool
    native_tools: bool | None = None  # None in runs from before models had call formats
    asks_for_evidence: bool = False  # False in runs from before answers could decline or be sent back


def _json_or_none(text: str | None) -> Any:
    """A run whose settings are damaged reads like an imported one."""
    try:
        return json.loads(text or "null")
    except ValueError:
        return None


def storable(text: str) -> str:
    """With no secret, and no lone surrogate: broken input can hold those, and SQLite refuses them."""
    return redact(text.encode(errors="replace").decode())


def encode(message: BaseMessage) -> str:
    data = message.model_dump(exclude_defaults=True, exclude={"id", "type"})
    return storable(valid_json({"type": message.type, "data": data}))


def decode(body: str | bytes) -> BaseMessage:
    return messages_from_dict([json.loads(body)])[0]
