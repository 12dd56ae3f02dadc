"""The short wait for messages that were sent together with a prompt, and have yet to arrive."""

import trio

from claw.chat.chat import Chat

WAIT = 0.25  # seconds from a message's arrival
EXPECTED_WAIT = 2.5  # seconds, once the link has seen the next message; an album takes it one


class CompanionWait:
    """One job's wait. A companion that arrives replaces the job, and so starts a new wait."""

    def __init__(self, chat: Chat, *, is_needed: bool = True) -> None:
        wait = WAIT if is_needed and chat.abilities.sends_apart else 0
        self._timer = trio.CancelScope(deadline=trio.current_time() + wait)

    def extend(self) -> None:
        if not self._is_over:
            self._timer.deadline = trio.current_time() + EXPECTED_WAIT

    async def wait(self) -> None:
        if not self._is_over:
            with self._timer:
                await trio.sleep_forever()

    @property
    def _is_over(self) -> bool:
        return self._timer.cancel_called
