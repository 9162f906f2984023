"""With --fallback, giving the rest of a run to another model once the retries or the credit are spent."""

from weakref import WeakSet

from agent.core.errors import CreditSpent, RetriesSpent
from agent.loop.context import RunContext
from agent.loop.middleware import Handler, Middleware, Request, Response, run_of


class FallBack(Middleware):
    def __init__(self) -> None:
        self._fallen_back: WeakSet[RunContext] = WeakSet()

    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        if run not in self._fallen_back:
            try:
                return handler(request)
            except (RetriesSpent, CreditSpent) as spent:
                if not run.models.fallback:
                    raise
                run.warn_once(f"{spent.cause}. Going on with {run.settings.fallback}.")
                run.start(run.models.fallback.backend(run))
                self._fallen_back.add(run)
        return handler(request.override(model=run.caller.backend.chat))
