"""The accounts that an app serves. They can come, go and get a new link while it runs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.chat.access import Policy
from claw.core.files import Download
from claw.core.link import KeepsCopies, Link, LooksUpNames
from claw.delivery.outbox import Outbox
from claw.links.actor import LinkActor


class Account(Struct, frozen=True):
    """One account at a chat service: its link, and who may use it."""

    link: Link
    policy: Policy
    download: Download | None = None  # for a link whose files have no public URL
    node_id: Callable[[], str] | None = None  # for a link that carries discussions: who we are in them
    warning: Callable[[], str | None] | None = None  # what may be amiss even while the link is connected


class _LinkTask(Struct, frozen=True):
    """The task that runs one link's actor."""

    scope: trio.CancelScope
    closed: trio.Event


class ServedAccounts:
    """Each account's parts, in tables by its name. The actors hold these tables, and so see every change."""

    def __init__(
        self,
        make_outbox: Callable[[str, Link], Outbox],
        make_actor: Callable[[str, Link, Outbox], LinkActor],
        approvers: Callable[[], Mapping[str, Sequence[str]]],
    ) -> None:
        self.by_name: dict[str, Account] = {}
        self.policies: dict[str, Policy] = {}  # with the approvers that the settings name
        self.links: dict[str, LinkActor] = {}
        self.outboxes: dict[str, Outbox] = {}
        # Also those of removed accounts. An outbox outlasts its link, since running turns hold on to it.
        self.all_outboxes: dict[str, Outbox] = {}
        self.warnings: dict[str, Callable[[], str | None]] = {}
        self.downloads: dict[str, Download] = {}
        self.copies: dict[str, KeepsCopies] = {}
        self.name_lookups: dict[str, LooksUpNames] = {}
        self._make_outbox = make_outbox
        self._make_actor = make_actor
        self._approvers = approvers
        self._tasks: dict[str, _LinkTask] = {}  # the latest of each account

    def put(self, name: str, account: Account) -> None:
        """Add an account, or replace the one of that name. `start` connects it."""
        self.remove(name)
        link, self.by_name[name] = account.link, account
        self.set_policy(name, account.policy)
        if account.download:
            self.downloads[name] = account.download
        if isinstance(link, KeepsCopies):
            self.copies[name] = link
        if isinstance(link, LooksUpNames):
            self.name_lookups[name] = link
        if account.warning:
            self.warnings[name] = account.warning
        if name not in self.all_outboxes:
            self.all_outboxes[name] = self._make_outbox(name, link)
        self.outboxes[name] = self.all_outboxes[name]
        self.links[name] = self._make_actor(name, link, self.outboxes[name])

    def remove(self, name: str) -> None:
        """Close an account's link, and allow nobody there. Its running turns finish, and its data stays."""
        if task := self._tasks.get(name):
            task.scope.cancel()
        tables: list[dict[str, Any]] = [self.by_name, self.policies, self.links, self.outboxes]
        for table in (*tables, self.warnings, self.downloads, self.copies, self.name_lookups):
            table.pop(name, None)

    def set_policy(self, name: str, policy: Policy) -> None:
        """Change who may use an account, and keep its connection."""
        self.by_name[name] = replace(self.by_name[name], policy=policy)
        approvers = (*policy.approvers, *self._approvers().get(name, ()))
        self.policies[name] = replace(policy, approvers=approvers)

    def start(self, name: str, nursery: trio.Nursery) -> None:
        """A service may allow a bot only one connection, so a link waits until the last one has closed."""
        last, link, actor = self._tasks.get(name), self.by_name[name].link, self.links[name]
        task = self._tasks[name] = _LinkTask(trio.CancelScope(), trio.Event())

        async def serve() -> None:
            try:
                if last and not last.closed.is_set():
                    await last.closed.wait()
                with task.scope:
                    self.all_outboxes[name].use(link)
                    await actor.serve()
            finally:
                task.closed.set()

        nursery.start_soon(serve)
