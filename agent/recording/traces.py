"""A run, its model calls and its tool calls as OpenTelemetry spans, in the GenAI conventions."""

import os
import time
from functools import cache
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall, ToolMessage

from agent.config.secrets import keep_secret, redact
from agent.config.settings import Settings
from agent.core.errors import has_extra, install_command
from agent.core.http import is_this_machine
from agent.core.monitor import Monitor
from agent.events import Result
from agent.messages.transcript import readable, role_of
from agent.models.call import FinishedCall
from agent.store.records import RunRecord
from agent.text.strings import json_text

_PROVIDER_NAMES = {"azure": "azure.ai.openai", "gemini": "gcp.gemini"}


class Trace:
    """When nothing is traced."""

    def model_call(self, finished: FinishedCall) -> None: ...

    def tool_call(self, call: ToolCall, result: ToolMessage, seconds: float) -> None: ...

    def end(self, result: Result, failure: BaseException | None) -> None: ...


def trace_of(record: RunRecord, settings: Settings, monitor: Monitor, parent: Trace | None) -> Trace:
    if not _endpoint():
        return Trace()
    if not has_extra("otel"):
        monitor.warn_once(f"Runs aren't traced without the 'otel' extra. Run: {install_command('otel')}")
        return Trace()
    return _Spans(record, settings, parent)


def _endpoint() -> str:
    return os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT", "")


def _direct_session() -> Any:
    """For a collector on this machine, which a proxy can't reach. For any other, the exporter makes its own."""
    import requests

    if not is_this_machine(_endpoint()):
        return None
    session = requests.Session()
    session.trust_env = False
    return session


@cache
def _tracer() -> Any:
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    keep_secret(os.environ.get("OTEL_EXPORTER_OTLP_HEADERS"))
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):  # or the program has set up its own
        resource = Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "agent")})
        provider = TracerProvider(resource=resource)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=3, session=_direct_session())))
    return provider.get_tracer("mrkl-agent")


class _Spans(Trace):
    def __init__(self, record: RunRecord, settings: Settings, parent: Trace | None) -> None:
        from opentelemetry import trace

        capture = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower()
        self._with_text = capture in ("true", "span_only", "span_and_event")
        provider = _PROVIDER_NAMES.get(settings.provider, settings.provider)
        self._common = {"gen_ai.conversation.id": record.session, "gen_ai.provider.name": provider}
        name = settings.assistant_name or "agent"
        about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, "agent.run.id": record.id}
        above = parent._inside if isinstance(parent, _Spans) else None
        self._run = _tracer().start_span(f"invoke_agent {name}", above, attributes=self._common | about)
        self._inside: Any = trace.set_span_in_context(self._run)

    def model_call(self, finished: FinishedCall) -> None:
        usage: Any = finished.reply.usage_metadata
        about = {
            "gen_ai.request.model": finished.model,
            "gen_ai.response.finish_reasons": [finished.reply.response_metadata["finish_reason"]],
            **{f"gen_ai.usage.{kind}": usage[kind] for kind in ("input_tokens", "output_tokens")},
        }
        if self._with_text:
            about["gen_ai.input.messages"] = _written(*finished.call.messages)
            about["gen_ai.output.messages"] = _written(finished.reply)
        self._finished("chat", finished.model, finished.seconds, about)

    def tool_call(self, call: ToolCall, result: ToolMessage, seconds: float) -> None:
        about = {"gen_ai.tool.name": call["name"], "gen_ai.tool.call.id": call["id"], "gen_ai.tool.type": "function"}
        if self._with_text:
            about["gen_ai.tool.call.arguments"] = redact(json_text(call["args"]))
            about["gen_ai.tool.call.result"] = str(result.text)
        error = "tool_error" if result.status == "error" else ""
        self._finished("execute_tool", call["name"], seconds, about, error)

    def end(self, result: Result, failure: BaseException | None) -> None:
        usage = {f"gen_ai.usage.{kind}": getattr(result.usage, kind) for kind in ("input_tokens", "output_tokens")}
        self._run.set_attributes(usage | {"agent.run.status": result.status})
        _end(self._run, type(failure).__name__ if failure else "")

    def _finished(self, operation: str, name: str, seconds: float, about: dict[str, Any], error: str = "") -> None:
        from opentelemetry.trace import SpanKind

        kind = SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL
        about = self._common | about | {"gen_ai.operation.name": operation}
        started = time.time_ns() - int(seconds * 1e9)
        _end(_tracer().start_span(f"{operation} {name}", self._inside, kind, about, start_time=started), error)


def _end(span: Any, error: str) -> None:
    from opentelemetry.trace import StatusCode

    if error:  # only its kind: its words may quote a message
        span.set_attribute("error.type", error)
        span.set_status(StatusCode.ERROR)
    span.end()


def _written(*messages: BaseMessage) -> str:
    turns = [{"role": role_of(m), "parts": [{"type": "text", "content": readable(m)}]} for m in messages]
    return redact(json_text(turns))
