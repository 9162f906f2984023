"""The date, time zones and date arithmetic."""

import calendar
import re
import unicodedata
from datetime import UTC, datetime, timedelta, tzinfo
from datetime import timezone as fixed_offset
from zoneinfo import ZoneInfo, available_timezones

from agent import ToolError, context, tool

_ZONE_ALIASES = {"jst": "Asia/Tokyo", "東京": "Asia/Tokyo", "日本": "Asia/Tokyo"}


@tool(idempotent=True, repeatable=True)
def clock(
    timezone: str = "",
    start: str = "",
    add_days: int = 0,
    add_months: int = 0,
    add_hours: float = 0,
    until: str = "",
    to_timezone: str = "",
) -> str:
    """Give the date, weekday and time: now, or at `start` (YYYY-MM-DD HH:MM) in `timezone` (such as
    Asia/Tokyo). It can add days, months or hours, convert `to_timezone`, or count the days `until` a date."""
    zone = _zone(timezone)
    has_time = not start or len(_iso(start)) > len("YYYY-MM-DD") or bool(add_hours or to_timezone)
    try:
        moment = _moved(_moment(start, zone), add_months, add_days, add_hours, zone)
        shown = moment.astimezone(_zone(to_timezone)) if to_timezone else moment
    except (ValueError, OverflowError):
        raise ToolError(context().prompt("clock.out_of_range")) from None
    written = f"{shown:%A, %Y-%m-%d %H:%M %Z (UTC%z)}" if has_time else f"{shown:%A, %Y-%m-%d}"
    if not until:
        return written
    end = _moment(until, zone)
    if len(_iso(until)) > len("YYYY-MM-DD"):
        hours = round((end.astimezone(UTC) - moment.astimezone(UTC)) / timedelta(hours=1), 2)
        return context().prompt("clock.hours_between", start=written, end=f"{end:%A, %Y-%m-%d %H:%M}", hours=hours)
    days = (end.date() - moment.date()).days
    return context().prompt("clock.between", start=written, end=f"{end:%A, %Y-%m-%d}", days=days)


def _moved(moment: datetime, months: int, days: int, hours: float, zone: tzinfo | None) -> datetime:
    """Days keep the time on the wall, and hours are hours that pass, across a change of summer time too."""
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    if months or days:
        moment = moment.replace(year, month + 1, day, tzinfo=zone) + timedelta(days)
    return (moment.astimezone(UTC) + timedelta(hours=hours)).astimezone(zone)


def _moment(text: str, zone: tzinfo | None) -> datetime:
    if text.strip().lower() in ("", "now", "today"):
        return datetime.now(UTC).astimezone(zone)
    try:
        moment = datetime.fromisoformat(_iso(text))
    except ValueError:
        raise ToolError(context().prompt("clock.bad_date", text=text)) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(zone)


def _iso(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip()
    text = re.sub(r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", text)
    return re.sub(r"(?<=[ T])(\d):", r"0\1:", text)


def _zone(name: str) -> tzinfo | None:
    """None is this machine's."""
    wanted = _ZONE_ALIASES.get(name.strip().lower(), name.strip()).lower().replace(" ", "_")
    if wanted in ("", "local"):
        return None
    if offset := re.fullmatch(r"(?:utc|gmt)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", wanted):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return fixed_offset(span if offset[1] == "+" else -span)
    known = sorted(available_timezones())
    found = [z for z in known if z.lower() == wanted] or [z for z in known if z.lower().endswith(f"/{wanted}")]
    if not found:
        raise ToolError(context().prompt("clock.bad_zone", name=name))
    return ZoneInfo(found[0])
