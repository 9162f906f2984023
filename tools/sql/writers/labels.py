"""The words and figures on a chart."""

import math
import re
from datetime import datetime, time
from typing import Any

JAPANESE = re.compile(r"[ぁ-ヿ一-鿿]")
WORDS = {  # in English and in Japanese
    "by": ("{y} by {x}", "{x}別の{y}"),
    "against": ("{y} against {x}", "{x}と{y}"),
    "spread": ("distribution of {}", "{}の分布"),
    "sum": ("total {}", "{}の合計"),
    "avg": ("average {}", "{}の平均"),
    "count": ("count", "件数"),
    "month": ("month", "月"),
    "year": ("year", "年"),
    "other": ("other ({})", "その他（{}件）"),
    "blank": ("(blank)", "（空欄）"),
}
_PERIODS = {
    "month": r"""^"?month(name)?"?\(|^date_trunc\('month'|^strftime\(.*'(%Y.)?%-?[mbB]月?'""",
    "year": r"""^"?year"?\(|^date_trunc\('year'|^strftime\(.*'%Y年?'""",
}


def column_name(name: str, is_japanese: bool) -> str:
    """A column with no alias is named after its expression, such as sum("金額") or date_trunc('month', day)."""
    name = re.sub(r"^round\((.*), \d+\)$", r"\1", name)
    if re.fullmatch(r"count_star\(\)|count\(1\)", name):
        return WORDS["count"][is_japanese]
    for word, expression in _PERIODS.items():
        if re.search(expression, name):
            return WORDS[word][is_japanese]
    if found := re.fullmatch(r'(sum|avg)\((?:\w+\.)?(\w+|"[^"]+")\)', name):
        name = WORDS[found[1]][is_japanese].format(found[2].strip('"'))
    elif re.match(r'(main\.)?"?(strftime|date_trunc|substr|substring|left|CAST)"?\(', name):
        inner = re.sub(r"""(main\.)?"?\w+"?\(|'[^']*'| AS \w+|\b\d+\b""", "", name)
        name = inner.strip(' ,()"') or name
    return shortened(name.replace("_", " "))


def shortened(text: str, most: int = 44) -> str:
    """Labels often differ only in their ends, so the middle goes."""
    text = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    most = most * 3 // 5 if JAPANESE.search(text) else most
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-most // 3 :]}"


def time_format(values: list[Any]) -> str:
    times = [value for value in values if isinstance(value, datetime)]
    if any(each.time() != time() for each in times):
        return "%Y-%m-%d %H:%M:%S" if any(each.second for each in times) else "%Y-%m-%d %H:%M"
    if any(each.day != 1 for each in times):
        return "%Y-%m-%d"
    return "%Y-%m" if len(times) < 2 or any(each.month != 1 for each in times) else "%Y"


def figure_text(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 or not value else f"{value:.3g}"
