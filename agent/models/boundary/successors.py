"""Reading, in a server's refusal of a parameter, the name under which it would take it."""

import re

OLD_CAP, NEW_CAP = "max_tokens", "max_completion_tokens"
_CAPS = (OLD_CAP, NEW_CAP, "max_output_tokens", "max_new_tokens", "num_predict", "n_predict")
_ABOUT_THE_VALUE = re.compile(r"too (?:large|small)|at (?:most|least)|(?:less|greater) than|exceed|between|range|[<>]=")
_UNKNOWN = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted|extra_forbidden|deprecated")
_OFFERED = re.compile(
    r"\b(?:use|try|send|pass|set|mean|(?:renamed|moved) to|(?:replaced|superseded) (?:by|with)|favou?r of)"
    r"\W+(?:the\W+)?(?:parameter\W+)?([a-z]+(?:[_.][a-z]+)+)"
)


def successor_of(name: str, refusal: str) -> str | None:
    if not _is_named(name, refusal) or _ABOUT_THE_VALUE.search(refusal):
        return None
    if name in _CAPS and (caps := [cap for cap in _CAPS if cap != name and _is_named(cap, refusal)]):
        return next((offered for offered in _OFFERED.findall(refusal) if offered in caps), caps[0])
    # One that shares no word with it is another setting, which wouldn't take its value: top_p for temperature.
    for offered in _OFFERED.findall(refusal):
        if offered != name and _words(offered) & _words(name):
            return str(offered)
    return NEW_CAP if name == OLD_CAP and _UNKNOWN.search(refusal) else None


def _is_named(name: str, refusal: str) -> bool:
    return bool(re.search(rf"\b{re.escape(name)}\b", refusal, re.ASCII))


def _words(name: str) -> set[str]:
    return set(re.split(r"[_.]", name))
