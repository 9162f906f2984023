"""What `agent doctor` and `agent models` look at."""

import os
import platform
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from pydantic import SecretStr

from agent.cli.opening import Flags, open_runner, open_store, settings_and_session
from agent.config.declaring import Is
from agent.config.fields import SETTINGS
from agent.config.loading import BY_ITS_KEY, load_settings
from agent.config.paths import default_home, warm_sockets
from agent.config.providers import PROVIDERS
from agent.config.settings import Settings
from agent.core.errors import EXTRAS, AgentError, UsageError, has_extra, install_command
from agent.engine.link import ask_each
from agent.models.provider import provider_of

Lines = Iterator[str | AgentError]


@dataclass(frozen=True)
class Finding:
    section: str
    text: str
    is_problem: bool


def run_checks(flags: Flags) -> Iterator[Finding]:
    def settings() -> Settings:
        return settings_and_session(flags)[0]

    sections: dict[str, Callable[[], Lines]] = {
        "Installation": _installation,
        "Settings": lambda: _settings(settings()),
        "Model": lambda: _model(settings()),
        "Tools": lambda: _tools(settings()),
        "Store": _store,
    }
    said = set()
    for section, check in sections.items():
        try:
            for line in check():
                yield Finding(section, str(line), isinstance(line, AgentError))
        except AgentError as error:
            if str(error) not in said:
                yield Finding(section, str(error), True)
            said.add(str(error))


def _installation() -> Lines:
    yield f"agent {version('mrkl-agent')}, Python {platform.python_version()} ({sys.executable})"
    yield f"AGENT_HOME is {default_home()}"
    installed = {row.extra: bool(find_spec(row.package)) for row in PROVIDERS.values() if row.extra and row.package}
    for extra, is_installed in (installed | {extra: has_extra(extra) for extra in EXTRAS}).items():
        yield f"extra {extra}: {'installed' if is_installed else f'to install it, run {install_command(extra)}'}"


def _settings(settings: Settings) -> Lines:
    for name in SETTINGS:
        if name in settings.origins or Is.ALWAYS_SHOWN in SETTINGS[name]:
            yield f"{name} = {_shown(name, getattr(settings, name))} ({settings.origins.get(name, 'default')})"
    for name, value in (settings.provider_addresses | settings.provider_keys).items():
        yield f"{name} = {_shown(name, value)} ({settings.origins[name]})"
    yield from map(AgentError, settings.warnings)


def _shown(name: str, value: Any) -> str:
    if value is None:
        return "not set"
    if name in ("secrets", "providers"):
        return ", ".join(value)
    if isinstance(value, SecretStr):
        return f"…{value.get_secret_value()[-4:]}" if len(value) >= 24 else "set"
    return str(value)


def _model(settings: Settings) -> Lines:
    yield provider_of(settings).describe(settings)
    if not has_extra("local"):
        return
    from agent.engine.hardware import choose_hardware

    hardware = choose_hardware(settings.device, settings.quantize)
    numbers = "int8" if hardware.int8 else str(hardware.dtype).removeprefix("torch.")
    if hardware.int4 and (hardware.int8 or hardware.device.type == "cuda"):
        numbers = "int4"
    yield f"device for hf: models: {hardware.device}, {numbers} (torch {version('torch')})"


def _tools(settings: Settings) -> Lines:
    runner = open_runner(settings)
    yield from (f"{entry.tool.name} ({entry.origin})" for entry in runner.catalog.chosen)
    yield from map(runner.tools.why_off, runner.tools.off)
    for notice in runner.take_notices():
        if notice not in settings.warnings and BY_ITS_KEY not in notice:
            yield AgentError(notice)


def _store() -> Lines:
    database = open_store().database
    assert database.path
    if (verdict := database.rows("PRAGMA quick_check(1)")[0][0]) != "ok":
        raise AgentError(f"{database.path} is damaged ({verdict}). Restore a backup, or move it away to start anew.")
    sessions, runs = (database.rows(f"SELECT count(*) FROM {table}")[0][0] for table in ("sessions", "runs"))
    status, format_version = database.path.stat(), database.rows("PRAGMA user_version")[0][0]
    size = f"{status.st_size / 1e6:.1f} MB"
    yield f"{database.path}: format {format_version}, {sessions:,} sessions, {runs:,} runs, {size}"
    if os.name == "posix" and status.st_mode & 0o077:
        yield AgentError(f"Other users can read the store. Run: chmod 600 {database.path}")


def model_rows(settings: Settings) -> Iterator[dict[str, Any]]:
    for name, provider in settings.provider_rows.items():
        model = f"{name}:{provider.default_model or provider.name_hint}"
        its = settings.model_copy(update={"model": model})
        try:
            about = provider_of(its).describe(its).removeprefix(its.model_name).strip(" :")
            installed: list[str] = getattr(provider_of(its), "installed", lambda settings: [])(its)
        except UsageError as missing:
            yield {"provider": name, "model": model, "ready": False, "about": str(missing).removeprefix(f"{name}: ")}
            continue
        for each in [f"{name}:{each}" for each in installed] or [model]:
            yield {"provider": name, "model": each, "ready": True, "about": about}
    for alias, model in settings.aliases.items():
        try:
            its = load_settings({"model": alias})
            is_ready = bool(provider_of(its).describe(its))
        except UsageError:
            is_ready = False
        yield {"provider": model.partition(":")[0], "model": alias, "ready": is_ready, "about": f"alias of {model}"}


def warm_rows(settings: Settings) -> Iterator[dict[str, Any]]:
    for status in filter(None, ask_each(warm_sockets(settings.home), "status")):
        name, left = status.pop("name"), status["seconds_left"]
        state = "in use" if left is None else f"ends in {left // 60}:{left % 60:02} unless it is used"
        about = f"warm in process {status['pid']}, {status['memory_bytes'] / 1e9:.1f} GB, {state}"
        yield {"provider": "hf", "model": f"hf:{name}", "ready": True, "about": about, **status}
