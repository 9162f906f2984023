"""The run's model as a LangChain chat model, which tools get as `context().model`."""

from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult, LLMResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, SkipValidation

from agent.models.call import ModelCall, Send
from agent.models.other_calls import counted_by


class RunModel(BaseChatModel):
    """A local model follows the option `grammar`. Any other option, such as `temperature`, goes to the model."""

    send: SkipValidation[Send] = Field(repr=False)

    @property
    def _llm_type(self) -> str:
        return "agent"

    def bind_tools(self, tools: Sequence[Any], *, tool_choice: str | None = None, **options: Any) -> Any:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=tool_choice, **options)

    def invoke(self, input: LanguageModelInput, config: RunnableConfig | None = None, **options: Any) -> AIMessage:
        """Unlike the inherited one, it tells callbacks nothing. The model inside does, so they see a call once."""
        given = {name: options.pop(name, None) for name in ("tools", "tool_choice", "stop", "grammar")}
        fields = {name: value for name, value in given.items() if value is not None}
        messages = self._convert_input(input).to_messages()
        return self.send(ModelCall(messages, "tool", parameters=options, config=config, **fields))

    ainvoke = Runnable.ainvoke  # `invoke`, on a thread

    def generate(self, *arguments: Any, **options: Any) -> LLMResult:
        with counted_by(None):  # `invoke` counts each call
            return super().generate(*arguments, **options)

    async def agenerate(self, *arguments: Any, **options: Any) -> LLMResult:
        with counted_by(None):
            return await super().agenerate(*arguments, **options)

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.invoke(messages, stop=stop, **options))])
