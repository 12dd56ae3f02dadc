import time

import pytest

from claw.texts import Say
from claw.triggers.cron import BadTiming, latest_time, machine_zone


@pytest.fixture
def set_zone(monkeypatch):
    def set_zone(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


def test_the_machines_zone_is_read_afresh_and_may_be_only_an_offset(set_zone):
    for variable, name in [
        ("Asia/Tokyo", "Asia/Tokyo"),
        ("Europe/Paris", "Europe/Paris"),
        ("CST-8", "Etc/GMT-8"),
    ]:
        set_zone(variable)
        assert machine_zone() == name


def test_a_zone_without_a_name_is_not_guessed(set_zone):
    set_zone("ABC-1DEF,M3.5.0,M10.5.0/3")
    with pytest.raises(BadTiming) as raised:
        machine_zone()
    assert raised.value.why == Say.NO_TIME_ZONE


def test_the_last_of_fifty_years_of_minutes_is_found():
    assert latest_time("* * * * *", "UTC", 60, 1_800_000_059.5) == 1_800_000_000
