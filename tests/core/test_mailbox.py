import pytest
import trio
import trio.testing

from claw.core.mailbox import Mailbox, MailboxClosed


async def test_a_request_gets_the_first_answer_or_the_error(nursery):
    mailbox = Mailbox(1)

    async def actor():
        async for question, reply in mailbox:
            if question == "fail":
                reply.fail(KeyError())
            assert reply.send(question.upper()) == (question != "fail")
            assert not reply.send("again")

    nursery.start_soon(actor)
    assert await mailbox.ask(lambda reply: ("hi", reply)) == "HI"
    with pytest.raises(KeyError):
        await mailbox.ask(lambda reply: ("fail", reply))


@pytest.mark.parametrize("answer_after", range(4))
@pytest.mark.parametrize("cancel_after", range(6))
async def test_the_actor_knows_whether_a_cancelled_caller_got_the_answer(cancel_after, answer_after):
    mailbox, scope, sent, received = Mailbox(1), trio.CancelScope(), [], []

    async def pause(steps):
        for _ in range(steps):
            await trio.lowlevel.checkpoint()

    async def actor():
        async for reply in mailbox:
            await pause(answer_after)
            if reply.send("slot"):
                sent.append("slot")

    async def caller():
        with scope:
            received.append(await mailbox.ask(lambda reply: reply))
        mailbox.close()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(actor)
        nursery.start_soon(caller)
        await pause(cancel_after)
        scope.cancel()
    assert sent == received


async def test_work_for_a_cancelled_caller_is_cancelled(autojump_clock):
    mailbox = Mailbox(1)
    with trio.move_on_after(5):
        await mailbox.ask(lambda reply: reply)
    reply = await anext(aiter(mailbox))
    with trio.fail_after(1), reply.while_wanted():
        await trio.sleep_forever()
    assert not reply.is_open


async def test_nobody_waits_for_an_actor_that_has_ended_and_it_can_start_again():
    mailbox = Mailbox(1)

    async def ask():
        with pytest.raises(MailboxClosed):
            await mailbox.ask(lambda reply: reply)

    async with trio.open_nursery() as nursery:
        with mailbox:
            nursery.start_soon(ask)
            nursery.start_soon(ask)  # this one waits for room
            await trio.testing.wait_all_tasks_blocked()
    await ask()
    await mailbox.notify("unheard")
    with mailbox:
        mailbox.send_nowait("heard")
        assert await anext(aiter(mailbox)) == "heard"


async def test_a_caller_that_is_cancelled_together_with_the_actor_is_only_cancelled():
    mailbox = Mailbox(1)

    async with trio.open_nursery() as nursery:
        with mailbox:
            nursery.start_soon(mailbox.ask, lambda reply: reply)
            await trio.testing.wait_all_tasks_blocked()
            nursery.cancel_scope.cancel()
    assert nursery.cancel_scope.cancelled_caught


async def test_a_cancelled_task_can_notify_and_a_full_mailbox_refuses():
    mailbox = Mailbox(1)
    with trio.CancelScope() as scope:
        scope.cancel()
        await mailbox.notify("done")
    assert len(mailbox) == 1
    with pytest.raises(trio.WouldBlock):
        mailbox.send_nowait("more")
