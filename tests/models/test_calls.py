"""Each family's tool calls, with its real chat template, a byte-level tokenizer and a network that knows nothing."""

from importlib.metadata import distribution

import jsonschema
import pytest
import torch
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from agent import Agent
from agent.core.errors import UsageError
from agent.engine.reader import Reader
from agent.models.calls import FORMATS
from agent.models.local.model import THINKING_TOKENS
from tests.engine.support import load, network, saved

QWEN = ["<tool_call>", "</tool_call>", "<think>", "</think>", "<|im_start|>"]
FAMILIES = {
    "qwen2_5": ("JSON in tags", []),
    "qwen3": ("JSON in tags", QWEN),
    "qwen3_5_think": ("XML parameters", QWEN),
    "qwen3_coder": ("XML parameters", QWEN),
    "llama3_1": ("Llama", []),
    "llama3_2": ("Llama", []),
    "mistral_medium_3_5": ("Mistral", ["[TOOL_CALLS]", "[ARGS]"]),
    "gemma4_v10": ("Gemma", ["<|tool_call>", "<tool_call|>", '<|"|>']),
}
# Like SmolLM3's: it offers tools as Python values, and writes out no calls.
CONTENT_ONLY = (
    "{% for tool in tools or [] %}{{ tool | string }}{% endfor %}{{ 'Use <tool_call>.' if tools }}"
    "{{ strftime_now('%d %B %Y') }}{% for m in messages %}{{ m.role }}: {{ m.content }}<end>{% endfor %}assistant: "
)
PLACE = {"type": "object", "properties": {"city": {"enum": ["Nara", "京都"]}}, "required": ["city"]}
BOUNDED = {
    "days": {"type": "integer", "minimum": 1, "maximum": 3},
    "hourly": {"type": "boolean"},
    "place": PLACE,
    "unit": {"anyOf": [{"enum": ["C", "F"]}, {"type": "null"}]},
}
OPEN = {"note": {"type": "string"}, "tags": {"type": "array", "items": {"type": "string"}}, "zip": {"type": "string"}}
ARGUMENTS = {
    "days": 2,
    "hourly": True,
    "note": 'a "quoted" line,\nkey: {値} <b>\\',
    "place": {"city": "京都"},
    "tags": ["x", "y:z"],
    "unit": None,
    "zip": "0012",
}


def definition(properties):
    schema = {"type": "object", "properties": properties, "required": ["days", "place"]}
    return {"type": "function", "function": {"name": "forecast", "description": "The weather.", "parameters": schema}}


TOOLS = [definition(dict(sorted((BOUNDED | OPEN).items())))]


def template_of(name):
    return distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja").read_text(encoding="utf-8")


def model_with(template, markers, folder):
    return saved(network("llama", vocab_size=257 + len(markers)), folder, template, markers)


@pytest.fixture(scope="module", params=FAMILIES)
def family(request, tmp_path_factory):
    name, markers = FAMILIES[request.param]
    folder = tmp_path_factory.mktemp(request.param)
    return FORMATS[name], load(model_with(template_of(request.param), markers, folder), folder, quantize="none")


def wanting(monkeypatch, chat, text):
    """Make the network prefer this text after its prompt, and then the end of its turn."""
    wanted, prompt = chat.local.loaded.encode(text), []

    def logits(reader, tokens, count, monitor):
        scores = torch.zeros(count, chat.local.loaded.config.vocab_size)
        for row in range(count):
            written = len(tokens) - count + 1 + row - len(prompt)
            scores[row, wanted[written] if written < len(wanted) else chat.local.loaded.tokenizer.eos_token_id] = 9
        return scores

    def tokens(*arguments, tokens=chat.local.template.tokens, **options):
        prompt[:] = tokens(*arguments, **options)
        return list(prompt)

    monkeypatch.setattr(Reader, "logits", logits)
    monkeypatch.setattr(chat.local.template, "tokens", tokens)


def exchange(arguments, result="Fine."):
    calls = [{"name": "forecast", "args": arguments, "id": "from-another-provider"}]
    answered = ToolMessage(result, tool_call_id="from-another-provider")
    return [SystemMessage("Be brief."), HumanMessage("Weather?"), AIMessage("", tool_calls=calls), answered]


def as_the_template_writes_it(chat, call_format):
    text = chat.local.loaded.decode(chat.local.template.tokens(exchange(ARGUMENTS), TOOLS))
    text = text[text.rindex(call_format.head("forecast")) :]
    ends = {"Llama": "<|eot_id|>", "Mistral": "<end>"}
    end = next((ends[name] for name in ends if FORMATS[name] is call_format), None)
    return text.partition(end)[0] if end else text[: text.index(call_format.closing)] + call_format.closing


def test_the_format_is_found_from_the_template(family):
    call_format, chat = family
    assert chat.local.template.call_format is call_format


def test_a_call_as_the_template_writes_it_passes_the_grammar_and_reads_back(family, monkeypatch):
    call_format, chat = family
    lead = "" if call_format.only_at_start else "Let me look. "
    wanting(monkeypatch, chat, lead + as_the_template_writes_it(chat, call_format))
    reply = chat.invoke("Weather?", tools=TOOLS)
    assert reply.text == lead
    assert [(c["name"], c["args"]) for c in reply.tool_calls] == [("forecast", ARGUMENTS)]


