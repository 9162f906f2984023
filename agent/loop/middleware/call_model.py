"""The end of the list, where a request becomes a `ModelCall`."""

from agent.loop.middleware import Handler, Middleware, Request, Response
from agent.loop.next_step import NextStep


class CallModel(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        return Response(result=[NextStep(request).ask()])
