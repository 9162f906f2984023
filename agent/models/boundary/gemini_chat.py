"""LangChain's Gemini model, less its rewriting of tools, which turns a union into text or into one of its members."""

from typing import Any

from google.genai.types import FunctionDeclaration, Tool
from langchain_google_genai import ChatGoogleGenerativeAI

from agent.models.boundary.gemini_schemas import for_gemini


class GeminiChat(ChatGoogleGenerativeAI):
    def _format_tools(self, tools: Any = None, functions: Any = None) -> list[Any] | None:
        declared = [_declaration(tool["function"]) for tool in tools or [] if "function" in tool]
        own = [Tool(function_declarations=declared)] if declared else []
        return super()._format_tools([*own, *(tool for tool in tools or [] if "function" not in tool)], functions)


def _declaration(function: dict[str, Any]) -> FunctionDeclaration:
    description, schema = function.get("description") or None, for_gemini(function["parameters"])
    return FunctionDeclaration(name=function["name"], description=description, parameters_json_schema=schema)
