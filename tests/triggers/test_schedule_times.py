from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from claw.texts import Say
from claw.triggers.cron import BadTiming
from claw.triggers.schedule_times import Typed, read_cron, read_delay, read_moment, read_typed

SHANGHAI = ZoneInfo("Asia/Shanghai")
FRIDAY_NOON = datetime(2027, 1, 1, 12, tzinfo=SHANGHAI).timestamp()


@pytest.mark.parametrize(
    ("typed", "cron", "task"),
    [
        ("0 9 * * 1-5 sum up", "0 9 * * 1-5", "sum up"),
        ("０　９　＊　＊　１－５　总结（昨天）", "0 9 * * 1-5", "总结（昨天）"),
        ("0 9，18 * * 1–5总结", "0 9,18 * * 1-5", "总结"),
        ("0  9, 18 * * mon-Sun: sum up", "0 9,18 * * MON-7", "sum up"),
        ("`0 9 * * *` sum `up`", "0 9 * * *", "sum `up`"),
        ("“0 9 * * *”，总结", "0 9 * * *", "总结"),
        ("```\n0 9 * * *\n```\nsum up", "0 9 * * *", "sum up"),
        ("`0 9 * * * sum up`", "0 9 * * *", "sum up"),
        ('0 9 * * * "quoted" words', "0 9 * * *", '"quoted" words'),
        ("0 9 * * *\r\n* one\r\n* two", "0 9 * * *", "* one\r\n* two"),
        ("0 9 * * *\n- one", "0 9 * * *", "- one"),
        (r"\*/5 \* \* \* \* look", "*/5 * * * *", "look"),
        ("0 9 ? * Friday look", "0 9 * * FRI", "look"),
        ("0 9 L * * look", "0 9 L * *", "look"),
        ("0 9 * * 1#2 look", "0 9 * * 1#2", "look"),
        ("0 9 * * * 3 things to do", "0 9 * * *", "3 things to do"),
        ("0 9 * * 1 Monday report", "0 9 * * 1", "Monday report"),
        ("'0 9 1 * *' 3 things", "0 9 1 * *", "3 things"),
        ("0 9 * * * .env changed?", "0 9 * * *", ".env changed?"),
        ("@Daily look", "0 0 * * *", "look"),
        ("＠hourly看看", "0 * * * *", "看看"),
        ("0 9 * * *", "0 9 * * *", ""),
    ],
)
def test_a_cron_expression_as_people_type_it(typed, cron, task):
    assert read_typed(typed) == Typed(cron, 0, task)


@pytest.mark.parametrize(
    ("typed", "seconds", "task"),
    [
        ("in 30s look", 30, "look"),
        ("2h后检查构建", 7200, "检查构建"),
        ("in 2h at least look", 7200, "at least look"),
        ("IN 10M look", 600, "look"),
        ("in 1d look", 86400, "look"),
        ("in 1h30m look", 5400, "look"),
        ("in 1.5h, look", 5400, "look"),
        ("in 2 hours and 5 minutes look", 7500, "look"),
        ("in an hour look", 3600, "look"),
        ("ｉｎ　２ｈ检查", 7200, "检查"),
        ("in `2h` look", 7200, "look"),
        ("10m look", 600, "look"),
        ("in 2h 3d render", 7200, "3d render"),
        ("in 2h 5 more checks", 7200, "5 more checks"),
        ("in 2h a second try", 7200, "a second try"),
    ],
)
def test_a_delay_as_people_type_it(typed, seconds, task):
    assert read_typed(typed) == Typed("", seconds, task)


