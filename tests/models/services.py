"""Stand-ins for each provider. Every reply passes through its SDK's own types, so its shape is the real one."""

import json
from dataclasses import dataclass

from benchmarks.standins import Response

ANSWER = "It is 42."
SUM = {"expression": "6*7"}
KEY = "provider-key-0123456789"


def events(named):
    return Response(
        "".join(f"event: {name}\ndata: {data}\n\n" if name else f"data: {data}\n\n" for name, data in named)
    )


def chat_completions(request, calls):
    from openai.types.chat import ChatCompletionChunk

    function = {"name": "calculator", "arguments": json.dumps(SUM)}
    call = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
    deltas = [call] if calls else [{"content": ANSWER[:4]}, {"content": ANSWER[4:]}]
    choices = [{"index": 0, "delta": {"role": "assistant", **delta}} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"})
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": request["model"]}
    chunks = [{"choices": [choice]} for choice in choices] + [{"choices": [], "usage": usage}]
    return events((None, ChatCompletionChunk(**head, **chunk).model_dump_json(exclude_unset=True)) for chunk in chunks)


def anthropic(request, calls):
    from anthropic.types import RawMessageStreamEvent
    from pydantic import TypeAdapter

    usage = {"input_tokens": 100, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 400}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    thinking = [{"type": "thinking_delta", "thinking": "A sum."}, {"type": "signature_delta", "signature": "sealed"}]
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in (ANSWER[:4], ANSWER[4:])])]
    if calls:
        use = {"type": "tool_use", "id": "toolu_1", "name": "calculator", "input": {}}
        blocks = [
            ({"type": "thinking", "thinking": "", "signature": ""}, thinking),
            (use, [{"type": "input_json_delta", "partial_json": json.dumps(SUM)}]),
        ]
    made = [{"type": "message_start", "message": head | {"usage": usage | {"output_tokens": 1}}}]
    for index, (block, deltas) in enumerate(blocks):
        made.append({"type": "content_block_start", "index": index, "content_block": block})
        made += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        made.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    made += [
        {"type": "message_delta", "delta": ending, "usage": usage | {"output_tokens": 100}},
        {"type": "message_stop"},
    ]
    typed = map(TypeAdapter(RawMessageStreamEvent).validate_python, made)
    return events((event.type, event.model_dump_json(exclude_unset=True)) for event in typed)


def gemini(request, calls):
    from google.genai.types import GenerateContentResponse

    call = {"function_call": {"name": "calculator", "args": SUM}, "thought_signature": b"sealed"}
    parts = [call] if calls else [{"text": ANSWER[:4]}, {"text": ANSWER[4:]}]
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    chunks[-1]["candidates"][0]["finish_reason"] = "STOP"
    chunks[-1]["usage_metadata"] = {
        "prompt_token_count": 1000,
        "candidates_token_count": 100,
        "total_token_count": 1100,
    }
    typed = map(GenerateContentResponse.model_validate, chunks)
    return events((None, chunk.model_dump_json(by_alias=True, exclude_none=True)) for chunk in typed)


def ollama(request, calls):
    from ollama import ChatResponse

    call = {"content": "", "tool_calls": [{"function": {"name": "calculator", "arguments": SUM}}]}
    messages = [call] if calls else [{"content": ANSWER[:4]}, {"content": ANSWER[4:]}]
    chunks = [{"message": {"role": "assistant", **message}, "done": False} for message in messages]
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 1000, "eval_count": 100}
    chunks.append({"message": {"role": "assistant", "content": ""}, **ending})
    lines = [ChatResponse(model=request["model"], **chunk).model_dump_json(exclude_none=True) for chunk in chunks]
    return Response("\n".join(lines), headers={"Content-Type": "application/x-ndjson"})


def openai_error(status, message):
    from openai.types import ErrorObject

    return Response({"error": ErrorObject(message=message, type="invalid_request_error").model_dump()}, status)


def anthropic_error(status, message):
    from anthropic.types import ErrorResponse

    kind = {401: "authentication_error", 429: "rate_limit_error"}.get(status, "invalid_request_error")
    return Response(ErrorResponse(type="error", error={"type": kind, "message": message}).model_dump(), status)


def gemini_error(status, message):
    from google.genai.types import GoogleRpcStatus

    if status == 401:
        status, message = 400, "API key not valid. Please pass a valid API key."
    return Response({"error": GoogleRpcStatus(code=status, message=message).model_dump(exclude_none=True)}, status)


def ollama_error(status, message):
    return Response({"error": message}, status)


@dataclass(frozen=True)
class Service:
    model: str
    key_variable: str
    url_variable: str | None = None
    reply: object = chat_completions
    error: object = openai_error


SERVICES = {
    "anthropic": Service("claude-haiku-5-5", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", anthropic, anthropic_error),
    "gemini": Service("gemini-3.5-flash-lite", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", gemini, gemini_error),
    "azure": Service("mine", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"),
    "ollama": Service("qwen3:4b", "OLLAMA_API_KEY", "OLLAMA_HOST", ollama, ollama_error),
    "groq": Service("llama-3.3-70b-versatile", "GROQ_API_KEY"),
    "openrouter": Service("anthropic/claude-haiku-4.5", "OPENROUTER_API_KEY"),
    "deepseek": Service("deepseek-chat", "DEEPSEEK_API_KEY"),
}


class StandIn:
    """Calls the calculator, and answers once it has the result. `failures` come first."""

    def __init__(self, service):
        self.service, self.requests, self.failures = service, [], []
        self.about = {"capabilities": ["completion", "tools", "thinking"], "parameters": "num_ctx  12000"}

    def respond(self, path, request):
        if path.endswith(("/models", "/api/show")):
            return Response(self.about)
        if path.endswith("/api/tags"):
            return Response({"models": [{"name": self.service.model}]})
        self.requests.append(request)
        if KEY not in json.dumps(request["sent_as"]):
            return self.service.error(401, "Wrong key")
        if self.failures:
            return self.service.error(*self.failures.pop(0))
        return self.service.reply(request, calls="6*7 = 42" not in json.dumps(request))


def point_at(url, name, monkeypatch, home):
    service = SERVICES[name]
    monkeypatch.setenv(service.key_variable, KEY)
    if service.url_variable:
        monkeypatch.setenv(service.url_variable, url)
    else:
        home.mkdir(exist_ok=True)
        with (home / "config.toml").open("a") as config:
            config.write(f'[providers.{name}]\nbase_url = "{url}/v1"\n')
    return f"{name}:{service.model}"
