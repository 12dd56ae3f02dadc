"""The actor tree, and the order in which it unwinds."""

from collections.abc import Awaitable, Callable, Mapping

import trio
from msgspec import Struct

from claw.agents.pool import Pool
from claw.app.discussions import LazyDesk
from claw.app.released import as_registry
from claw.app.roundtables import LazyRoundtables
from claw.attachments.fetcher import Fetcher
from claw.chat.access import Policy
from claw.chat.chat import Chat, Services
from claw.chat.router import Router
from claw.config.profiles import ProfileFile
from claw.config.routing import Routings
from claw.config.settings import Settings
from claw.core.files import Download, Files
from claw.core.keys import ChatKey
from claw.core.link import Link
from claw.core.outbound import File, Text
from claw.core.supervision import keep_running
from claw.core.turns import Agents
from claw.delivery.outbox import Outbox
from claw.links.actor import LinkActor
from claw.store.database import StoreError
from claw.store.store import Store
from claw.texts import Say

# Turns unwind within two seconds and agents close within two, so shutdown takes under five.
FLUSH_UNTIL = 2.5


class Account(Struct, frozen=True):
    link: Link
    policy: Policy
    download: Download | None = None  # for a link whose files have no public URL
    node_id: Callable[[], str] | None = None  # for a link that carries discussions: who we are in them
    warning: Callable[[], str | None] | None = None  # what may be amiss even while the link is connected


class App:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        agents: Agents,
        accounts: Mapping[str, Account],
        files: Files | None = None,
        profiles: ProfileFile | None = None,
    ) -> None:
        profiles = profiles or ProfileFile(settings.profiles_file)
        self.pool = Pool(as_registry(agents, profiles), settings.max_concurrent)
        self.outboxes: dict[str, Outbox] = {}
        self.links: dict[str, LinkActor] = {}
        self.warnings: dict[str, Callable[[], str | None]] = {}
        self._policies: dict[str, Policy] = {}
        self._edges: trio.Nursery | None = None
        self._downloads: dict[str, Download] = {}
        self._fetcher = Fetcher(settings.paths, self._downloads)
        self.services = Services(
            settings,
            store,
            self.pool,
            self._policies,
            self.outboxes,
            files or self._fetcher,
            profiles,
            Routings(settings),
            LazyRoundtables(settings, self.pool),
        )
        self.discussions = LazyDesk(settings, self.pool, self.outboxes)
        self.router = Router(self.services, self.discussions)
        for name, account in accounts.items():
            self._wire(name, account)

    def add(self, name: str, account: Account) -> None:
        """Take on one more account, even while serving. Raises `StoreError`, and then has not."""
        self._wire(name, account)
        if self._edges is None:
            return
        try:
            self.router.catch_up(name)
        except StoreError:
            del self.links[name], self.outboxes[name]
            raise
        self._edges.start_soon(self.links[name].serve)

    def _wire(self, name: str, account: Account) -> None:
        store = self.services.store
        self._policies[name] = account.policy
        if account.download:
            self._downloads[name] = account.download
        if account.warning:
            self.warnings[name] = account.warning
        if account.node_id:
            self.discussions.node_id = account.node_id
        self.outboxes[name] = Outbox(name, account.link, store, self._explain_refusal)
        self.links[name] = LinkActor(name, account.link, self.outboxes[name], store, self.router.route)

    async def serve(self, until: Callable[[], Awaitable[object]]) -> None:
        """Run until `until` returns, then unwind from the inside out."""
        async with trio.open_nursery() as edges:
            self._edges = edges
            edges.start_soon(self.pool.serve)
            edges.start_soon(self.services.store.pending_writes.serve)
            edges.start_soon(keep_running, "fetcher", self._fetcher.serve)
            for link in self.links.values():
                edges.start_soon(link.serve)

            async with trio.open_nursery() as chats:
                await chats.start(self.discussions.serve)
                chats.start_soon(self.router.serve)
                await until()
                flush_deadline = trio.current_time() + FLUSH_UNTIL
                chats.cancel_scope.cancel()  # takes no more messages, stops the turns, stores their notices

            with trio.move_on_at(flush_deadline):  # whatever is left goes out at the next start
                for outbox in list(self.outboxes.values()):
                    await outbox.wait_until_flushed()
            edges.cancel_scope.cancel()

    def _explain_refusal(self, key: ChatKey, item: Text | File, code: int | None) -> str:
        chat = Chat(key, self.services)
        if isinstance(item, Text):
            return chat.words(Say.REFUSED_BY_IM, code=code)
        return chat.words(
            Say.COPY_GONE if code is None else Say.FILE_NOT_SENT, name=chat.name(item.name), code=code
        )
