"""What a request's `model` may name: the server's own set-up, or an assistant."""

import threading
from collections.abc import Callable

from agent.config.assistants import assistants_in
from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.core.errors import UsageError
from agent.loop.runner import Runner
from agent.server.runs import RunPool
from agent.server.wire import MODEL_NAME


class UnknownModel(UsageError):
    pass


class ServedModels:
    def __init__(self, runner: Runner, log: Callable[[str], None]) -> None:
        self._runner, self._log, self._opening = runner, log, threading.Lock()
        self._own = RunPool(runner, log)
        self._files = {name: file for name, file in assistants_in(runner.settings.home).items() if name != MODEL_NAME}
        self._pools = {name: self._own for name, file in self._files.items() if str(file) == runner.settings.assistant}
        self.names = [MODEL_NAME, *self._files]

    def pool_for(self, name: str) -> RunPool:
        """An assistant's tools are started when it is first asked for."""
        settings = self._runner.settings
        if name in self._files:
            with self._opening:
                if name not in self._pools:
                    self._pools[name] = RunPool(self._open(name), self._log)
                return self._pools[name]
        # Some clients can only send a vendor's name. That is harmless until a name may be an assistant's, mistyped.
        is_own = name in (MODEL_NAME, settings.model, settings.model_name, settings.assistant_name)
        if is_own or not (self._files or assistants_in(settings.home)):
            return self._own
        raise self.unknown(name)

    def unknown(self, name: str) -> UnknownModel:
        return UnknownModel(f"There is no model {name!r}. Name one of: {', '.join(self.names)}.")

    def _open(self, name: str) -> Runner:
        """The limits that the server was started with hold for its assistants too."""
        host, assistant = self._runner.settings, self._runner.assistant(self._files[name])
        limits = {}
        for limit in settings_with(Is.LIMIT):
            if host.origins.get(limit) == "flag":
                both = getattr(host, limit), getattr(assistant.settings, limit)
                limits[limit] = min(value for value in both if value is not None)
        if limits:
            assistant.change_settings(assistant.settings.model_copy(update=limits))
        return assistant
