import re

import pytest
from rich.console import Console

from agent.cli.display.markdown import rendered


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("Edit __init__.py", "__init__.py"),
        ("a*b*c", "a*b*c"),
        ("**答え:** 2*3*4", "答え:2*3*4"),
        ("（1+2）*3、（4+5）*6", "（1+2）*3、（4+5）*6"),
        ("単価*(1+税率)*数量", "単価*(1+税率)*数量"),
        ("(a+b)*単価と(c+d)*数量", "(a+b)*単価と(c+d)*数量"),
        ("「*.py」と「*.txt」", "「*.py」と「*.txt」"),
        ("「_id」と「_name」", "「_id」と「_name」"),
        ("売上_合計_税込", "売上_合計_税込"),
        ("COUNT(*)+COUNT(*)", "COUNT(*)+COUNT(*)"),
        ("氏名：____、住所：____。", "氏名：____、住所：____。"),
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


@pytest.mark.parametrize(
    ("answer", "style", "pieces"),
    [
        ("これは**「重要」**です", "bold", ["これは", "「重要」", "です"]),
        ("**注意：**本文", "bold", ["", "注意：", "本文"]),
        ("**晴れです。**Tokyo", "bold", ["", "晴れです。", "Tokyo"]),
        ("**合計（税込）**1,200円", "bold", ["", "合計（税込）", "1,200円"]),
        ("税率は**10%**です", "bold", ["税率は", "10%", "です"]),
        ("**「甲」**と**「乙」**の差", "bold", ["", "「甲」", "と", "「乙」", "の差"]),
        ("これは__「重要」__です", "bold", ["これは", "「重要」", "です"]),
        ("这是**“重点”**内容", "bold", ["这是", "“重点”", "内容"]),
        ("**서울(Seoul)**은", "bold", ["", "서울(Seoul)", "은"]),
        ("これは*『本』*です", "italic", ["これは", "『本』", "です"]),
        ("これは***「本」***です", "italic", ["これは", "「本」", "です"]),
        ("これは~~「誤り」~~です", "strike", ["これは", "「誤り」", "です"]),
    ],
)
def test_emphasis_needs_no_spaces_around_it(answer, style, pieces):
    """Every second piece is emphasised."""
    (line,) = Console(width=80).render_lines(rendered(answer), pad=False)
    shown = [(piece.text.strip(), bool(getattr(piece.style, style))) for piece in line if piece.text.strip()]
    assert shown == [(piece, number % 2 == 1) for number, piece in enumerate(pieces) if piece]
