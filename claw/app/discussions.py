"""The discussions' desk, which most nodes never need."""

from collections.abc import Callable, Mapping

import trio

from claw.config.settings import Settings
from claw.core.discussions import Discussions
from claw.core.inbound import Frame
from claw.core.keys import ChatKey
from claw.core.outbound import Outbound
from claw.core.pool import TurnPool
from claw.core.supervision import keep_running
from claw.delivery.outbox import Outbox


class LazyDesk:
    """Opens the desk for the first frame. Until then none of `claw.discussion` is imported."""

    def __init__(self, settings: Settings, runner: TurnPool, outboxes: Mapping[str, Outbox]) -> None:
        self._settings = settings
        self._runner = runner
        self._outboxes = outboxes
        self._desk: Discussions | None = None
        self._nursery: trio.Nursery | None = None  # set while it serves
        self.node_id: Callable[[], str] = lambda: settings.clawmessenger.node_id

    @property
    def live(self) -> int:
        return self._desk.live if self._desk else 0

    async def serve(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Frames may come once this has started. Cancelling it ends every discussion, and sends nothing."""
        async with trio.open_nursery() as self._nursery:
            try:
                task_status.started()
                await trio.sleep_forever()
            finally:
                self._nursery = None

    def deliver_nowait(self, frame: Frame, *, from_coordinator: bool) -> None:
        if self._nursery is None:
            return  # at a shutdown the router may outlast the desk by a moment; the coordinator retries
        if self._desk is None:
            from claw.discussion.desk import Desk

            self._desk = desk = Desk(self._settings, self._runner, self.node_id, self._send)
            self._nursery.start_soon(keep_running, "desk", desk.serve)
        self._desk.deliver_nowait(frame, from_coordinator=from_coordinator)

    async def _send(self, chat: ChatKey, item: Outbound) -> None:
        await self._outboxes[chat.account].send(chat, item)
