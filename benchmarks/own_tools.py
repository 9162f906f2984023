"""Tools such as a person would add. Each result depends on every argument, so it can't be guessed."""

from typing import Literal
from zlib import crc32

from agent import tool


def _digits(*arguments: object) -> int:
    return 1000 + crc32(repr(arguments).lower().encode()) % 9000


@tool
def order_status(order: int) -> str:
    """Look up where an order is."""
    return f"It is at depot {_digits(order)}."


@tool
def stock_level(product: str, size: Literal["small", "medium", "large"]) -> str:
    """Count how many of a product are in stock in one size."""
    return f"{_digits(product.strip().removesuffix('s'), size)} in stock"


@tool
def phone_extension(employee: str) -> str:
    """Find an employee's phone extension by name."""
    return f"Extension {_digits(employee.strip())}"


@tool
def shipping_quote(city: str, kilograms: int) -> str:
    """Quote the price of shipping a parcel to a city."""
    return f"{_digits(city.strip(), kilograms)} yen"


@tool
def meter_reading(building: str, floor: int) -> str:
    """Read the electricity meter on one floor of a building."""
    return f"{_digits(building.split()[0], floor)} kWh"


@tool
def loyalty_points(member: int) -> str:
    """Give the loyalty points of the member with this number."""
    return f"{_digits(member, 'points')} points"
