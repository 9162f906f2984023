"""The settings of `fields.py` as one checked, frozen object. `loading.py` fills it in."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationInfo, field_validator

from agent.config.declaring import Is
from agent.config.fields import OWN_VARIABLES, SETTINGS, Fields, setting_of, settings_with
from agent.config.paths import default_home
from agent.config.providers import PROVIDERS, Provider
from agent.config.secrets import digest_of, keep_secret, redact
from agent.core.errors import UsageError

OWN_MODEL = "a program's own"  # as the origin of `model`, which is then only a label
OWNER, NOBODY = "@owner", "@nobody"  # as `user`
FROM_ASSISTANT, FROM_SESSION, EARLIER = "assistant", "this conversation", "earlier run"  # as origins
_KEYS = [name for name in settings_with(Is.SECRET) if dict not in SETTINGS[name]]
_STORED = SETTINGS.keys() - settings_with(Is.SECRET, Is.TABLE, Is.PER_COMMAND)


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value


def checked_key(value: SecretStr | None) -> SecretStr | None:
    key = value.get_secret_value().strip() if value else ""
    if not (key.isascii() and key.isprintable()):
        raise ValueError("the key holds a full-width or invisible character; copy it again")
    return SecretStr(key) if key else None


class AttachedTable(NamedTuple):
    name: str
    suffix: str  # of its format
    content: bytes


class Settings(Fields, BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    home: Path = Field(default_factory=default_home)
    origins: dict[str, str] = {}
    warnings: list[str] = []
    attached_tables: tuple[AttachedTable, ...] = Field((), exclude=True, repr=False)  # of one run's conversation
    # The values of the variables that the providers' rows name, under those names in lower case.
    provider_keys: dict[str, SecretStr] = {}
    provider_addresses: dict[str, str] = {}

    _check_keys = field_validator(*_KEYS)(checked_key)

    @field_validator(*SETTINGS, mode="before")
    @classmethod
    def _as_its_type_takes_it(cls, value: Any, field: ValidationInfo) -> Any:
        parts = SETTINGS[str(field.field_name)]
        if Literal in parts and isinstance(value, str):
            value = value.lower()
        return as_list(value) if list in parts else value

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def provider_rows(self) -> dict[str, Provider]:
        return PROVIDERS | {name: own.row(name) for name, own in self.providers.items()}

    @property
    def assistant_name(self) -> str | None:
        return self.assistant and Path(self.assistant).stem

    @property
    def codec(self) -> str:
        """For `encoding`. What Windows calls Shift_JIS also has ① and ㈱."""
        return {"utf-8": "utf-8-sig", "shift_jis": "cp932"}.get(self.encoding, self.encoding)

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2]

    @property
    def dotenv_addresses(self) -> dict[str, str]:
        """Those of the models in use that only the working folder's `.env` names, by their variables."""
        variables = self.url_variables(vars(self))
        return {name: str(self.variable(name)) for name in variables if self.origins.get(setting_of(name)) == ".env"}

    def url_variables(self, values: Mapping[str, Any]) -> list[str]:
        """Of the models that these values of settings name."""
        models = map(values.get, settings_with(Is.MODEL_NAME))
        rows = (self.provider_rows.get(model.partition(":")[0]) for model in models if model)
        return [row.url_variable for row in rows if row and row.url_variable]

    def variable(self, name: str) -> str | None:
        """One that a provider's row names, from whichever source set it."""
        given = self.provider_addresses | self.provider_keys
        value = getattr(self, OWN_VARIABLES[name]) if name in OWN_VARIABLES else given.get(name.lower())
        return value.get_secret_value() if isinstance(value, SecretStr) else value

    def stored(self) -> dict[str, Any]:
        """What a later `resume` or `--continue` needs, with no secrets."""
        values = self.model_dump(mode="json", include=_STORED)
        values["system"] = self.system and redact(self.system)
        values |= {name: value for name, value in self.provider_addresses.items() if "@" not in value}
        dotenv_urls = [name for name in values if name != "model" and self.origins.get(name) == ".env"]
        return {
            "values": values,
            "key_digests": {name: digest_of(key) for name, key in self._keys().items() if key},
            "dotenv_urls": dotenv_urls,
            "from_assistant": [name for name in values if self.origins.get(name) == FROM_ASSISTANT],
            "own_model": self.origins.get("model") == OWN_MODEL,
        }

    def _keys(self) -> dict[str, SecretStr]:
        return {name: key for name in _KEYS if (key := getattr(self, name))} | self.provider_keys

    def model_post_init(self, context: Any) -> None:
        for secret in (*self._keys().values(), *self.secrets.values()):
            keep_secret(secret.get_secret_value())
        for variable in self.secrets:
            keep_secret(os.environ.get(variable))


Settings.model_rebuild(_types_namespace={"SecretStr": SecretStr})  # which `fields.py` names without importing it


def named_user(name: object) -> str:
    """As a program or a request names one. That may be whatever a stranger typed, so it never means the owner."""
    text = str(name).encode(errors="backslashreplace").decode()
    if not 0 < len(text) <= 200:
        raise UsageError("A user's name is 1 to 200 characters.")
    return f"\\{text}" if text.lstrip("\\") in (OWNER, NOBODY) else text


def is_file_name(tool: str) -> bool:
    return tool.lower().endswith(".py") or "/" in tool or os.sep in tool
