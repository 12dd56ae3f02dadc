import trio

from claw.core.alarms import Alarms


async def test_each_alarm_rings_once_at_its_own_time_unless_cleared(nursery, autojump_clock):
    alarms, rung = Alarms(10), []
    cleared, kept, set_again = (lambda n=n: rung.append((n, trio.current_time())) for n in "abc")
    nursery.start_soon(alarms.serve)
    for call in (set_again, cleared, kept):
        alarms.set(call)
        await trio.sleep(1)
    alarms.clear(cleared)
    alarms.clear(set_again)
    alarms.set(set_again)
    await trio.sleep(97)
    alarms.set(kept)
    await trio.sleep(100)
    assert rung == [("b", 12), ("c", 13), ("b", 110)]
