"""Evaluating a vetted expression: in fractions where it can be exact, and otherwise in floats.

An inexact value carries a bound on its error, so that a result is refused and not printed when
rounding has eaten its digits.
"""

import ast
import contextlib
import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from .refused import Refused

MOST_BITS = 13_000  # a little under the 4,300 digits that Python will print
_EPSILON = Fraction(1, 2**52)
_ANGULAR = ["sin", "cos", "tan", "sinh", "cosh", "tanh"]
_FLOATING = {name: name for name in [*_ANGULAR, "exp", "log10", "log2", "log1p", "expm1"]} | {"ln": "log"}
_FLOATING |= {f"{prefix}{name}": f"arc{name}" for prefix in ("a", "arc") for name in _ANGULAR}
_OPERATORS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: lambda a, b: Fraction(a // b),
    ast.Mod: operator.mod,
}


@dataclass(frozen=True)
class Number:
    value: Fraction
    error: Fraction = Fraction(0)


def _rounded(value: float | Fraction) -> Number:
    return Number(Fraction(value), abs(Fraction(value)) * _EPSILON)


_CONSTANTS = {"pi": _rounded(math.pi), "e": _rounded(math.e), "tau": _rounded(math.tau)}


def evaluate(source: str) -> Number:
    try:
        return _evaluate(ast.parse(source, mode="eval").body)
    except (SyntaxError, ValueError):
        raise Refused("syntax") from None
    except ZeroDivisionError:
        raise Refused("zero") from None
    except OverflowError:
        raise Refused("too_large") from None
    except (RecursionError, MemoryError):
        raise Refused("too_long") from None


def _evaluate(node: ast.expr) -> Number:
    match node:
        case ast.Constant(str(digits)):
            if abs(int(digits.lower().partition("e")[2] or 0)) * 3.33 > MOST_BITS:
                raise OverflowError
            return _bounded(Number(Fraction(digits)))
        case ast.Name(name):
            if name not in _CONSTANTS:
                raise Refused("unknown", name=name)
            return _CONSTANTS[name]
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            number = _evaluate(operand)
            return Number(-number.value, number.error) if isinstance(sign, ast.USub) else number
        case ast.BinOp(left, sign, right):
            return _bounded(_operation(left, sign, right))
        case ast.Call(ast.Name(name), arguments, []):
            listed = arguments[0].elts if len(arguments) == 1 and isinstance(arguments[0], ast.Tuple) else arguments
            return _bounded(_call(name, [_evaluate(argument) for argument in listed]))
    raise Refused("syntax")


def _operation(left: ast.expr, sign: ast.operator, right: ast.expr) -> Number:
    if isinstance(sign, ast.Pow):
        return _power(_evaluate(left), _evaluate(right))
    if isinstance(sign, ast.Add | ast.Sub) and _is_percentage(right) and not _is_rate(left):
        raise Refused("percent")
    if type(sign) not in _OPERATORS:
        raise Refused("syntax")
    a, b = _evaluate(left), _evaluate(right)
    if isinstance(sign, ast.Div | ast.FloorDiv | ast.Mod) and abs(b.value) <= b.error:
        raise ZeroDivisionError
    return _apply(_OPERATORS[type(sign)], a, b)


