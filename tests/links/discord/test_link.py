"""The connection: resuming, close codes, and the daily log-ins."""

import pytest
import trio

from claw.core.link import LinkDown, LinkStopped
from claw.links import gateway, inbox
from claw.links.gateway import Logins
from tests.fakes.discord import BOT, GENERAL

DAY = 86_400


@pytest.mark.parametrize(
    ("fault", "resumes"),
    [
        (lambda fake: fake.cut(), True),
        (lambda fake: fake.go_silent(), True),
        (lambda fake: fake.ask_to_reconnect(), True),
        (lambda fake: fake.invalidate(resumable=True), True),
        (lambda fake: fake.close(1000), True),
        (lambda fake: fake.close(4008), True),
        (lambda fake: fake.invalidate(), False),
        (lambda fake: fake.close(4009), False),
    ],
    ids=["cut", "silent", "op 7", "op 9 resumable", "1000", "4008", "op 9", "4009"],
)
async def test_what_is_said_while_the_connection_is_lost_arrives_in_order(
    rig, fake, fault, resumes, idle_clock
):
    await rig.hear("before")
    fault(fake)
    assert isinstance(await rig.next(), LinkDown)
    fake.say("one"), fake.say("two")
    assert await rig.connect() == "connected"
    fake.say("three")
    assert [(await rig.next()).text for _ in range(3)] == ["one", "two", "three"]
    assert (fake.resumes, len(fake.identifies)) == ((1, 1) if resumes else (0, 2))


async def test_neither_a_heartbeat_nor_a_resume_passes_what_is_not_on_disk(rig, fake, idle_clock):
    recorded = fake.say("recorded")
    await rig.next()
    async with rig.disk:
        press = fake.press(recorded, custom_id="/stop")  # no history would bring this back
        fake.say("a notice, which is done at once", channel=GENERAL, type=7)
        beats = fake.heartbeats
        await fake.until(lambda: fake.heartbeats > beats + 1)
        assert press.answer == {"type": 6}
        assert (fake.confirmed(recorded), fake.confirmed(press)) == (True, False)
        await rig.kill()
    await rig.connect()
    event = await rig.next()
    assert (event.text, event.pressed, len(fake.identifies)) == ("/stop", True, 1)


async def test_resumes_that_keep_failing_give_way_to_a_login_but_an_outage_does_not_count(
    rig, fake, monkeypatch, idle_clock
):
    fake.cut()
    await rig.next()
    fake.reachable = False
    for _ in range(gateway.MAX_RESUMES + 1):
        assert isinstance(await rig.connect(), LinkDown)
    fake.reachable = True
    assert (await rig.connect(), fake.resumes) == ("connected", 1)

    fake.cut()
    await rig.next()
    monkeypatch.setattr(fake, "_on_resume", lambda *_: None)  # it is never answered
    idle_clock.step = 0.5
    for _ in range(gateway.MAX_RESUMES):
        assert isinstance(await rig.connect(), LinkDown)
    assert (await rig.connect(), len(fake.identifies)) == ("connected", 2)


async def test_without_the_content_intent_it_warns_resumes_and_notices_when_that_is_turned_on(
    offline, fake, idle_clock
):
    rig, fake.content_intent = offline, False
    assert await rig.connect() == "connected"
    assert (await rig.hear("hi", channel=GENERAL, mention=True)).text == "hi"
    assert "Message Content" in rig.link.warning()
    await rig.kill()
    assert (await rig.connect(), len(fake.identifies)) == ("connected", 1)
    await rig.kill()
    fake.content_intent = True
    await rig.connect()
    assert (await rig.hear("no mention", channel=GENERAL)).text == "no mention"
    assert rig.link.warning() is None
    fake.close(4014)  # whatever the application's flags say
    await rig.next()
    assert await rig.connect() == "connected" and "Message Content" in rig.link.warning()


async def test_a_replay_of_more_events_than_the_inbox_holds_arrives_whole(rig, fake, idle_clock):
    first = fake.say("first")
    await rig.next()
    await rig.kill()
    fake.heartbeat_interval = 40
    for _ in range(inbox.MAX_WAITING + 10):
        fake.say("a notice", type=7)
    fake.press(first, custom_id="/stop")
    fake.held_routes.add("history")  # which all of them wait for
    assert await rig.connect() == "connected"
    await trio.sleep(1)
    fake.release("history")
    assert (await rig.next()).text == "/stop"


async def test_a_replay_that_never_gets_further_gives_way_to_a_login(rig, fake, idle_clock):
    fake.fail("channel", 500, channel=GENERAL, times=99)
    fake.press(fake.say(sender=BOT, channel=GENERAL, age=60), custom_id="/stop")
    assert isinstance(await rig.next(), LinkDown)
    for _ in range(gateway.MAX_RESUMES):
        if await rig.connect() == "connected":
            assert isinstance(await rig.next(), LinkDown)
    assert (await rig.connect(), len(fake.identifies)) == ("connected", 2)
    assert (await rig.hear("hi")).text == "hi"


async def test_a_reset_token_and_a_final_close_code_stop_the_link(rig, fake, idle_clock):
    fake.close(4011)
    stopped = await rig.next()
    assert isinstance(stopped, LinkStopped) and "4011" in str(stopped) and "4011" in stopped.chinese
    fake.token += "x"
    stopped = await rig.connect()
    assert isinstance(stopped, LinkStopped) and "Reset Token" in str(stopped)


async def test_a_crash_loop_resumes_and_keeps_the_last_logins(rig, fake, idle_clock):
    for _ in range(3):
        await rig.kill()
        assert await rig.connect() == "connected"
    assert len(fake.identifies) == 1

    await rig.kill()
    fake.expire_sessions()
    assert "new connection" in str(await rig.connect())
    fake.starts_left = 30
    assert "logged in very often" in str(await rig.connect())
    rig.notes["last.login"] = "0"  # long ago
    fake.starts_left = gateway.RESERVED_LOGINS
    down = await rig.connect()
    assert "waits 240 min" in str(down) and "240 分钟" in down.chinese
    assert len(fake.identifies) == 1
    fake.starts_left += 1
    await trio.sleep(fake.identify_gap)
    assert await rig.connect() == "connected"


@pytest.mark.parametrize("left", [1000, 300, 40])
def test_a_whole_day_of_crashes_neither_uses_the_logins_up_nor_locks_the_bot_out(left):
    times = [0]
    for now in range(0, DAY, 2):
        if Logins(1000, left, (DAY - now) * 1000).wait(now - times[-1]) <= 0:
            left -= 1
            times.append(now)
    gaps = [later - earlier for earlier, later in zip(times, [*times[1:], DAY], strict=True)]
    assert left >= gateway.RESERVED_LOGINS
    assert min(gaps[:-1]) > 5 and max(gaps) < 2 * DAY / len(times)
