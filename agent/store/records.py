"""What the store hands out, and how messages are written in it."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage, messages_from_dict
from pydantic import BaseModel, ConfigDict, Field

from agent.events import Status


@dataclass(frozen=True)
class SessionRecord:
    name: str
    updated: float
    exchanges: int
    first_question: str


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

    @classmethod
    def of(cls, row: sqlite3.Row) -> "RunRecord":
        decoded = {name: json.loads(row[name] or "null") for name in ("settings", "unverified")}
        values: dict[str, Any] = dict(row) | decoded | {"session": row["name"]}
        del values["name"], values["setup"]
        return cls(**values)

    @property
    def can_resume(self) -> bool:
        return self.settings is not None and self.status in (None, "interrupted", "failed")


@dataclass(frozen=True)
class StoredCall:
    purpose: str
    prompt: list[str]
    reply: BaseMessage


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


def storable(text: str) -> str:
    """SQLite refuses lone surrogates, which broken input can hold."""
    return text.encode(errors="replace").decode()


def encode(message: BaseMessage) -> str:
    data = message.model_dump(exclude_defaults=True, exclude={"id", "type"})
    return storable(json.dumps({"type": message.type, "data": data}, ensure_ascii=False, default=str))


def decode(body: str) -> BaseMessage:
    return messages_from_dict([json.loads(body)])[0]
