"""The discussions of a node that may never have one, and so should not keep their code in memory."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import trio

from claw.config.settings import Settings
from claw.core.inbound import Frame
from claw.core.keys import ChatKey
from claw.core.outbound import Outbound
from claw.core.pool import TurnPool

if TYPE_CHECKING:
    from claw.discussion.router import DiscussionRouter


class DiscussionsOnDemand:
    """Stands for a `DiscussionRouter` with the same arguments, which it starts for the first frame."""

    def __init__(
        self,
        settings: Settings,
        pool: TurnPool,
        node_id: Callable[[], str],
        send: Callable[[ChatKey, Outbound], Awaitable[None]],
    ) -> None:
        self._settings, self._pool, self._node_id, self._send = settings, pool, node_id, send
        self._router: DiscussionRouter | None = None
        self._is_needed = trio.Event()

    @property
    def router(self) -> "DiscussionRouter":
        if self._router is None:
            from claw.discussion.router import DiscussionRouter

            self._router = DiscussionRouter(self._settings, self._pool, self._node_id, self._send)
            self._is_needed.set()
        return self._router

    @property
    def live(self) -> int:
        return self._router.live if self._router else 0

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings
        if self._router:
            self._router.reconfigure(settings)

    def deliver_nowait(self, frame: Frame, *, from_coordinator: bool) -> None:
        self.router.deliver_nowait(frame, from_coordinator=from_coordinator)

    async def serve(self, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        task_status.started()
        await self._is_needed.wait()
        await self.router.serve()
