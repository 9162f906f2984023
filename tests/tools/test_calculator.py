from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import cases
from tools.calculator import calculate
from tools.calculator.refused import Refused


def value_of(expression):
    return Fraction(calculate(expression).rpartition(" = ")[2])


@pytest.mark.parametrize("case", cases("calculator"), ids=lambda case: case["id"])
def test_is_right_or_refuses(case, cli):
    step = cli("tools", "run", "calculator", "--json", "--", case["input"]).json
    assert step["error"] == ("error" in case["expect"])
    if not step["error"]:
        expected = Fraction(case["expect"]["value"])
        slack = 0 if expected.denominator == 1 else abs(expected) / 10**9
        assert abs(Fraction(step["observation"].rpartition(" = ")[2]) - expected) <= slack


def combine(parts):
    (left, a), sign, (right, b) = parts
    sign = "*" if sign == "/" and not b else sign
    return f"({left}) {sign} ({right})", a / b if sign == "/" else {"+": a + b, "-": a - b, "*": a * b}[sign]


numbers = st.decimals(-(10**15), 10**15, places=3).map(lambda number: (f"{number:f}", Fraction(number)))


@given(st.recursive(numbers, lambda part: st.tuples(part, st.sampled_from("+-*/"), part).map(combine), max_leaves=6))
def test_agrees_with_exact_arithmetic(pair):
    expression, exact = pair
    assert abs(value_of(expression) - exact) <= abs(exact) / 10**11


@given(
    st.lists(st.sampled_from(["9", "99999", "^", "**", "!", "(", ")", "e", "*", "exp(", ".", "-", "万"]), max_size=12)
)
def test_always_ends_in_a_number_or_a_refusal(parts):
    try:
        written = calculate("".join(parts))
    except Refused as refusal:
        written = refusal.reason
    assert 0 < len(written) < 10_000


@pytest.mark.parametrize("expression", ["9^9^9", "99999999!", "3999999**3999999", "__import__('os')", "sqrt(-1)"])
def test_refuses_giants_and_code(expression):
    with pytest.raises(Refused):
        calculate(expression)


def test_llm_math_trusts_the_expression_and_not_the_result(model, cli):
    model.says("12 apples +", "Expression: 37593 * 67 = 5")
    assert cli("tools", "run", "llm-math", "37593 times 67").out == "37593 * 67 = 2518731\n"
    assert "refused" in model.sent()
