"""Reading when a schedule is to run: from what a person typed, or from what a model gave its tool. No I/O.

The patterns run on a folded copy of the text. It has the same length, so the task is cut from the original.
"""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from claw.store.schedules import Timing
from claw.texts import Say
from claw.triggers.cron import BadTiming, check_cron, zone_called

MAX_DAYS = 3_650  # ahead, for a schedule that runs once
MAX_TIMING = 500  # characters that are read as a time

_FOLD = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans("–—−~～、∗。", "-----,*."),
    **dict.fromkeys(map(ord, "\u3000\xa0\t\u200b\ufeff"), ord(" ")),
    **dict.fromkeys(map(ord, "`'｀＇＂“”‘’「」『』"), ord('"')),
}
_FLAGS = re.IGNORECASE | re.ASCII

_NAMED = {
    "hourly": "0 * * * *",
    **dict.fromkeys(("daily", "midnight"), "0 0 * * *"),
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    **dict.fromkeys(("yearly", "annually"), "0 0 1 1 *"),
}
_NAME = re.compile(rf"@({'|'.join(_NAMED)}|reboot)\b", _FLAGS)

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WORD = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in (*_WEEKDAYS, *_MONTHS))
_VALUE = rf"(?:\\?\*|\?|\d++[lw]?|lw?|{_WORD})"
# A space may follow a comma. What follows a field may be Chinese, but is no more of a word.
_FIELD = re.compile(rf" *+({_VALUE}(?:(?:[-/#]|, ?){_VALUE})*+)(?![\w*/#-])", _FLAGS)
_ONE_WEEKDAY = re.compile("|".join(["[0-7]", *(name[:3] for name in _WEEKDAYS)]), _FLAGS)

