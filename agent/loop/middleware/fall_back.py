"""With --fallback, giving the rest of a run to another model once the retries or the credit are spent."""

from agent.core.errors import CreditSpent, RetriesSpent
from agent.loop.middleware import Handler, Middleware, Request, Response, run_of


class FallBack(Middleware):
    def wrap_model_call(self, request: Request, handler: Handler) -> Response:
        run = run_of(request)
        if not run.has_fallen_back:
            try:
                return handler(request)
            except (RetriesSpent, CreditSpent) as spent:
                if not run.models.fallback:
                    raise
                run.warn_once(f"{spent.cause}. Going on with {run.settings.fallback}.")
                run.start(run.models.fallback.backend(run))
                run.has_fallen_back = True
        return handler(request.override(model=run.model.backend.chat))
