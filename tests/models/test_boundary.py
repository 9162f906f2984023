"""Compatible servers, as they really answer."""

import json
import time

import pytest

from agent import Agent
from agent.models.boundary.error_bodies import read_failure
from agent.text.thinking import strip_thinking
from benchmarks.standins import Response, completion
from tests.support import call, failure

SUM = '{"name": "calculator", "arguments": {"expression": "6*7"}}'
XML = "<function=calculator>\n<parameter=expression>\n6*7\n</parameter>\n</function>"


def streamed(*deltas, finish="stop"):
    choices = [{"index": 0, "delta": delta} for delta in deltas] + [{"index": 0, "delta": {}, "finish_reason": finish}]
    return Response("".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices))


def piece(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def sums(result):
    return [step["input"]["expression"] for step in result["steps"]]


@pytest.mark.parametrize(
    "printed",
    [
        SUM,
        f"```json\n{SUM}\n```",
        f"計算します。\n\n<tool_call> {SUM}",
        f"[TOOL_CALLS][{SUM}]",
        f"<think>A sum.</think>One moment. <tool_call>{SUM}</tool_call> It is 41.",
        f"<|python_tag|>{SUM.replace('arguments', 'parameters')}<|eom_id|>",
        json.dumps({"type": "function", "function": {"name": "calculator", "arguments": '{"expression": "6*7"}'}}),
        f"One.\n\nTwo.\n\n<tool_call>\n{XML}\n</tool_call>",
        'Now.[TOOL_CALLS]calculator[ARGS]{"expression": "6*7"}',
        '<|tool_call>call:calculator{expression:<|"|>6*7<|"|>}<tool_call|>',
    ],
)
def test_a_printed_call_is_made(model, ask, cli, printed):
    model.says(printed, "42")
    result = ask("6 times 7?")
    assert sums(result) == ["6*7"]
    assert result["answer"] == "42"
    assert model.requests[1]["tools"]
    assert cli("runs", "replay").code == 0


@pytest.mark.parametrize(
    "printed",
    [
        XML,
        'calculator[ARGS]{"expression": "6*7"}',
        'calculator("6*7")',
        '{"calculator": {"expression": "6*7"}}',
        "<calculator><expression>6*7</expression></calculator>",
        "Action: calculator\nAction Input: 6*7",
        '<｜DSML｜function_calls>\n<｜DSML｜invoke name="calculator">',
        '<tool_call>{"name": "web_search", "arguments": {}}</tool_call>',
        f"I'll do it:\n{SUM}",
        f"I'll do it:\n```json\n{SUM}\n```",
        f"{SUM}\nIt is 41.",
        '[calculator(expression="6*7")]',
        '<function=calculator>{"expression": "6*7"}</function>',
        "<tool_call>calculator\n<arg_key>expression</arg_key><arg_value>6*7</arg_value></tool_call>",
        '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>calculator<｜tool▁sep｜>{"expression": "6*7"}',
        '<|channel|>commentary to=functions.calculator<|message|>{"expression": "6*7"}',
        '<tool_call>\n{"name": "calculator", "arguments": {"expression": "6*',
    ],
)
def test_an_unclear_call_is_asked_for_again_in_text_for_that_run_alone(model, cli, printed):
    model.says(printed, "Action: calculator\nAction Input: 6*7", "Final Answer: 42", "Bye.")
    assert cli("chat", stdin="6 times 7?\nThanks\n").out == "42\nBye.\n"
    assert [bool(request.get("tools")) for request in model.requests] == [True, False, False, True]


@pytest.mark.parametrize(
    "answer",
    [
        f"Send `{SUM}` to it.",
        f"A call looks like this:\n```\n<tool_call>{SUM}</tool_call>\n```\nThat is all.",
        '{"name": "calculator", "price": 12}',
        "calculator: a tool (for sums)",
        '{"name": "abacus", "arguments": {}}',
        "Qwen wraps calls in <tool_call> tags.",
        "The calculator prints:\n<function f at 0x7f3a>",
    ],
)
def test_a_mention_of_a_call_is_an_answer(model, ask, answer):
    model.says(answer)
    assert ask("How?")["answer"] == answer
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "text",
    [
        "<thought>Hm.</thought>Yes.",
        "[THINK]Hm.[/THINK]Yes.",
        "Hm.◁/think▷Yes.",
        "analysisHm.assistantfinalYes.",
        "<think>Hm.</think>\n<answer>Yes.</answer>",
        "<|channel>thought\nHm.<channel|>Yes.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.",
    ],
)
def test_thinking_in_other_markers(text):
    assert strip_thinking(text) == "Yes."


