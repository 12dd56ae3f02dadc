"""A process that speaks JSON-RPC, from its first words to its last."""

from collections.abc import Awaitable, Callable

import trio
from msgspec import Raw

from claw.agents.jsonlines import JsonLines
from claw.agents.process import Child
from claw.agents.rpc import Question, Rpc
from claw.core.turns import AgentError, Failure

LAST_WORDS = 0.2  # seconds to read on after the process has exited
KILL_WAIT = 0.4  # seconds for a killed process to go


class Peer:
    def __init__(
        self,
        child: Child,
        on_notification: Callable[[str, Raw], None],
        on_request: Callable[[Question], None],
    ) -> None:
        self._child = child
        self.rpc = Rpc(JsonLines(child.stdin, child.stdout), on_notification, on_request)
        self.hung_up = trio.Event()
        self.version = ""

    async def listen(self) -> None:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._watch_exit, nursery.cancel_scope)
                await self.rpc.run()
                nursery.cancel_scope.cancel()
        finally:
            self.hung_up.set()

    async def greet(self, shake_hands: Callable[[], Awaitable[str]], seconds: float) -> None:
        """`shake_hands` returns the agent's version. Raises `AgentError`."""
        try:
            with trio.fail_after(seconds):
                self.version = await shake_hands()
        except trio.TooSlowError:
            raise AgentError(Failure.CANNOT_START, "it did not answer") from None
        except AgentError as error:
            if error.failure is Failure.AGENT_DIED:
                raise AgentError(Failure.CANNOT_START, "it exited at once") from error
            raise

    async def kill(self) -> None:
        """It works in a cancelled task too."""
        self._child.kill()
        with trio.move_on_after(KILL_WAIT, shield=True):
            await self.hung_up.wait()

    async def _watch_exit(self, listening: trio.CancelScope) -> None:
        """A child of a dead agent may hold the pipe open."""
        await self._child.wait()
        listening.deadline = trio.current_time() + LAST_WORDS
