"""Adding images to their messages, for a model that may take them. Those of earlier turns can give way to a note."""

from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage

from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.core.errors import AgentError, RequestRefused
from agent.messages.attachments import images_of
from agent.messages.transcript import this_run
from agent.models.call import ModelCall
from agent.models.caller import Caller


def send_with_images(call: ModelCall, caller: Caller, prompts: Prompts) -> AIMessage:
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
