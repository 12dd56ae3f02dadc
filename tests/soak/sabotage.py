"""Bugs that can be put into the soak's claw, to prove that the soak notices them."""

from contextlib import suppress

import trio

from claw.chat.access import Roster
from claw.chat.background import BackgroundCommands
from claw.chat.turn.prompt import Prompt
from claw.chat.turn.run import AgentRun
from claw.core.link import SendLater
from claw.core.outbound import File
from claw.delivery.outbox import Outbox
from claw.store.messages import Messages
from tests.soak.tap import wrap


def forget_messages():
    @wrap(Messages, "record")
    def _(record, messages, event):
        messages._db.write("DELETE FROM messages WHERE id = ?", event.ref.id)
        return record(messages, event)


def never_retry():
    @wrap(Outbox, "_hand_over")
    async def _(hand_over, *args):
        with suppress(SendLater):
            return await hand_over(*args)
        return None


def send_files_twice():
    @wrap(Outbox, "_hand_over")
    async def _(hand_over, outbox, chat, item):
        if isinstance(item, File):
            await hand_over(outbox, chat, item)
        return await hand_over(outbox, chat, item)


def allow_everyone():
    Roster.allows = lambda self, user: True


def hold_streamed_answers():
    """The answer is never saved, so whatever ends its message loses it."""

    @wrap(AgentRun, "answer")
    async def _(answer, run, setup, slot):
        text = await answer(run, setup, slot)
        if "please stream" in setup.text:
            await trio.sleep_forever()
        return text


def leave_commands():
    async def end_nothing(self, threads):
        return []

    BackgroundCommands.end = end_nothing


def fetch_one_file():
    Prompt.files = property(lambda prompt: prompt.attachments[:1])


BUGS = {
    bug.__name__: bug
    for bug in (
        forget_messages,
        never_retry,
        send_files_twice,
        allow_everyone,
        hold_streamed_answers,
        leave_commands,
        fetch_one_file,
    )
}