_UNITS = {"w": 7 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_IN = re.compile(r'in(?![a-z]) *+"*+', _FLAGS)
_AMOUNT = re.compile(
    r"(?: *+(?:and )?)(\d++(?:\.\d++)?|an? ) *+"
    r"(weeks?|w|days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])",
    _FLAGS,
)
_BARE_DELAY = re.compile(r'(?:[\d.]++[a-z]++)++[\s",:;]?', re.ASCII)
_LATER = re.compile(" *+[之以]?后")
# Words after a delay that say more about the time, which an agent then has to read.
_MORE_TIMING = re.compile(
    r",? *+(?:at ++(?:\d|noon|midnight)|and a half|(?:and )?(?:then )?every |一次|内|每)", _FLAGS
)
_OPENING = re.compile(r'\s*+("*+)\s*+')
_CLOSING = re.compile(r'\s*+"++')
_SEPARATOR = re.compile(r" *+(?:[:,;]|\.(?=\s|$)|-++(?= ))?+\s*+")

_MOMENT = re.compile(
    r"(?:(?P<day>.+?)(?:,? ++(?:at )?|t))??(?P<hour>\d\d?):(?P<minute>\d\d)(?::00)? *+(?P<half>[ap]m)?",
    _FLAGS,
)
_DATE = re.compile(r"(?:(\d{4})[-/])?(\d\d?)[-/](\d\d?)", _FLAGS)
_DAYS_AHEAD = re.compile(r"\+(\d{1,4}) ?d(?:ays?)?", _FLAGS)


class Typed(NamedTuple):
    """A `/schedule` that starts with a cron expression, or else with a delay."""

    cron: str
    delay: float  # seconds
    task: str


def read_typed(typed: str) -> Typed | None:
    """None if it is in plain words, which an agent has to read. Raises `BadTiming`."""
    folded = typed[:MAX_TIMING].translate(_FOLD)
    opening = _OPENING.match(folded)
    assert opening
    cron, delay, is_quoted = "", 0.0, bool(opening[1])
    if found := _cron_at(folded, opening.end(), is_quoted):
        cron, end = found
    elif amounts := _delay_at(folded, opening.end()):
        delay, end = amounts
        is_quoted |= '"' in folded[:end]
    else:
        return None
    if is_quoted and (closing := _CLOSING.match(folded, end)):
        end, is_quoted = closing.end(), False
    separator = _SEPARATOR.match(folded, end)
    assert separator
    task = typed[separator.end() :].strip()
    if is_quoted and task[-1:].translate(_FOLD) == '"':  # the marks were around all of it
        task = task.removesuffix(task[-1] * len(opening[1])).strip()
    return Typed(cron, delay, task)


def read_cron(text: str) -> str:
    """A cron expression and nothing else. Raises `BadTiming`."""
    folded = _bare(text)
    found = _cron_at(folded, 0, is_quoted=True)
    if found is None or found[1] < len(folded):
        raise BadTiming(Say.CRON_FIVE_FIELDS)
    return found[0]


def read_delay(text: str) -> float:
    """A delay and nothing else, in seconds. Raises `BadTiming`."""
    folded = f"in {_bare(text).lower().removeprefix('in ').removeprefix('+')}"
    found = _delay_at(folded, 0)
    if found is None or found[1] < len(folded):
        raise BadTiming(Say.BAD_DELAY, days=MAX_DAYS)
    return found[0]


def timing_of(typed: Typed, zone: str, now: float) -> Timing:
    return Timing(zone, typed.cron) if typed.cron else Timing(zone, at=now + typed.delay, delay=typed.delay)


def _bare(text: str) -> str:
    return " ".join(text[:MAX_TIMING].translate(_FOLD).split()).strip('" ')


def _cron_at(folded: str, start: int, is_quoted: bool) -> tuple[str, int] | None:
    """The expression that starts there, and where it ends. Its fields are all on one line."""
    if name := _NAME.match(folded, start):
        if name[1].lower() not in _NAMED:
            raise BadTiming(Say.CRON_FIVE_FIELDS)
        return _NAMED[name[1].lower()], name.end()
    found: list[re.Match[str]] = []
    while len(found) < 7 and (field := _FIELD.match(folded, found[-1].end() if found else start)):
        found.append(field)
    fields = [field[1] for field in found]
    if len(fields) < 5:
        if len(fields) > 1 and "*" in "".join(fields):
            raise BadTiming(Say.CRON_FIVE_FIELDS)
        return None  # such as "3 May at noon, …"
    is_enclosed = is_quoted and (found[-1].end() == len(folded) or folded[found[-1].end()] == '"')
    if len(fields) > 5 and (is_enclosed or _is_sixth_field(fields)):
        raise BadTiming(Say.CRON_SIX_FIELDS)
    cron = " ".join(map(_as_standard, fields[:5]))
    check_cron(cron)
    return cron, found[4].end()


def _is_sixth_field(fields: list[str]) -> bool:
    """A task may start with a number or a day, as in `0 9 * * * 3 things to do`. `0 0 9 * * 1` does not."""
    if _ONE_WEEKDAY.fullmatch(fields[5]):
        return fields[2] != "*"
    return any(mark in fields[5] for mark in "*?") or bool(_ONE_WEEKDAY.fullmatch(fields[5].split("-")[-1]))


def _as_standard(field: str) -> str:
    """`cronsim` takes three letters of a name, and a range that ends on Sunday only with a 7."""
    field = re.sub(r"([A-Z]{3})[A-Z]+", r"\1", field.upper()).replace("?", "*")
    return re.sub(r"[\\ ]", "", field).replace("-SUN", "-7")


def _delay_at(folded: str, start: int) -> tuple[float, int] | None:
    """The seconds of the delay that starts there, and where it ends. `2h` and `2h后` need no "in"."""
    word = _IN.match(folded, start)
    end, seconds, smallest = word.end() if word else start, 0.0, float("inf")
    while (amount := _AMOUNT.match(folded, end)) and (unit := _UNITS[amount[2][0].lower()]) < smallest:
        is_article = amount[1][0].isalpha()
        if is_article and (seconds or len(amount[2]) == 1):
            break  # "in 2h a second try"
        seconds += unit * (1 if is_article else float(amount[1]))
        end, smallest = amount.end(), unit
    if smallest == float("inf") or folded[end : end + 1].isdigit() or _MORE_TIMING.match(folded, end):
        return None
    if later := _LATER.match(folded, end):
        end = later.end()
    elif not word and not _BARE_DELAY.fullmatch(folded[start : end + 1]):
        return None  # such as "3D打印机" or "5S 检查"
    if not 1 <= seconds <= MAX_DAYS * 86400:
        raise BadTiming(Say.BAD_DELAY, days=MAX_DAYS)
    return seconds, end


def read_moment(text: str, zone: str, now: float) -> float:
    """The Unix time of "15:00", "tomorrow 15:00", "friday 15:00" or a date and a time. Raises `BadTiming`.

    Whatever is left open is the next such time, so whoever writes it need not know today's date.
    """
    found, local = _MOMENT.fullmatch(_bare(text).lower()), zone_called(zone)
    with suppress(ValueError):  # no such day or hour
        if found and (days := _days_meant(found["day"] or "", datetime.fromtimestamp(now, local).date())):
            hour = int(found["hour"])
            if found["half"]:
                hour = hour % 12 + 12 * (found["half"] == "pm")
            times = (datetime.combine(day, time(hour, int(found["minute"])), local) for day in days)
            at = next((each.timestamp() for each in times if each.timestamp() > now), None)
            if at is None or at > now + MAX_DAYS * 86400:
                raise BadTiming(Say.MOMENT_OUT_OF_RANGE, days=MAX_DAYS)
            return at
    raise BadTiming(Say.BAD_MOMENT)


def _days_meant(day: str, today: date) -> list[date]:
    """The days that these words can mean, in order."""
    if found := _DATE.fullmatch(day):
        days = []
        for year in [int(found[1])] if found[1] else range(today.year, today.year + 9):  # past a leap day
            with suppress(ValueError):
                days.append(date(year, int(found[2]), int(found[3])))
        return days
    ahead = {"": [0, 1], "today": [0], "tomorrow": [1]}
    for number, name in enumerate(_WEEKDAYS):
        first = (number - today.weekday()) % 7
        ahead[name] = ahead[name[:3]] = [first, first + 7]
        ahead[f"next week {name}"] = [7 - today.weekday() + number]
    if found := _DAYS_AHEAD.fullmatch(day):
        ahead[day] = [int(found[1])]
    return [today + timedelta(days) for days in ahead.get(day, [])]
