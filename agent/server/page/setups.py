"""The settings of each conversation, as `agent chat -s` would have them, and a runner for each set of them."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

from agent.config.assistants import assistants_in
from agent.config.declaring import Is
from agent.config.fields import settings_with
from agent.config.loading import load_settings
from agent.config.settings import OWNER, Settings
from agent.loop.runner import Runner
from agent.server.page.rendering import Refused
from agent.store.records import RunRecord


class Setups:
    def __init__(
        self,
        first: Runner,
        flags: Mapping[str, Any],
        continued: str | None = None,
        new_runner: Callable[..., Runner] = Runner,
    ) -> None:
        """`flags` are the settings that the command line gave. `continued` is the session of -c, which has `first`."""
        self.store, self.home, self.user = first.store, first.settings.home, load_settings(flags).user or OWNER
        self._flags, self._continued, self._new_runner = flags, continued, new_runner
        self._runners, self._opening = [first], threading.Lock()

    def assistants(self) -> dict[str, Path]:
        return assistants_in(self.home)

    def settings_of(self, session: str, assistant: str = "") -> Settings:
        """`assistant` is the one that was chosen on the page. It is only ever a name, and no path."""
        if session == self._continued and not assistant:
            return self._runners[0].settings
        flags, remembered = dict(self._flags), next((run.settings for run in self.store.runs.latest(1, session)), None)
        if assistant:
            if assistant not in self.assistants():
                raise Refused(404, "no_assistant")
            flags["assistant"] = assistant
        elif remembered and remembered["values"].get("assistant") not in (None, self._runners[0].settings.assistant):
            flags.pop("assistant", None)  # --as is for the conversations that haven't chosen another
        settings = load_settings(flags, remembered=remembered)
        if (settings.user or OWNER) == self.user:
            return settings
        return load_settings(flags | {"user": self.user}, remembered=remembered)  # an assistant's file names another

    def runner_of(self, session: str, assistant: str = "") -> Runner:
        return self._runner_with(self.settings_of(session, assistant))

    def runner_to_resume(self, run: RunRecord) -> Runner:
        """With the settings that the run had, and the options that `agent resume` takes."""
        taken = {"home", "model", "timeout", *settings_with(Is.PER_COMMAND)}
        return self._runner_with(load_settings({name: self._flags.get(name) for name in taken}, run.settings))

    def _runner_with(self, settings: Settings) -> Runner:
        with self._opening:
            for runner in self._runners:
                if _what_matters_of(runner.settings) == _what_matters_of(settings):
                    return runner
            self._runners.append(self._new_runner(settings, store=self.store))
            return self._runners[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for runner in self._runners[1:]:
            runner.close()


def _what_matters_of(settings: Settings) -> object:
    """Where a value came from doesn't, unless it is an address that the working folder named."""
    return settings.model_dump(exclude={"origins", "warnings"}), settings.dotenv_addresses
