"""What holds for every setting, memory kind and provider, including those added later."""

import json
import sys
import tomllib
from pathlib import Path
from pkgutil import resolve_name

import pytest

from agent.config.declaring import Is
from agent.config.fields import FLAGS, SETTINGS, Url, settings_with, variable_of
from agent.config.loading import load_settings
from agent.config.memory_kinds import MEMORY_KINDS
from agent.config.providers import PROVIDERS
from agent.core.errors import EXTRAS, UsageError
from tests.support import ROOT, write

WITH_A_PACKAGE = [name for name, row in PROVIDERS.items() if row.package]


def test_dotenv_sets_only_keys_addresses_and_the_model():
    values = {variable_of(name): "http://127.0.0.1:1" for name in SETTINGS} | {"AGENT_MODEL": "openai:any"}
    write(".env", "\n".join(f"{variable}={value}" for variable, value in values.items()))
    assert set(load_settings().origins) == {
        "model",
        "base_url",
        "openai_api_key",
        "serpapi_api_key",
        "serpapi_base_url",
        "searxng_base_url",
    }


@pytest.mark.parametrize("name", settings_with(Is.SECRET))
def test_a_secret_is_not_stored(name):
    secret = "correct-horse-battery"
    stored = load_settings({name: {"TOKEN": secret} if dict in SETTINGS[name] else secret}).stored()
    assert name not in stored["values"]
    assert secret not in json.dumps(stored)


@pytest.mark.parametrize("name", settings_with(Path))
def test_a_path_in_the_configuration_starts_at_its_folder(name, home):
    write(home / "config.toml", f'{name} = "notes"')
    assert getattr(load_settings(), name) in (home / "notes", [home / "notes"])


@pytest.mark.parametrize("name", settings_with(Is.ADDITIVE))
def test_a_flag_adds_to_the_earlier_run(name):
    settings = load_settings({name: "second"}, load_settings({name: "first"}).stored())
    assert [Path(each).name for each in getattr(settings, name)] == ["first", "second"]


def test_an_export_has_no_path_url_tool_or_secret():
    private = settings_with(Path, *Url.__metadata__, Is.TOOL_CHOICE, Is.SECRET)
    assert set(settings_with(Is.RECORDED)) & set(private) == set()


@pytest.mark.parametrize(
    "name", [name for name in FLAGS if {int, float} & set(SETTINGS[name]) and dict not in SETTINGS[name]]
)
def test_a_negative_number_is_refused_under_the_name_of_its_flag(name):
    with pytest.raises(UsageError, match=f"--{name.replace('_', '-')}: Input should be greater"):
        load_settings({name: -1})


def test_a_choice_takes_any_case():
    settings = load_settings({"memory": "Summary-Buffer", "device": "CUDA:1"})
    assert settings.memory == "summary-buffer"
    assert settings.device == "cuda:1"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('memory = "all"', "memory .* 'vector' or 'auto'"),
        ('device = "gpu"', "device .* cuda:N"),
        ("timeout = inf", "timeout .* finite"),
        ('wikipedia_language = "a.b"', "wikipedia_language"),
        ('[providers.work]\nbase_url = "work"', "providers.work.base_url: write a whole URL"),
        ('[providers.work]\nbase_url = "http://127.0.0.1"\nkey = "k"', "providers.work.key"),
    ],
)
def test_a_wrong_value_is_refused(home, text, cause):
    write(home / "config.toml", text)
    with pytest.raises(UsageError, match=cause):
        load_settings()


@pytest.mark.parametrize("function", MEMORY_KINDS.values())
def test_each_memory_kind_names_a_function(function):
    assert callable(resolve_name(f"agent.memory.{function}"))


@pytest.mark.parametrize("name", [name for name, row in PROVIDERS.items() if row.extra])
def test_a_providers_extra_is_declared_and_can_be_detected(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert PROVIDERS[name].extra in project["optional-dependencies"]
    assert PROVIDERS[name].package or PROVIDERS[name].extra in EXTRAS


@pytest.mark.parametrize("name", WITH_A_PACKAGE)
def test_a_provider_without_its_package_says_what_to_install(name, cli, monkeypatch):
    row = PROVIDERS[name]
    monkeypatch.setitem(sys.modules, row.package, None)
    monkeypatch.setenv(row.keys[0], "none")
    monkeypatch.setenv(row.url_variable, "http://127.0.0.1:1")
    assert f"mrkl-agent[{row.extra}]" in cli("ask", "-m", f"{name}:any", "Hi").err