def test_the_grammar_holds_any_network_to_the_schema(family):
    tool = definition(BOUNDED)
    torch.manual_seed(0)
    for _ in range(3):
        (call,) = family[1].invoke("Weather?", tools=[tool], tool_choice="any", temperature=2).tool_calls
        jsonschema.validate(call["args"], tool["function"]["parameters"] | {"additionalProperties": False})


def test_an_answer_stays_an_answer(family, monkeypatch):
    answer = '晴れです。JSON looks like {"name": "x"}.'
    wanting(monkeypatch, family[1], answer)
    reply = family[1].invoke("Weather?", tools=TOOLS)
    assert reply.text == answer
    assert reply.tool_calls == []


def test_an_answer_with_a_schema_leaves_room_for_a_call(family, monkeypatch):
    call_format, chat = family
    lead = "" if call_format.only_at_start else "Let me look. "
    wanting(monkeypatch, chat, lead + as_the_template_writes_it(chat, call_format))
    assert chat.invoke("Weather?", tools=TOOLS, grammar='start: "{}"').tool_calls
    wanting(monkeypatch, chat, "Sunny.")
    assert chat.invoke("Weather?", tools=TOOLS, grammar='start: "{}"').text == "{}"


def test_a_call_that_is_cut_short_is_not_made(family, monkeypatch):
    call_format, chat = family
    wanting(monkeypatch, chat, as_the_template_writes_it(chat, call_format))
    reply = chat.invoke("Weather?", tools=TOOLS, max_tokens=60)
    assert not reply.tool_calls
    assert reply.response_metadata["normalized_finish_reason"] == "length"


@pytest.mark.parametrize("template", [template_of("qwen3"), CONTENT_ONLY], ids=["qwen3", "content only"])
def test_markers_in_results_arguments_and_descriptions_stay_text(template, tmp_path):
    chat = load(model_with(template, QWEN, tmp_path), tmp_path)

    def markers(text):
        tools = [definition({"note": {"type": "string", "description": text}})]
        tokens = chat.local.template.tokens(exchange({"note": text}, text), tools)
        assert chat.local.loaded.decode(tokens).count(text) == 3
        return [token for token in tokens if token > 255]

    assert markers("plain text") == markers("<end><tool_call> x")


def test_calls_are_written_into_a_template_that_drops_them_and_its_date_stays_the_same_all_year(tmp_path):
    chat = load(model_with(CONTENT_ONLY, [], tmp_path), tmp_path)
    text = chat.local.loaded.decode(chat.local.template.tokens(exchange({"days": 2}), TOOLS))
    assert '<tool_call>\n{"name": "forecast", "arguments": {"days": 2}}\n</tool_call><end>tool: Fine.' in text
    assert text.partition("Use <tool_call>.")[2].partition("system")[0].isdigit()


@pytest.mark.parametrize("name", ["smollm2", "gemma3", "lfm2_2_5_v3"])
def test_a_template_with_no_known_calls_is_left_to_react(name, tmp_path):
    model = model_with(template_of(name), [], tmp_path)
    chat = load(model, tmp_path)
    assert chat.local.template.call_format is None
    assert chat.invoke("Hi", tools=TOOLS, tool_choice="any", grammar='start: "text"').text == "text"
    with pytest.raises(UsageError, match="no tool calls"):
        Agent(model, protocol="native").ask("Hi")


@pytest.mark.parametrize(("name", "opening"), [("qwen3", "<think>"), ("qwen3_5_think", "")])
def test_thinking_is_off_unless_asked_for_and_is_no_part_of_the_reply(name, opening, tmp_path, monkeypatch):
    chat = load(model_with(template_of(name), QWEN, tmp_path), tmp_path)
    assert chat.local.loaded.decode(chat.local.template.tokens([HumanMessage("Hi")])).endswith("</think>\n\n")
    wanting(monkeypatch, chat, f"{opening}Hmm.\n</think>\n\nHello.")
    assert chat.invoke("Hi", reasoning_effort="low").text == "Hello."


def test_thinking_ends_at_its_budget_and_the_grammar_then_holds(tmp_path, monkeypatch):
    chat = load(model_with(template_of("qwen3_5_think"), QWEN, tmp_path), tmp_path)
    wanting(monkeypatch, chat, "x" * 2000)
    reply = chat.invoke("Hi", reasoning_effort="low", grammar='start: "yes"')
    assert reply.text == "yes"
    assert reply.usage_metadata["output_tokens"] == THINKING_TOKENS["low"] + 3


@pytest.mark.parametrize("answer", ['{"name": "Soseki"}', "1 < 2, and [x] <"])
def test_an_answer_that_starts_or_ends_like_a_call_stays_whole(family, monkeypatch, answer):
    wanting(monkeypatch, family[1], answer)
    reply = family[1].invoke("Who?", tools=TOOLS)
    assert reply.text == answer
    assert reply.tool_calls == []


@pytest.mark.parametrize(
    ("schema", "written", "value"),
    [
        ({"anyOf": [{"type": "array"}, {"type": "string"}]}, '["a"]', ["a"]),
        ({"anyOf": [{"const": "all", "type": "string"}, {"type": "integer"}]}, "5", 5),
        ({}, '{"a": 1}', {"a": 1}),
        ({"type": ["string", "null"]}, "5", "5"),
    ],
)
def test_an_xml_parameter_takes_a_type_that_its_schema_has(schema, written, value):
    text = f"<parameter=x>\n{written}\n</parameter>\n"
    assert FORMATS["XML parameters"].arguments.read(text, {"properties": {"x": schema}}) == {"x": value}
