import re

import pytest
from rich.console import Console

from agent.cli.display.markdown import rendered


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("Edit __init__.py", "__init__.py"),
        ("a*b*c", "a*b*c"),
        ("3. third\n7. seventh", "7.seventh"),
        ("Sources:\n\n[2]: https://example.com/ref", "example.com/ref"),
        (f"| a |\n|---|\n| {'x' * 70}y |", f"{'x' * 70}y"),
    ],
)
def test_no_text_is_lost(answer, kept):
    console = Console(width=40, color_system=None)
    with console.capture() as capture:
        console.print(rendered(answer))
    assert kept in re.sub(r"\s", "", capture.get())
