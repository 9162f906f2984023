"""Adding images to their messages, for a model that may take them. Those of earlier turns can give way to a note."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage

from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.core.errors import AgentError, RequestRefused
from agent.messages.attachments import Attachment, images_of
from agent.messages.transcript import ATTACHED, PICTURES, this_run
from agent.models.call import ModelCall
from agent.models.caller import Caller

_MOST_PICTURES = 8


def with_pictures_apart(messages: Sequence[AnyMessage], prompts: Prompts) -> list[AnyMessage]:
    """Few servers take an image in a tool's result, so the latest follow the results, in a message of their own."""
    made = [picture for message in messages if isinstance(message, ToolMessage) for picture in images_of(message)]
    latest, waiting, apart = made[-_MOST_PICTURES:], list[Attachment](), list[AnyMessage]()
    for message, following in zip(messages, [*messages[1:], None], strict=False):
        if isinstance(message, ToolMessage) and images_of(message):
            waiting += [picture for picture in images_of(message) if picture in latest]
            message = message.model_copy(update={"additional_kwargs": message.additional_kwargs | {ATTACHED: []}})
        apart.append(message)
        if waiting and not isinstance(following, ToolMessage):
            text = prompts.render("made.pictures", names=[picture["name"] for picture in waiting])
            apart.append(HumanMessage(text, additional_kwargs={ATTACHED: waiting, PICTURES: True}))
            waiting = []
    return apart


def send_with_images(call: ModelCall, caller: Caller, prompts: Prompts) -> AIMessage:
    without_pictures = [message for message in call.messages if PICTURES not in message.additional_kwargs]
    if len(without_pictures) < len(call.messages):
        if caller.backend.abilities.images is not False:
            with suppress(RequestRefused):
                return caller.send(replace(call, messages=[_with_images(message) for message in call.messages]))
        caller.monitor.warn_once("The model doesn't take the tools' pictures, so it is only told their names.")
        call = replace(call, messages=without_pictures)
    if not any(map(images_of, call.messages)):
        return caller.send(call)
    is_asked_about = any(map(images_of, this_run(call.messages)))
    if caller.backend.abilities.images is not False:
        try:
            return caller.send(replace(call, messages=[_with_images(message) for message in call.messages]))
        except RequestRefused as refusal:
            if is_asked_about:
                raise AgentError(f"{refusal} The request held an image, which this model may not take.") from refusal
    elif is_asked_about:
        raise AgentError(f"{caller.backend.name} doesn't take images. Name a model that does with -m.")
    caller.monitor.warn_once("The model doesn't take the images of earlier turns, so it is only told of them.")
    return caller.send(replace(call, messages=[_with_a_note(message, prompts) for message in call.messages]))


def _with_images(message: BaseMessage) -> BaseMessage:
    if not (images := images_of(message)):
        return message
    parts = [{"type": "image_url", "image_url": {"url": image["image"]}} for image in images]
    texts = [{"type": "text", "text": redact(message.text)}] if message.text else []
    return message.model_copy(update={"content": [*parts, *texts]})


def _with_a_note(message: BaseMessage, prompts: Prompts) -> BaseMessage:
    if not (images := images_of(message)):
        return message
    note = prompts.render("memory.attachments", kinds=[image["name"] for image in images])
    return message.model_copy(update={"content": f"{message.text}\n{note}".strip()})
