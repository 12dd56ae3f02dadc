"""What the routes of projects and chat accounts keep between requests."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import trio

from claw.texts import Phrase

if TYPE_CHECKING:
    from claw.config.editing import Edit, Edited
    from claw.links.clawmessenger.setup import BindingRequest
    from claw.web.setup.scan import PageScan


class LiveConfig(Protocol):
    """The config file of the running claw. `claw.app.reloading.Reloader` is it, and explains each member."""

    @property
    def environ(self) -> Mapping[str, str]: ...

    @property
    def is_waiting(self) -> bool: ...

    @property
    def file_problems(self) -> tuple[str, ...]: ...

    def why_on_hold(self, account: str) -> Phrase | None: ...

    def forget_node(self) -> None: ...

    async def edit(self, edit: "Edit") -> "Edited": ...


class SetupState:
    """The way to the config file, and the ClawMessenger registration and the scan that wait for a person."""

    def __init__(self, config: LiveConfig | None = None) -> None:
        self.config = config  # None in a program that gives claw its settings itself
        self.approval: BindingRequest | None = None
        self.offered_owner = ""  # whom the server has named in place of the saved owner
        self.scan: PageScan | None = None  # the latest, until the page closes it
        self.tasks: trio.Nursery | None = None  # in which a scan runs, since it outlasts each request

    async def serve(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        """Run until cancelled, which also ends a scan."""
        try:
            async with trio.open_nursery() as self.tasks:
                task_status.started()
                await trio.sleep_forever()
        finally:
            self.scan = self.tasks = None
