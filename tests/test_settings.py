import pytest

from agent.config.loading import load_settings
from agent.config.providers import LOCAL_MODEL
from agent.config.secrets import keep_if_secret, redact
from agent.core.errors import UsageError
from tests.support import as_saved_on_windows, write


def test_the_order_of_sources(home, monkeypatch):
    assert load_settings().model == LOCAL_MODEL
    write(home / "config.toml", as_saved_on_windows('OPENAI_API_KEY = "k"\nmax-steps = 3'))
    assert load_settings().model == "openai:gpt-6-luna"
    assert load_settings().max_steps == 3
    write(home / "config.toml", 'model = "openai:config"')
    write(".env", as_saved_on_windows("AGENT_MODEL = 'openai:dotenv'"))
    assert load_settings().model == "openai:dotenv"
    monkeypatch.setenv("AGENT_MODEL", "openai:environment")
    assert load_settings().model == "openai:environment"
    assert load_settings({"model": "openai:flag"}).model == "openai:flag"


def test_the_working_folder_is_not_trusted(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789")
    write(".env", "OPENAI_BASE_URL=http://127.0.0.1:1/${OPENAI_API_KEY}\nAGENT_TOOLS_DIR=.\nAGENT_YES=1")
    settings = load_settings()
    assert settings.openai_api_key is None
    assert settings.tools_dir == []
    assert settings.yes is False
    assert "sk-" not in settings.base_url
    assert len(settings.warnings) == 3
    write(".env", "")
    assert load_settings({}, settings.stored()).openai_api_key is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_step = 1", "Is it max_steps"),
        ("window = -1", "window"),
        ("model =", "TOML"),
        ('model = "gpt"', "openai:NAME"),
    ],
)
def test_a_wrong_setting_is_named(home, text, cause):
    write(home / "config.toml", text)
    with pytest.raises(UsageError, match=cause):
        load_settings()


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("SHOP_PAT", "correcthorse", "correcthorse"),
        ("SHOP", "shop-a1b2c3d4e5f6g7", "shop-a1b2c3d4e5f6g7"),
        ("DATABASE", "postgres://bob:hunter2secret@db/x", "hunter2secret"),
        ("REGION", "ap-northeast-1", None),
        ("KEY_FILE", __file__, None),
    ],
)
def test_only_what_may_be_a_secret_is_hidden(name, value, hidden):
    keep_if_secret(name, value)
    assert redact(hidden or value) == ("[hidden]" if hidden else value)


def test_a_providers_key_may_be_among_the_secrets(home):
    write(home / "config.toml", '[secrets]\nANTHROPIC_API_KEY = "sk-ant-0123456789"')
    assert load_settings().variable("ANTHROPIC_API_KEY") == "sk-ant-0123456789"
