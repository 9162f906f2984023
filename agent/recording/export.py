"""All that a replay needs of one run, from the store or from a file."""

import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, ValidationError

from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.paths import read_json
from agent.core.errors import UsageError
from agent.events import Status
from agent.messages.transcript import MADE, TRACEBACK
from agent.store import Store
from agent.store.records import RunRecord, Setup, decode, encode
from agent.text.strings import json_text

_LARGEST_FILE_BYTES = 256 * 2**20


class RecordedCall(BaseModel):
    purpose: str
    prompt: list[str]
    reply: dict[str, Any]


class Recording(BaseModel):
    format: Literal["mrkl-agent run 1"]
    model: str
    question: str
    today: str
    settings: dict[str, Any]
    setup: Setup
    calls: list[RecordedCall]
    messages: list[dict[str, Any]]
    status: Status | None
    answer: str | None
    error: str | None
    prompts: Path | None = None  # the run's --prompts; never exported

    @classmethod
    def of(cls, store: Store, run: RunRecord) -> "Recording":
        if not (run.settings and (setup := store.runs.setup(run))):
            raise UsageError(f"Run {run.id} was imported, or never reached a model, so it has no recording.")
        values, calls = run.settings["values"], store.runs.calls(run)
        return cls(
            format="mrkl-agent run 1",
            model=Path(values["model"]).name,
            settings={name: values[name] for name in sorted(settings_with(Is.RECORDED)) if name in values},
            setup=setup,
            calls=[RecordedCall(purpose=call.purpose, prompt=call.prompt, reply=_plain(call.reply)) for call in calls],
            messages=[_plain(message) for message in store.runs.messages(run)],
            prompts=values["prompts"],
            **{name: asdict(run)[name] for name in ("question", "today", "status", "answer")},
            error=run.error and re.sub(r"https?://\S+", "[server]", run.error),
        )

    @classmethod
    def read(cls, file: Path) -> "Recording":
        try:
            recording = cls.model_validate(read_json(file, _LARGEST_FILE_BYTES))
            for body in (*recording.messages, *(call.reply for call in recording.calls)):
                message_of(body)
        except (ValueError, KeyError, TypeError) as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) if isinstance(error, ValidationError) else "messages"
            raise UsageError(f"{file} isn't a file from `agent runs export`: see its {where or 'top level'}.") from None
        return recording.model_copy(update={"prompts": None})

    def to_json(self) -> str:
        whole = self.model_dump(mode="json", exclude={"prompts"})
        for marks in (message["data"].get("additional_kwargs", {}) for message in whole["messages"]):
            if MADE in marks:  # an export shows no folder
                marks[MADE] = [Path(file).name for file in marks[MADE]]
        return json_text(whole, indent=1)


def message_of(body: dict[str, Any]) -> BaseMessage:
    return decode(json.dumps(body))


def _plain(message: BaseMessage) -> dict[str, Any]:
    body = dict(json.loads(encode(message)))
    body["data"].get("response_metadata", {}).pop(TRACEBACK, None)  # it holds code and paths
    return body
