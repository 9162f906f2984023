"""Adding images to their messages, for a model that may take them. Those of earlier turns can give way to a note."""

from typing import Any

from langchain_core.messages import BaseMessage

from agent.config.prompts import Prompts
from agent.config.secrets import redact
from agent.core.errors import AgentError, RequestRefused
from agent.loop.middleware import Handler, Middleware, Request, Response, run_of
from agent.messages.attachments import images_of
from agent.messages.transcript import this_run


class SendImages(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        if not any(map(images_of, request.messages)):
            return handler(request)
        run, is_asked_about = run_of(request), any(map(images_of, this_run(request.messages)))
        backend = run.model.around(request.model).backend
        if backend.abilities.images is not False:
            try:
                return handler(request.override(messages=[_with_images(message) for message in request.messages]))
            except RequestRefused as refusal:
                if is_asked_about:
                    raise AgentError(
                        f"{refusal} The request held an image, which this model may not take."
                    ) from refusal
        elif is_asked_about:
            raise AgentError(f"{backend.name} doesn't take images. Name a model that does with -m.")
        run.warn_once("The model doesn't take the images of earlier turns, so it is only told of them.")
        return handler(request.override(messages=[_with_a_note(message, run.prompts) for message in request.messages]))


def _with_images(message: BaseMessage) -> Any:
    if not (images := images_of(message)):
        return message
    parts = [{"type": "image_url", "image_url": {"url": image["image"]}} for image in images]
    texts = [{"type": "text", "text": redact(message.text)}] if message.text else []
    return message.model_copy(update={"content": [*parts, *texts]})


def _with_a_note(message: BaseMessage, prompts: Prompts) -> Any:
    if not (images := images_of(message)):
        return message
    note = prompts.render("memory.attachments", kinds=[image["name"] for image in images])
    return message.model_copy(update={"content": f"{message.text}\n{note}".strip()})
