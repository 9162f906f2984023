"""With approval="pause", ending a run before calls that need a decision. None of that reply's calls is made."""

from agent.loop.middleware import Handler, Middleware, Request, Response, reply_of, run_of


class Pause(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        response = handler(request)
        run_of(request).approvals.pause_for(reply_of(response).tool_calls)
        return response