@pytest.mark.parametrize(
    "typed",
    [
        *("每天早上九点总结", "9点开会", "3 May at noon, look", "in the morning look", "in 2 months look"),
        *("in 1h30 look", "2 days a week, look", "@alice look at noon", "install at noon", "9:00 look"),
    ],
)
def test_plain_words_are_left_to_the_agent(typed):
    assert read_typed(typed) is None


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("0 9 * * look", Say.CRON_FIVE_FIELDS),
        ("@reboot look", Say.CRON_FIVE_FIELDS),
        ("0 0 9 * * * look", Say.CRON_SIX_FIELDS),
        ("0 0 9 * * 1 look", Say.CRON_SIX_FIELDS),
        ("0 0 9 ? * MON-FRI look", Say.CRON_SIX_FIELDS),
        ("`0 9 * * * 2030` look", Say.CRON_SIX_FIELDS),
        ("60 9 * * * look", Say.CRON_MINUTE),
        ("*/0 9 * * * look", Say.CRON_MINUTE),
        ("0 24 * * * look", Say.CRON_HOUR),
        ("0 9 0 * * look", Say.CRON_DAY),
        ("0 9 * 13 * look", Say.CRON_MONTH),
        ("0 9 * * 8 look", Say.CRON_WEEKDAY),
        ("0 0 31 2 * look", Say.CRON_NEVER),
        ("0 0 */31 * 1#5 look", Say.CRON_NEVER),
        ("in 0s look", Say.BAD_DELAY),
        (f"in {'9' * 400}d look", Say.BAD_DELAY),
    ],
)
def test_a_mistake_is_named(typed, why):
    with pytest.raises(BadTiming) as raised:
        read_typed(typed)
    assert raised.value.why == why and raised.value.text("zh")


def test_a_tools_argument_may_have_nothing_after_it():
    assert read_cron(" `0 9 * * 1-5` ") == "0 9 * * 1-5"
    assert read_delay("2 hours") == read_delay("In 2h") == read_delay("+2h") == 7200
    for read, text in [(read_cron, "0 9 * * * x"), (read_cron, "0 0 9 * * 1"), (read_delay, "2h later")]:
        with pytest.raises(BadTiming):
            read(text)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("15:00", "2027-01-01 15:00"),
        ("9:30", "2027-01-02 09:30"),
        ("Tomorrow 15：00", "2027-01-02 15:00"),
        ("tomorrow at 3:00 PM", "2027-01-02 15:00"),
        ("+2d 15:00", "2027-01-03 15:00"),
        ("friday 15:00", "2027-01-01 15:00"),
        ("fri 09:00", "2027-01-08 09:00"),
        ("sat 09:00", "2027-01-02 09:00"),
        ("next week saturday 09:00", "2027-01-09 09:00"),
        ("01-01 09:00", "2028-01-01 09:00"),
        ("02-29 09:00", "2028-02-29 09:00"),
        ("2027-03-01T15:00:00", "2027-03-01 15:00"),
    ],
)
def test_a_moment_needs_no_knowledge_of_today(given, meant):
    at = read_moment(given, SHANGHAI.key, FRIDAY_NOON)
    assert datetime.fromtimestamp(at, SHANGHAI).strftime("%Y-%m-%d %H:%M") == meant


@pytest.mark.parametrize(
    ("given", "why"),
    [
        *(
            (each, Say.MOMENT_OUT_OF_RANGE)
            for each in ("today 09:00", "2025-01-02 15:00", "9999-12-31 23:00")
        ),
        *((each, Say.BAD_MOMENT) for each in ("明天下午三点", "25:00", "02-30 09:00", "soon 09:00", "")),
    ],
)
def test_a_moment_that_cannot_be_is_refused(given, why):
    with pytest.raises(BadTiming) as raised:
        read_moment(given, SHANGHAI.key, FRIDAY_NOON)
    assert raised.value.why == why


@pytest.mark.parametrize(
    "typed",
    [
        "3D打印机明天早上九点检查",
        "5S 检查报告",
        "30m一次，检查构建",
        "in 2 days at 9am check the build",
        "in an hour and a half look",
        "in 1h, then every day, look",
    ],
)
def test_words_that_only_begin_like_a_delay_go_to_the_agent(typed):
    assert read_typed(typed) is None
