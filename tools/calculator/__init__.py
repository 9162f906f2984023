"""Arithmetic: exact on integers and decimals, and never silently wrong."""

from decimal import Context, Decimal
from fractions import Fraction

from agent import ToolError, context, tool

from .arithmetic import Number, evaluate
from .expression import clean, to_python
from .refused import Refused

_DIGITS = 12
_LONGEST_DECIMAL = 40


@tool(kind="calculator", idempotent=True)
def calculator(expression: str) -> str:
    """Work out an arithmetic expression, such as (12.5 + 30) * 4^2 or sqrt(2)."""
    try:
        return calculate(expression)
    except Refused as refusal:
        raise ToolError(context().prompt(f"calculator.{refusal.reason}", **refusal.values)) from None


def calculate(expression: str) -> str:
    shown = clean(expression)
    return f"{shown} = {_written(evaluate(to_python(shown)))}"


def _written(number: Number) -> str:
    value, error = number.value, number.error
    if error and abs(value) <= error < Fraction(1, 10**13):
        return "0"  # sin(pi)
    if error * 10**_DIGITS > abs(value):
        raise Refused("imprecise")
    if not error and value.denominator == 1:
        return str(value.numerator)
    whole_digits = len(str(abs(value.numerator) // value.denominator))
    if error:
        digits = _DIGITS + (error * 10 ** (_DIGITS + 2) < abs(value))
    elif 10**_LONGEST_DECIMAL % value.denominator == 0:
        digits = whole_digits + _LONGEST_DECIMAL
    else:
        digits = max(_DIGITS, whole_digits + 4)
    precision = Context(prec=digits)
    decimal = precision.divide(Decimal(value.numerator), Decimal(value.denominator)).normalize(precision)
    return f"{decimal:f}" if -10 < decimal.adjusted() < digits else f"{decimal:e}"
