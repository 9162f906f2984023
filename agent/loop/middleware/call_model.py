"""Making the model call through `RunModel`, which retries, counts and records it."""

from agent.loop.middleware import Handler, Middleware, Request, Response, run_of


class CallModel(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        return handler(request.override(model=run_of(request).model.around(request.model)))
