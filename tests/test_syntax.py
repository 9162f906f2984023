"""What is said of JSON and TOML that doesn't parse."""

import pytest

from agent.config.syntax import parse_json, parse_toml
from agent.core.errors import UsageError


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_json, '```json\n{"key": "sk-1"}\n```', "line 1, column 1. Remove the lines of ```"),
        (parse_json, '{\n  // mine\n  "key": "sk-1"}', "line 2, column 3. JSON has no comments"),
        (parse_json, '{"key": ["sk-1",\n]}', "Remove the comma"),
        (parse_json, "{'key': 'sk-1'}", "only double quotes"),
        (parse_json, '{"key": “sk-1”}', "LEFT DOUBLE QUOTATION MARK"),
        (parse_json, '{"key"："sk-1"}', "FULLWIDTH COLON"),
        (parse_json, '{"key": "C:\\work"}', "backslash"),
        (parse_json, " \n", "f is empty"),
        (parse_toml, '```toml\nkey = "sk-1"\n```', "Remove the lines of ```"),
        (parse_toml, 'a = 1\nkey =\u3000"sk-1"', "IDEOGRAPHIC SPACE"),
        (parse_toml, 'key = "C:\\work"', "single quotes"),
        (parse_toml, 'key = "C:\\Users"', "single quotes"),
        (parse_toml, "steps = １０", "FULLWIDTH DIGIT ONE"),
        (parse_toml, "system = 日本語で", "Put quotes"),
        (parse_toml, "debug = True", "lower case"),
        (parse_toml, 'key = "sk-1”\n', "RIGHT DOUBLE QUOTATION MARK"),
        (parse_toml, 'key = "sk-1', "isn't valid TOML"),
    ],
)
def test_the_cause_is_named_and_the_text_is_not_shown(parse, text, cause):
    with pytest.raises(UsageError) as refusal:
        parse(text, "f")
    assert cause in str(refusal.value)
    assert "sk-1" not in str(refusal.value)
