"""The times that a cron expression names, and the time zones that they are in.

`cronsim` follows Debian's cron where clocks change for daylight saving. A fixed time that is left out runs
at the end of the gap, and one that comes twice runs the first time. An expression whose minute or hour starts
with `*` just follows the clock. Only a claw that has a schedule imports this module.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from claw.texts import Language, Phrase, Say

_FIELDS = (Say.CRON_MINUTE, Say.CRON_HOUR, Say.CRON_DAY, Say.CRON_MONTH, Say.CRON_WEEKDAY)
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
FIELD_SHOWN = 40  # characters


class BadTiming(Exception):
    """What was given names no time at which a task could run."""

    def __init__(self, why: Phrase, **values: object) -> None:
        self.why = why
        self._values = values

    def text(self, language: Language) -> str:
        return self.why.text(language, **self._values)


def zone_called(name: str) -> tzinfo:
    """UTC works even on a machine that has no database of zones."""
    return UTC if name == "UTC" else ZoneInfo(name)


def machine_zone() -> str:
    """The name of the zone that the machine is in now. Raises `BadTiming`."""
    import tzlocal

    with suppress(LookupError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
        tzlocal.reload_localzone()  # a laptop travels
        if name := tzlocal.get_localzone_name():
            return name
    # A container often has an offset but no name.
    hours, rest = divmod(time.timezone, 3600)
    if not (time.daylight or rest):
        name = f"Etc/GMT{hours:+}" if hours else "UTC"
        with suppress(LookupError):
            zone_called(name)
            return name
    raise BadTiming(Say.NO_TIME_ZONE)


def check_cron(cron: str) -> None:
    """Raises `BadTiming` unless these five fields name some time."""
    for place, (field, problem) in enumerate(zip(cron.split(), _FIELDS, strict=True)):
        try:
            CronSim(" ".join(field if each == place else "*" for each in range(5)), _ANY_TIME)
        except (CronSimError, ValueError):
            raise BadTiming(problem, field=field[:FIELD_SHOWN]) from None
    try:
        next(CronSim(cron, _ANY_TIME))
    except (CronSimError, StopIteration):
        raise BadTiming(Say.CRON_NEVER, cron=cron) from None


def times_after(cron: str, zone: str, after: float) -> Iterator[float]:
    """The occurrences that are later than a Unix time, in order."""
    for each in CronSim(cron, datetime.fromtimestamp(after // 1, zone_called(zone))):
        if each.timestamp() > after:  # in an hour that comes twice, it may name a time in the first
            yield (after := each.timestamp())


def latest_time(cron: str, zone: str, first: float, now: float) -> float:
    """The last occurrence up to `now`, given an earlier one. It halves the way, which may be years long."""
    latest, limit = first, now
    while (following := next(times_after(cron, zone, latest), None)) is not None and following <= now:
        middle = (following + limit) / 2
        later = next(times_after(cron, zone, middle), None)
        latest, limit = (later, limit) if later is not None and later <= now else (following, middle)
    return latest
