"""The parts of a message that aren't text, and so can't be sent."""

from langchain_core.messages import AIMessage, BaseMessage

from agent.config.prompts import Prompts


def attachments_in(message: BaseMessage) -> list[str]:
    """The kind of each, such as "image". A model's own blocks are its reasoning and calls."""
    if isinstance(message.content, str) or isinstance(message, AIMessage):
        return []
    kinds = [str(part.get("type", "attachment")) for part in message.content if isinstance(part, dict)]
    return [kind.removesuffix("_url") for kind in kinds if kind != "text"]


def with_attachments_noted(message: BaseMessage, prompts: Prompts) -> BaseMessage:
    if not (kinds := attachments_in(message)):
        return message
    note = prompts.render("memory.attachments", kinds=kinds)
    return message.model_copy(update={"content": f"{message.text}\n{note}".strip()})
