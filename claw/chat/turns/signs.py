"""How a chat can tell that its prompt waits or runs: its place, typing, previews, or one report."""

from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import trio

from claw.chat.approvals import Asker
from claw.chat.chat import Chat
from claw.chat.turns.preview import Preview
from claw.core.keys import MessageRef
from claw.core.outbound import Progress, Typing
from claw.core.supervision import Wakeup
from claw.core.turns import TurnEvent
from claw.store.database import StoreError
from claw.texts import Say

TYPING_EVERY = 6.0
LONG_TURN = 60.0  # seconds after which a link without previews gets its one progress message


async def keep_typing(chat: Chat) -> NoReturn:
    while True:
        chat.outbox.show(chat.key, Typing())
        await trio.sleep(TYPING_EVERY)


class Signs:
    def __init__(self, chat: Chat, prompt: MessageRef, say: Callable[[str], None], asker: Asker) -> None:
        self.told_to_wait = False
        self.preview = Preview(prompt)
        self._chat = chat
        self._prompt = prompt
        self._say = say
        self._asker = asker
        self._changed = Wakeup()

    def tell_place(self, place: int) -> None:
        chat = self._chat
        if chat.outbox.abilities.shows_place:
            chat.outbox.show(chat.key, Progress(self._prompt, place))
        elif not self.told_to_wait:
            self.told_to_wait = True
            self._say(chat.words(Say.WAITING_FOR_SLOT, place=place))

    def start(self, nursery: trio.Nursery) -> None:
        """They go on until `stop`. A quick turn without previews starts no task."""
        self._nursery = nursery
        self._chat.slow_turns.set(self._on_slow)
        if (every := self._chat.outbox.abilities.preview_pause(self._chat.key)) is not None:
            nursery.start_soon(self._keep_previewing, every)

    def stop(self) -> None:
        self._chat.slow_turns.clear(self._on_slow)
        if self._nursery.child_tasks:
            self._nursery.cancel_scope.cancel()

    def take(self, event: TurnEvent) -> None:
        if self.preview.take(event):
            self._changed.ring()

    def _on_slow(self) -> None:
        self._nursery.start_soon(self._show_life)

    async def _show_life(self) -> NoReturn:
        await trio.lowlevel.checkpoint_if_cancelled()  # a stopped turn may still be unwinding
        if self._chat.outbox.abilities.preview_every is None:
            self._nursery.start_soon(self._report_once)
        await keep_typing(self._chat)

    async def _keep_previewing(self, every: float) -> NoReturn:
        """The first words go out at once. Whatever comes during a pause is shown together after it."""
        while True:
            progress = self.preview.snapshot()
            self._chat.outbox.show(self._chat.key, progress)
            if progress.text or progress.steps:
                await trio.sleep(self.preview.pause(every))
            await self._changed.wait()

    async def _report_once(self) -> None:
        while True:
            await trio.sleep(LONG_TURN)
            if not self._asker.is_waiting:  # or it would be untrue, and would bury the question
                break
        with suppress(StoreError):
            self._say(self._chat.words(Say.STILL_WORKING, steps=self.preview.step_count))