def _is_percentage(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "percent"


def _is_rate(node: ast.expr) -> bool:
    """1 + 5% and 20% + 5% can mean only one thing. 200 + 5% can mean two."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _is_rate(node.left) and _is_rate(node.right)
    return _is_percentage(node) or (isinstance(node, ast.Constant) and node.value == "1")


def _bounded(number: Number) -> Number:
    value, error = number.value, number.error
    if max(value.numerator.bit_length(), value.denominator.bit_length()) <= MOST_BITS:
        if value and error:
            error = Fraction(float(error / abs(value))) * abs(value)
        return Number(value, error)
    if not 1e-300 < abs(value) < 1e300:
        raise OverflowError
    return Number(Fraction(float(value)), Fraction(float(error + abs(value) * _EPSILON)))


def _apply(function: Callable[..., Fraction], *numbers: Number, rounds: bool = False) -> Number:
    """The error is how far the result moves when each argument moves by its own error."""
    values = [number.value for number in numbers]
    result = function(*values)
    error = abs(result) * _EPSILON if rounds else Fraction(0)
    for position, number in enumerate(numbers):
        moves = [Fraction(0)]
        for nudge in (number.error, -number.error) if number.error else ():
            with contextlib.suppress(Refused):  # the edge of a domain, as in asin(1)
                moves.append(abs(function(*values[:position], number.value + nudge, *values[position + 1 :]) - result))
        error += max(moves)
    return Number(result, error)


def _floating(name: str, formula: str, *numbers: Number) -> Number:
    import numexpr

    def compute(*values: Fraction) -> Fraction:
        floats = dict(zip("xy", map(float, values), strict=False))
        result = float(numexpr.evaluate(formula, local_dict=floats, global_dict={}))
        has_a_pole = "log" in formula or "arctanh" in formula
        if math.isnan(result) or (math.isinf(result) and has_a_pole):
            raise Refused("undefined", name=name)
        underflow = abs(result) < 1e-300 and name in ("exp", "power")
        if math.isinf(result) or underflow or any(value and not float(value) for value in values):
            raise OverflowError
        return Fraction(result)

    return _apply(compute, *map(_as_a_float, numbers), rounds=True)


def _as_a_float(number: Number) -> Number:
    """An argument that a float can't hold is off by up to one step of the float."""
    if not number.error and Fraction(float(number.value)) == number.value:
        return number
    return Number(number.value, max(number.error, abs(number.value) * _EPSILON))


def _power(base: Number, exponent: Number) -> Number:
    value, power = base.value, exponent.value
    size = max(value.numerator.bit_length(), value.denominator.bit_length()) - 1
    if not exponent.error and (power.denominator == 1 or not value) and size * abs(power) <= MOST_BITS:
        return _apply(lambda x: Fraction(x ** (power if power.denominator == 1 else math.copysign(1, power))), base)
    if value < 0:
        return _power_of_a_negative(base, exponent)
    if not (base.error or exponent.error) and 1 < power.denominator <= 64:
        roots = [_whole_root(part, power.denominator) for part in (value.numerator, value.denominator)]
        if Fraction(*roots) ** power.denominator == value:
            return _power(Number(Fraction(*roots)), Number(Fraction(power.numerator)))
    if abs(value - 1) < Fraction(1, 2):  # compound interest: a float would lose the digits after "1.000"
        return _floating("power", "exp(y * log1p(x))", Number(value - 1, base.error), exponent)
    return _floating("power", "x ** y", base, exponent) if value else Number(Fraction(0))


def _power_of_a_negative(base: Number, exponent: Number) -> Number:
    if exponent.value.denominator % 2 == 0 or exponent.error:
        raise Refused("undefined", name="A negative number's power")
    positive = _power(Number(-base.value, base.error), exponent)
    return Number(-positive.value if exponent.value.numerator % 2 else positive.value, positive.error)


def _whole_root(number: int, degree: int) -> int:
    root = 1 << -(-number.bit_length() // degree)
    while root and (smaller := ((degree - 1) * root + number // root ** (degree - 1)) // degree) < root:
        root = smaller
    return root


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    """Halves go away from zero, as at school. Python's go to the even number."""
    if places.denominator != 1 or abs(places) > 1000:
        raise Refused("whole", name="round's second argument")
    scale = Fraction(10) ** int(places)
    return math.floor(abs(value) * scale + Fraction(1, 2)) / scale * (1 if value >= 0 else -1)


def _counting(name: str, numbers: list[Number]) -> Number:
    whole = [int(number.value) for number in numbers]
    signed = name in ("gcd", "lcm")
    if any(n.error or n.value != w or (w < 0 and not signed) for n, w in zip(numbers, whole, strict=True)):
        raise Refused("whole", name=name)
    factors = min(whole[-1], abs(whole[0] - whole[-1])) if name == "comb" else whole[-1]
    work = sum(w.bit_length() for w in whole) if signed else factors * whole[0].bit_length()
    if work > 20 * MOST_BITS:
        raise OverflowError
    return Number(Fraction(getattr(math, name)(*whole)))


def _logarithm(name: str, number: Number, base: Number | None) -> Number:
    if number.value <= number.error or (base and (base.value <= 0 or base.value == 1)):
        raise Refused("undefined", name=name)

    def natural(x: Number) -> Number:
        if abs(x.value - 1) < Fraction(1, 2):
            return _floating(name, "log1p(x)", Number(x.value - 1, x.error))
        if not 1e-300 < x.value < 1e300:
            return _apply(lambda v: Fraction(math.log(v.numerator) - math.log(v.denominator)), x, rounds=True)
        return _floating(name, "log(x)", x)

    if not base:
        return natural(number)
    result = _apply(operator.truediv, natural(number), natural(base))
    whole = round(result.value)
    may_be_exact = not (base.error or number.error) and abs(whole) <= MOST_BITS and abs(result.value - whole) < 1e-9
    return Number(Fraction(whole)) if may_be_exact and base.value**whole == number.value else result


_EXACT: dict[str, Callable[..., Fraction]] = {
    "percent": lambda x: x / 100,
    "abs": abs,
    "fabs": abs,
    "round": _round,
    "floor": lambda x: Fraction(math.floor(x)),
    "ceil": lambda x: Fraction(math.ceil(x)),
    "trunc": lambda x: Fraction(math.trunc(x)),
    "int": lambda x: Fraction(math.trunc(x)),
    "mod": operator.mod,
    "min": lambda first, *rest: min((first, *rest)),
    "max": lambda first, *rest: max((first, *rest)),
    "sum": lambda first, *rest: sum(rest, first),
    "mean": lambda first, *rest: sum(rest, first) / (len(rest) + 1),
}
_OTHER_FUNCTIONS = "sqrt|cbrt|pow|log|radians|degrees|hypot|atan2|factorial|comb|perm|gcd|lcm"
_ALIASES = {"minimum": "min", "maximum": "max", "average": "mean", "avg": "mean", "ceiling": "ceil", "power": "pow"}


def _call(name: str, numbers: list[Number]) -> Number:
    name = _ALIASES.get(name, name)
    match name, numbers:
        case "sqrt", [x] if x.value < 0:
            raise Refused("undefined", name=name)
        case "sqrt" | "cbrt", [x]:
            return _power(x, Number(Fraction(1, 2 if name == "sqrt" else 3)))
        case "pow", [x, y]:
            return _power(x, y)
        case "log" | "ln" | "log10" | "log2", [x]:
            return _logarithm(name, x, Number(Fraction(name[3:])) if name[3:] else None)
        case "log", [x, base]:
            return _logarithm(name, x, base)
        case "radians", [x]:
            return _apply(lambda v, pi: v * pi / 180, x, _CONSTANTS["pi"])
        case "degrees", [x]:
            return _apply(lambda v, pi: v * 180 / pi, x, _CONSTANTS["pi"])
        case "hypot", [x, y]:
            return _power(_apply(lambda a, b: a * a + b * b, x, y), Number(Fraction(1, 2)))
        case "atan2" | "arctan2", [x, y]:
            return _floating(name, "arctan2(x, y)", x, y)
        case _, [x] if name in _FLOATING:
            return _floating(name, f"{_FLOATING[name]}(x)", x)
        case ("factorial", [_]) | ("comb" | "perm", [_, _]) | ("gcd" | "lcm", [_, _, *_]):
            return _counting(name, numbers)
    return _exact_call(name, numbers)


def _exact_call(name: str, numbers: list[Number]) -> Number:
    if name in _EXACT:
        with contextlib.suppress(TypeError):
            return _apply(_EXACT[name], *numbers)
    known = name in _EXACT or name in _FLOATING or re.fullmatch(_OTHER_FUNCTIONS, name)
    raise Refused("arguments" if known else "unknown", name=name)
