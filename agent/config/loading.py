"""From flags, an assistant, the environment, `.env` and `config.toml` to checked `Settings`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agent.config.addresses import withhold_keys_from_dotenv_addresses, withhold_keys_from_old_addresses
from agent.config.checks import checked_url
from agent.config.declaring import Is
from agent.config.draft import Draft, Stored, read_draft
from agent.config.fields import SETTINGS, setting_of, settings_with, variable_of
from agent.config.paths import default_home
from agent.config.providers import EMBEDDING_PROVIDERS, LOCAL_MODEL, PROVIDERS
from agent.config.schemas import read_schema
from agent.config.settings import EARLIER, OWNER, Settings
from agent.config.sources import Values, anchored
from agent.core.errors import UsageError

BY_ITS_KEY = "chosen because "  # how the origin of a model that nobody named begins


def load_settings(flags: Mapping[str, Any] | None = None, stored: Stored = None, remembered: Stored = None) -> Settings:
    """Pass an earlier run's settings as `stored` to rank them just below the flags, as -c does.

    As `remembered`, only those that belong to a session count, and below every other source, as with -s.
    """
    home, given = _read_flags(flags or {})
    draft = read_draft(given, home, stored, remembered)
    withhold_keys_from_old_addresses(draft, stored or remembered or {})
    withhold_keys_from_dotenv_addresses(draft, stored or remembered or {})
    _leave_out_the_owner_without_memory(draft)
    _choose_a_default_model(draft)
    _write_out_model_names(draft)
    _leave_out_unused_base_url(draft)
    _gather_providers_variables(draft)
    settings = _validated(draft, home)
    _check_base_url_has_a_use(settings)
    return settings


def _read_flags(flags: Mapping[str, Any]) -> tuple[Path, Values]:
    given = {name: value for name, value in flags.items() if value is not None}
    home = Path(given.pop("home")).expanduser().absolute() if "home" in given else default_home()
    if "schema" in given:
        given["answer_schema"] = read_schema(given.pop("schema"))
    return home, anchored(given, Path.cwd())


def _leave_out_the_owner_without_memory(draft: Draft) -> None:
    """--memory none leaves out the facts unless a user is named, and @owner in a file is only the default."""
    is_without_memory = str(draft.values.get("memory")).lower() == "none"
    if is_without_memory and draft.values.get("user") == OWNER and draft.origins["user"] not in ("flag", EARLIER):
        draft.remove("user")


def _choose_a_default_model(draft: Draft) -> None:
    """A key that is withheld counts too: better to say so than to start a large download."""
    withheld = draft.withheld_keys - {"openai_api_key"}  # a compatible server needs no key, so nothing would say so
    for name, provider in draft.providers.items():
        key = setting_of(provider.keys[0]) if provider.default_model else ""
        if "model" not in draft.values and (key in withheld or str(draft.values.get(key, "")).strip()):
            draft.values["model"] = f"{name}:{provider.default_model}"
            draft.origins["model"] = f"{BY_ITS_KEY}{provider.keys[0]} is set"


def _write_out_model_names(draft: Draft) -> None:
    table = draft.values["aliases"] if isinstance(draft.values.get("aliases"), dict) else {}
    aliases = {alias.casefold(): model for alias, model in table.items()}
    for setting in settings_with(Is.MODEL_NAME):
        if not isinstance(written := draft.values.get(setting), str):
            continue
        known = EMBEDDING_PROVIDERS if setting == "embeddings" else draft.providers
        written = str(aliases.get(written.strip().casefold(), written)).strip()
        prefix, _, model = written.partition(":")
        if prefix.lower() not in known or not model:
            forms = [f"{name}:{provider.name_hint}" for name, provider in known.items()]
            raise UsageError(f"{_place(setting, draft)}: write one of {', '.join([*forms, *table])}, not {written!r}.")
        draft.values[setting] = f"{prefix.lower()}:{model}"


def _leave_out_unused_base_url(draft: Draft) -> None:
    url, model = draft.values.get("base_url"), str(draft.values.get("model") or LOCAL_MODEL)
    is_used = any(str(draft.values.get(name)).startswith("openai:") for name in settings_with(Is.MODEL_NAME))
    if not url or is_used or model.startswith("hf:"):
        return
    if draft.origins["base_url"] == "flag":
        remedy = "`agent models` shows its address."
        draft.warnings.append(f"--base-url is only for openai:, so {model} ignores it. {remedy}")
    try:
        checked_url(str(url))
    except ValueError:
        del draft.values["base_url"]


def _gather_providers_variables(draft: Draft) -> None:
    """They have no fields of their own, so that a provider takes only its row."""
    rows = [*PROVIDERS.values(), *draft.providers.values()]
    keys = {setting_of(key) for row in rows for key in row.keys}
    names = {setting_of(variable) for row in rows for variable in row.variables} - SETTINGS.keys()
    found = {name: draft.values.pop(name) for name in names & draft.values.keys()}
    draft.values["provider_keys"] = {name: value for name, value in found.items() if name in keys}
    draft.values["provider_addresses"] = {name: value for name, value in found.items() if name not in keys}


def _validated(draft: Draft, home: Path) -> Settings:
    try:
        return Settings(**draft.values, home=home, origins=draft.origins, warnings=draft.warnings)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{_place(str(first['loc'][0]), draft)}: {cause}.") from None


def _check_base_url_has_a_use(settings: Settings) -> None:
    is_local = settings.provider == "hf"
    is_unnamed = settings.provider != "openai" and settings.origins.get("model", "").startswith(BY_ITS_KEY)
    is_needed = settings.embeddings or (settings.fallback or "").startswith("openai:")
    if (is_local or is_unnamed) and settings.origins.get("base_url") == "flag" and not is_needed:
        raise UsageError("--base-url needs the name of a model on that server: add -m openai:NAME.")


def _place(setting: str, draft: Draft) -> str:
    origin = draft.origins.get(setting)
    if origin == "flag":
        return f"--{setting.replace('_', '-')}"
    return f"{variable_of(setting) if origin in ('environment', '.env') else setting} ({origin})"
