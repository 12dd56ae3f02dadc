import time
from email.utils import formatdate

import pytest
import trio

from claw.core.link import LinkDown
from claw.core.outbound import Button, Question
from claw.links.telegram.polling import Timing
from claw.net import http
from tests.fakes.telegram import ALICE, BOB, BOT, FORUM, GROUP
from tests.links.telegram.rig import PRIVATE, STRANGER, open_rig


async def test_the_first_backlog_is_skipped_except_for_pairing():
    async with open_rig() as rig:
        for number in range(230):
            rig.fake.say("／Pair ABCD" if number == 150 else "old work")
        assert (await rig.connect()).text == "／Pair ABCD"
        assert await rig.next() == "connected"
        rig.fake.say("new work")
        assert (await rig.next()).text == "new work"


async def test_a_skipped_backlog_stays_skipped_if_it_could_not_be_confirmed():
    async with open_rig() as rig:
        rig.fake.say("old work")
        async with rig.disk:
            rig.fake.say("/pair ABCD")
            await rig.connect()
            rig.fake.fail("getUpdates", 502)
        assert isinstance(await rig.next(), LinkDown)
        assert (await rig.connect()).text == "/pair ABCD"
        assert await rig.next() == "connected"
        await rig.fake.until(lambda: rig.fake.polling)
        rig.fake.say("new work")
        assert (await rig.next()).text == "new work"


async def test_what_lies_before_the_bookmark_is_not_read_again(idle_clock):
    async with open_rig(Timing()) as rig:
        rig.fake.say("skipped by an earlier run")
        rig.notes[f"bookmark:{BOT}"] = "{update_id}::{message[message_id]}".format(**rig.fake.say("this too"))
        rig.fake.send_album(b"one", b"two", caption="new work")
        assert await rig.connect() == "connected"
        assert (await rig.next()).text == "new work"


async def test_what_is_not_yet_recorded_comes_again_after_a_crash():
    async with open_rig() as rig:
        await rig.connect()
        async with rig.disk:
            update = rig.fake.say("work")
            first = await rig.next()
            rig.connection.cancel()
        assert not rig.fake.confirmed(update)
        await rig.connect()
        assert (await rig.next()).ref == first.ref
        await rig.fake.until(lambda: rig.fake.confirmed(update))


@pytest.mark.parametrize("restart", [False, True])
async def test_lower_ids_after_a_silent_week_lose_nothing(restart):
    async with open_rig() as rig:
        await rig.connect()
        update = rig.fake.say("before")
        await rig.next()
        await rig.fake.until(lambda: rig.fake.confirmed(update) and rig.fake.polling)
        if restart:
            rig.connection.cancel()
        rig.fake.next_update_id = 17
        rig.fake.say("after")
        if restart:
            await rig.connect()
        assert (await rig.next()).text == "after"


async def test_age_ignores_a_wrong_clock_of_ours(monkeypatch):
    then, request = int(time.time()) - 86400, http.request

    async def dated(*args, **options):
        response = await request(*args, **options)
        return http.Response(response.status, response.body, {"date": formatdate(then, usegmt=True)})

    monkeypatch.setattr(http, "request", dated)
    async with open_rig() as rig:
        await rig.connect()
        rig.fake.say("hi", date=then - 100)
        assert 100 <= (await rig.next()).age < 200


async def test_an_album_that_spans_polls_is_one_message(idle_clock):
    async with open_rig(Timing(album_pause=0.3)) as rig:
        await rig.connect()
        await rig.fake.until(lambda: rig.fake.polling)
        first = rig.fake.send_photo(b"one", media_group_id="a")
        await rig.fake.until(lambda: not rig.fake.polling)
        rig.fake.send_photo(b"two", media_group_id="a", caption="compare")
        assert not rig.fake.confirmed(first)
        event = await rig.next()
        assert event.text == "compare"
        assert [rig.fake.files[file.handle] for file in event.attachments] == [b"one", b"two"]


async def test_an_album_is_one_message_and_is_confirmed_only_once_it_is_recorded(idle_clock):
    async with open_rig(Timing()) as rig:
        await rig.connect()
        async with rig.disk:
            parts = rig.fake.send_album(b"one", b"two", b"three", caption="compare")
            event = await rig.next()
            assert (event.text, len(event.attachments)) == ("compare", 3)
            assert not any(map(rig.fake.confirmed, parts))
        await rig.fake.until(lambda: all(map(rig.fake.confirmed, parts)))


async def test_slow_albums_of_several_chats_each_stay_whole(idle_clock):
    async with open_rig(Timing()) as rig:
        await rig.connect()
        for step in range(12):
            for sender in [ALICE] * (step < 8) + [BOB] * (step >= 6):
                rig.fake.send_photo(b"x", media_group_id=str(sender), sender=sender)
            await trio.sleep(0.7)
        assert [len((await rig.next()).attachments) for _ in range(2)] == [8, 6]


