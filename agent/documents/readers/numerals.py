"""Writing the number of a clause or of a list's item. The formats have Word's names."""

from string import ascii_lowercase

_KANJI = "〇一二三四五六七八九"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_DIGITS = {
    **dict.fromkeys(("decimalFullWidth", "decimalFullWidth2"), "０１２３４５６７８９"),
    **dict.fromkeys(("ideographDigital", "japaneseDigitalTenThousand", "taiwaneseDigital"), _KANJI),
}
_COUNTED = {  # the digits, then the signs for ten, a hundred and a thousand
    **dict.fromkeys(("japaneseCounting", "chineseCounting", "taiwaneseCounting"), _KANJI + "十百千"),
    **dict.fromkeys(("chineseCountingThousand", "taiwaneseCountingThousand"), _KANJI + "十百千"),
    "japaneseLegal": "〇壱弐参四伍六七八九拾百阡",
    "koreanCounting": "영일이삼사오육칠팔구십백천",
}
_ALPHABETS = {"lowerLetter": ascii_lowercase, "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя"}
_SERIES = {
    "aiueo": "ｱｲｳｴｵｶｷｸｹｺｻｼｽｾｿﾀﾁﾂﾃﾄﾅﾆﾇﾈﾉﾊﾋﾌﾍﾎﾏﾐﾑﾒﾓﾔﾕﾖﾗﾘﾙﾚﾛﾜｦﾝ",
    "aiueoFullWidth": "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン",
    "iroha": "ｲﾛﾊﾆﾎﾍﾄﾁﾘﾇﾙｦﾜｶﾖﾀﾚｿﾂﾈﾅﾗﾑｳヰﾉｵｸﾔﾏｹﾌｺｴﾃｱｻｷﾕﾒﾐｼヱﾋﾓｾｽﾝ",
    "irohaFullWidth": "イロハニホヘトチリヌルヲワカヨタレソツネナラム"
    "ウヰノオクヤマケフコエテアサキユメミシヱヒモセスン",
    **dict.fromkeys(("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
    "decimalEnclosedParen": "⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇",
    "decimalEnclosedFullstop": "⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    "ideographZodiac": "子丑寅卯辰巳午未申酉戌亥",
    "ganada": "가나다라마바사아자차카타파하",
    "chosung": "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ",
}


def numeral(number: int, form: str) -> str:
    """In digits, where the format is unknown or has run out."""
    if form in ("none", "bullet"):
        return ""
    if form in _DIGITS:
        return str(number).translate(str.maketrans("0123456789", _DIGITS[form]))
    if not 0 < number < 4000:
        return str(number)
    if form in ("upperLetter", "upperRoman", "russianUpper"):
        return numeral(number, form.replace("upper", "lower").replace("Upper", "Lower")).upper()
    if form in _ALPHABETS:
        rounds, place = divmod(number - 1, len(_ALPHABETS[form]))
        return _ALPHABETS[form][place] * (rounds + 1)
    if form in _COUNTED:
        return _counted(number, _COUNTED[form])
    if form == "lowerRoman":
        return _roman(number)
    if number <= len(_SERIES.get(form, "")):
        return _SERIES[form][number - 1]
    return f"{number:02}" if form == "decimalZero" else str(number)


def _roman(number: int) -> str:
    written = ""
    for letters, value in _ROMAN.items():
        times, number = divmod(number, value)
        written += letters * times
    return written


def _counted(number: int, signs: str) -> str:
    written = ""
    for digit, unit in zip(map(int, reversed(str(number))), ("", *signs[10:]), strict=False):
        if digit:
            written = (unit if digit == 1 and unit else signs[digit] + unit) + written
    return written