ONE, TWO, NAME = '{"expression": "1+1"}', '{"expression": "2+2"}', "calculator"


@pytest.mark.parametrize(
    "deltas",
    [
        [piece("", NAME, index=0, id="a"), piece(ONE, index=0), piece("", NAME, index=0, id="b"), piece(TWO, index=0)],
        [piece(ONE[:5], NAME, id="a"), piece(ONE[5:]), piece(TWO[:5], NAME, id="b"), piece(TWO[5:])],
        [piece(ONE, NAME, index=0, id="same"), piece(TWO, NAME, index=0, id="same")],
        [piece(json.loads(ONE), NAME), piece(json.dumps(TWO), NAME)],
        [
            piece("", NAME, index=3, id="a"),
            piece("", NAME, index=-1, id="b"),
            piece(TWO, index=-1),
            piece(ONE, index=3),
        ],
        [piece("", NAME, index=0, id="a"), piece("", NAME, index=0, id="b"), piece(ONE, id="a"), piece(TWO, id="b")],
        [piece(ONE[:5], NAME, index=0, id="a"), piece(ONE[5:], NAME, index=0, id="x"), piece(TWO, NAME, index=1)],
        [piece(ONE[:5], NAME, index=0, id="a"), piece(ONE[5:], index=1), piece(TWO, NAME, index=2, id="b")],
        [piece("{}", NAME, index=0, id="a"), piece(ONE, index=0), piece(TWO, NAME, index=1), piece(TWO, index=1)],
        [piece(ONE[:5], NAME, index=0), piece(ONE[:9], index=0), piece(ONE, index=0), piece(TWO, NAME, index=1)],
        [piece("", "calc", index=0, id="a"), piece(ONE, "ulator", index=0), piece(TWO, NAME, index=1)],
    ],
)
def test_parallel_calls_in_odd_pieces(model, ask, deltas):
    model.says(streamed(*deltas), "Done.")
    assert sums(ask("Both")) == ["1+1", "2+2"]


def test_reasoning_goes_back_with_its_call_in_later_turns_too(model, cli):
    signature = {"google": {"thought_signature": "sealed"}}
    details = [{"type": "reasoning.text", "index": 0, "text": text} for text in ("A ", "sum.")]
    thinking = [{"reasoning_content": part["text"], "reasoning_details": [part]} for part in details]
    model.says(streamed(*thinking, piece(ONE, NAME, index=0, id="a", extra_content=signature)), "2")
    assert cli("chat", stdin="1+1?\nSure?\n/model openai:other\nReally?\n").out == "2\n" * 3
    for request in model.requests[1:3]:
        (sent,) = [message for message in request["messages"] if message.get("tool_calls")]
        assert sent["reasoning_content"] == "A sum."
        assert sent["reasoning_details"] == [details[0] | {"text": "A sum."}]
        assert sent["tool_calls"][0]["extra_content"] == signature
    assert "sum." not in model.sent()
    assert "sealed" not in model.sent()


def test_a_field_is_dropped_or_filled_as_the_server_asks(model, ask):
    thinking = streamed({"reasoning": "A sum."}, piece(ONE, NAME, index=0, id="a"))
    model.says(thinking, failure(400, "property 'reasoning' is unsupported"), "2")
    assert ask("1+1?")["answer"] == "2"
    assert "A sum." in model.sent(1)
    assert "A sum." not in model.sent(2)
    model.says(call(NAME, expression="1+1"), failure(400, "reasoning_content is missing in a tool call message"), "2")
    assert ask("1+1?")["answer"] == "2"
    assert "reasoning_content" in model.sent()


@pytest.mark.parametrize("reason", ["insufficient_system_resource", "abort", "network_error", "hiccup", "other"])
def test_a_reply_that_broke_off_is_asked_again(model, ask, reason):
    model.says({"text": "You owe 1", "finish": reason}, "You owe 120.")
    assert ask("How much?")["answer"] == "You owe 120."


@pytest.mark.parametrize(
    ("reason", "code", "requests"), [("eos", 0, 1), ("tired", 0, 2), ("model_length", 3, 1), ("sensitive", 1, 1)]
)
def test_other_words_for_an_ending(model, cli, reason, code, requests):
    model.says({"text": "So.", "finish": reason})
    done = cli("ask", "Well?")
    assert done.code == code
    assert len(model.requests) == requests
    assert ("may not be whole" in done.err) == (reason == "tired")