async def test_an_album_that_is_mixed_with_another_is_still_one_message_after_a_reconnect(idle_clock):
    async with open_rig(Timing()) as rig:
        await rig.connect()
        rig.fake.send_photo(b"one", media_group_id="a")
        rig.fake.send_photo(b"x", media_group_id="b", sender=BOB)
        rig.fake.send_photo(b"two", media_group_id="a", caption="compare")
        await trio.sleep(0.7)
        rig.fake.send_photo(b"y", media_group_id="b", sender=BOB)
        first = await rig.next()
        await trio.sleep(0.2)  # long enough to confirm, while the other album still waits
        rig.connection.cancel()
        await rig.connect()
        rig.fake.say("last")
        again = []
        while (event := await rig.next()).text != "last":
            again.append(event)
        assert first.text == "compare"
        assert {event.ref for event in again if event.chat == PRIVATE} <= {first.ref}


async def test_a_message_before_an_album_does_not_wait_for_it(idle_clock):
    async with open_rig(Timing(album_pause=600)) as rig:
        await rig.connect()
        stop = rig.fake.say("/stop")
        rig.fake.send_album(b"one", b"two")
        assert (await rig.next()).text == "/stop"
        await rig.fake.until(lambda: rig.fake.confirmed(stop))


async def test_an_album_from_a_downtime_is_whole_after_a_quick_reconnect(idle_clock):
    async with open_rig() as rig:
        await rig.connect()
        rig.connection.cancel()
        rig.fake.send_album(b"one", b"two", b"three", age=60)
        rig.fake.lose_reply("getUpdates")
        assert isinstance(await rig.connect(), LinkDown)
        assert await rig.connect() == "connected"
        assert len((await rig.next()).attachments) == 3


async def test_a_first_backlog_is_skipped_whole_even_if_it_comes_in_short_batches():
    async with open_rig(batch_bytes=1000) as rig:
        for _ in range(20):
            rig.fake.say("old work")
        assert await rig.connect() == "connected"
        rig.fake.say("new work")
        assert (await rig.next()).text == "new work"


async def test_an_album_holds_up_its_own_chat_alone(idle_clock):
    async with open_rig(Timing(album_pause=0.6)) as rig:
        await rig.connect()
        rig.fake.send_photo(b"one", media_group_id="a", caption="album")
        rig.fake.say("behind it")
        rig.fake.say("elsewhere", sender=BOB)
        assert (await rig.next()).text == "elsewhere"
        rig.fake.send_photo(b"two", media_group_id="a")
        rig.fake.say("meanwhile", sender=BOB)
        events = [await rig.next() for _ in range(3)]
        assert [(event.text, len(event.attachments)) for event in events] == [
            ("meanwhile", 0),
            ("album", 2),
            ("behind it", 0),
        ]


async def test_an_album_across_the_end_of_a_full_batch_is_one_message():
    async with open_rig() as rig:
        await rig.connect()
        for _ in range(98):
            rig.fake.say("filler")
        for _ in range(4):
            rig.fake.send_photo(b"x", media_group_id="a", age=60)
        assert [len((await rig.next()).attachments) for _ in range(99)] == [0] * 98 + [4]


async def test_a_senseless_update_holds_up_no_other():
    async with open_rig() as rig:
        await rig.connect()
        rig.fake.push(message={"chat": 5})
        rig.fake.say("next")
        assert (await rig.next()).text == "next"


async def test_every_press_is_answered_even_after_one_answer_fails():
    async with open_rig() as rig:
        await rig.connect()
        await rig.link.send(PRIVATE, Question("q", "Run?", (Button("Yes", "/approve q"),)))
        rig.fake.fail("answerCallbackQuery", 400, "query is too old")
        rig.fake.press(rig.fake.sent[0], "Yes")
        rig.fake.press(rig.fake.sent[0], "Yes", sender=BOB)
        rig.fake.presses["bare"] = None
        rig.fake.push(callback_query={"id": "bare", "from": {"id": BOB}})
        await rig.fake.until(lambda: list(rig.fake.presses.values()) == [None, "", ""])


async def test_a_stranger_gets_no_wait_for_an_album_and_no_answer_to_a_press(idle_clock):
    async with open_rig(Timing(album_pause=600)) as rig:
        await rig.connect()
        await rig.link.send(PRIVATE, Question("q", "Run?", (Button("Yes", "/approve q"),)))
        rig.fake.send_album(b"one", b"two", sender=STRANGER)
        for sender in STRANGER, ALICE:
            rig.fake.press(rig.fake.sent[0], "Yes", sender=sender)
        assert [(await rig.next()).pressed for _ in range(3)] == [False, True, True]
        await rig.fake.until(lambda: list(rig.fake.presses.values()) == [None, ""])


async def test_a_silent_connection_is_noticed(idle_clock):
    async with open_rig(Timing(poll=0, grace=1)) as rig:
        await rig.connect()
        rig.fake.go_silent()
        assert isinstance(await rig.next(), LinkDown)


async def test_a_throttled_poll_waits_as_told(idle_clock):
    async with open_rig() as rig:
        rig.fake.fail("getUpdates", 429, retry_after=1)
        assert await rig.connect() == "connected"
        refused, retried = rig.fake.called("getUpdates")[:2]
        assert retried.at - refused.at >= 1


async def test_in_privacy_mode_only_an_admin_gets_a_groups_ordinary_messages():
    async with open_rig(privacy_mode=True, admin_of={FORUM}) as rig:
        await rig.connect()
        rig.fake.say("unseen", chat=GROUP)
        rig.fake.say(f"/status@{rig.fake.username}", chat=GROUP)
        rig.fake.say("seen", chat=FORUM)
        assert [(await rig.next()).text for _ in range(2)] == ["/status", "seen"]
