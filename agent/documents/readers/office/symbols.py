"""Equations, and the letters of symbol fonts, as plain text."""

from string import ascii_letters

from agent.documents.readers.marks import term
from agent.documents.readers.office.parts import Element, child, name_of, value

_GREEK = dict(zip(ascii_letters, "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True))
_FONTS = {
    "Symbol": _GREEK | dict(zip("£¥¬®°±³´·¸¹»Öå", "≤∞←→°±≥×•÷≠≈√∑", strict=True)),
    "Wingdings": dict(zip("oq¨xýþûüàèl§", "☐☐☐☒☒☑✗✓→→●▪", strict=True)),
    "Wingdings 2": dict(zip("£OPQRST", "☐✗✓☒☑☒☒", strict=True)),
}
_PRIVATE = 0xF000  # where such a font's letters are also found
_FORMS = {"f": "{num}/{den}", "sSup": "{e}{sup}", "sSub": "{e}{sub}", "sSubSup": "{e}{sub}{sup}", "rad": "{deg}√{e}"}
_FORMS |= {"sPre": "{sub}{sup} {e}", "func": "{fName} {e}", "limLow": "{e}_{lim}", "limUpp": "{e}^{lim}"}
_FORMS |= {"nary": "{sub}{sup} {e}", "bar": "‾{e}"}
_SIGNS = {"sup": "^", "sub": "_", "deg": "^"}
_SEPARATORS = {"m": "; ", "mr": ", ", "eqArr": "; ", "oMathPara": "\n"}


def in_font(text: str, font: str) -> str:
    """In Symbol, the m of 5 mg is a μ."""
    if font not in _FONTS:
        return text
    codes = (chr(ord(letter) - _PRIVATE) if 0 <= ord(letter) - _PRIVATE < 256 else letter for letter in text)
    is_picture = font != "Symbol"
    return "".join(
        _FONTS[font].get(code, "\ufffd" if ("~" < code <= "ÿ" or (is_picture and " " < code <= "~")) else code)
        for code in codes
    )


def equation(element: Element) -> str:
    name = name_of(element)
    if name == "t":
        return element.text or ""
    if name in ("del", "moveFrom"):
        return ""
    settings = child(element, f"{name}Pr")
    parts = [(name_of(each), equation(each)) for each in element if not name_of(each).endswith("Pr")]
    texts = [text for _, text in parts]
    if name in _FORMS:
        terms = dict.fromkeys(("num", "den", "e", "fName", "lim", *_SIGNS), "")
        terms |= {role: _SIGNS.get(role, "") + term(text) for role, text in parts if text}
        operator = value(child(settings, "chr"), default="∫") if name == "nary" else ""
        written = operator + _FORMS[name].format_map(terms)
        return f"({written})" if name == "f" else written
    if name == "d":
        start, between, end = (
            value(child(settings, key), default=usual)
            for key, usual in (("begChr", "("), ("sepChr", "|"), ("endChr", ")"))
        )
        return start + between.join(texts) + end
    accent = value(child(settings, "chr"), default="\u0302") if name == "acc" else ""
    return _SEPARATORS.get(name, "").join(texts) + accent