@pytest.mark.parametrize(
    "response",
    [
        Response([{"error": {"code": 400, "message": "Closed today."}}], 400),
        Response({"errors": [{"code": 7, "message": "Closed today"}], "success": False}, 400),
        Response({"detail": [{"loc": ["body"], "msg": "Closed today"}]}, 422),
        Response([{"error": {"code": "400", "message": "Closed today"}}], 200),
        Response('data: {"object": "error", "message": "Closed today", "code": 400}\n\n'),
        Response('data: {"choices": [{"delta": {}, "error": {"message": "Closed today", "code": 400}}]}\n\n'),
        Response({"Message": "Closed today"}, 403),
        Response({"error": {"message": "Provider error", "metadata": {"raw": '{"error": "Closed today"}'}}}, 400),
        Response("<html><style>p {}</style><p>Closed today</p></html>", 400),
        Response({"error": {"message": "Closed today"}}, 200),
        Response({"base_resp": {"status_code": 1004, "status_msg": "Closed today"}}, 200),
        Response('data: {"error": {"code": 400, "message": "Closed today"}}\n\n'),
    ],
)
def test_error_bodies(model, ask, response):
    model.says(response)
    error = ask("Hi")["error"]
    assert ": Closed today. " in error
    assert "{" not in error
    assert len(model.requests) == 1


def test_a_page_in_place_of_a_reply(model, ask):
    model.says(Response("<html><p>Please sign in</p></html>", headers={"Content-Type": "text/html"}))
    assert ": Please sign in. Check the URL" in ask("Hi")["error"]
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 1m30.5s.", 90.5),
        ("try again in 20ms", 0.02),
        ("retry after 6 seconds. Visit 2", 6),
        ("'retryDelay': '37s'", 37),
    ],
)
def test_a_wait_in_words(words, seconds):
    assert read_failure(ValueError(words)).wait == seconds


def test_the_wait_of_a_rate_limit_inside_a_stream(model, ask):
    limited = {"error": {"code": "rate_limit_exceeded", "message": "Please try again in 300ms."}}
    model.says(Response(f"data: {json.dumps(limited)}\n\n"), "Hi.")
    started = time.monotonic()
    assert ask("Hi")["answer"] == "Hi."
    assert time.monotonic() - started >= 0.3


def test_the_cap_outlasts_a_refusal_and_takes_the_name_that_is_asked_for(model, cli):
    wrong_name = failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    model.says(wrong_name, failure(400, "max_completion_tokens must be at most 300"), "Hi.")
    assert cli("chat", "--max-tokens", 500, stdin="One\nTwo\n").code == 0
    assert [request.get("max_completion_tokens") for request in model.requests] == [None, 500, None, 500]


def test_every_array_has_items_and_every_object_properties(model):
    def pack(things: list, labels: dict | None = None) -> str:
        """Pack."""

    def ping() -> str:
        """Ping."""

    Agent(tools=[pack, ping]).ask("Hi")
    packing, pinging = (tool["function"]["parameters"] for tool in model.requests[0]["tools"])
    assert "items" in packing["properties"]["things"]
    assert pinging["properties"] == {}
    assert packing["properties"]["labels"]["anyOf"][0]["properties"] == {}


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks"])
def test_no_proxy_is_used_for_this_machine(model, ask, monkeypatch, scheme):
    for variable in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(variable, model.url.replace("http", scheme).removesuffix("/v1"))
    monkeypatch.setenv("OPENAI_API_BASE", model.url.replace("127.0.0.1", "localhost"))
    for variable in ("OPENAI_BASE_URL", "NO_PROXY", "no_proxy"):
        monkeypatch.delenv(variable, raising=False)
    assert ask("Hi")["answer"] == "Hello."
    assert model.requests[0]["sent_as"]["path"] == "/v1/chat/completions"


def test_running_totals_are_not_added_up(model, ask):
    usages = ({"prompt_tokens": 100, "completion_tokens": n, "total_tokens": 100 + n} for n in (1, 2, 3))
    chunks = ({"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}], "usage": usage} for usage in usages)
    model.says(Response("".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)))
    usage = ask("Hi")["usage"]
    assert usage["input_tokens"] == 100
    assert usage["output_tokens"] == 3


def test_a_server_that_ignores_stream(model, ask):
    model.says(lambda request: completion(request | {"stream": False}, "Whole."))
    assert ask("Hi")["answer"] == "Whole."
