"""`/steer`: one attempt to add words to a running turn."""

from contextlib import suppress
from functools import partial

import trio
from msgspec.structs import replace

from claw.chat.chat import Chat, Work
from claw.chat.reading import command_in, prompt_of
from claw.chat.turns.turn import Turn
from claw.core.inbound import Message
from claw.core.turns import AgentError
from claw.store.database import StoreError, persist
from claw.texts import Say

PATIENCE = 30.0  # seconds for the agent to say whether it took the words


def steering_in(work: Work) -> Message | None:
    """The message as a plain prompt, if it is a `/steer` with something to add."""
    typed = command_in(work)
    if isinstance(work, Message) and not work.pressed and typed and typed.name == "steer" and typed.argument:
        return replace(work, text=typed.argument)
    return None


class Steering:
    def __init__(self, chat: Chat, work: Message, turn: Turn) -> None:
        self.work = work
        self.must_queue = False
        self._chat = chat
        self._turn = turn

    async def run(self) -> None:
        """End the message, unless the agent certainly did not get it. In doubt it is never run again."""
        chat, ending, say = self._chat, partial(self._chat.end, self.work), Say.STEER_UNSURE
        await persist(partial(chat.store.messages.mark, chat.key, self.work.ref, "running"))
        with trio.move_on_after(PATIENCE), suppress(AgentError):
            if not await self._turn.steer(prompt_of(self.work)):
                self.must_queue = True
                with suppress(StoreError):  # it only decides how a restart words its notice
                    chat.store.messages.mark(chat.key, self.work.ref, "queued")
                return
            say = Say.STEERED
        await persist(lambda: ending("answered" if say is Say.STEERED else "unknown", chat.words(say)))
