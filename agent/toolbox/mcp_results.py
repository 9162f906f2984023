"""An MCP tool's result as text."""

from typing import Any

from mcp import types

from agent.text.strings import json_or_text, json_text


def text_of(result: types.CallToolResult) -> str:
    lines = list(filter(None, map(_line, result.content)))
    if result.structured_content is not None and not _is_spelt_out(result.structured_content, lines):
        lines.append(json_text(result.structured_content))
    return "\n".join(lines)


def _line(part: types.ContentBlock) -> str:
    """Of an image, a sound or a file, the model is told all but the bytes."""
    source: Any = getattr(part, "resource", part)
    if hasattr(source, "text"):
        return str(source.text)
    return json_text(source.model_dump(mode="json", exclude={"data", "blob"}, exclude_none=True))


def _is_spelt_out(data: Any, texts: list[str]) -> bool:
    """Servers are asked to repeat their data as text. They wrap a bare value in one field, and may split a list."""
    values = list(map(json_or_text, texts))
    forms = [*texts, *values, texts, values] if texts else []
    is_wrapped = isinstance(data, dict) and data.keys() in ({"result"}, {"content"})
    return data in forms or (is_wrapped and next(iter(data.values())) in forms)
