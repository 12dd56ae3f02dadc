"""The actor tree, and the order in which it unwinds."""

import os
from collections.abc import Awaitable, Callable, Mapping

import trio
from msgspec import Struct

from claw.agents.pool import Pool
from claw.app.files import ScreenedFiles
from claw.app.released import as_registry
from claw.attachments.fetcher import Fetcher
from claw.attachments.transcriber import VoiceTranscriber
from claw.chat.access import Policy
from claw.chat.background_watch import BackgroundWatch
from claw.chat.chat import Chat
from claw.chat.names import Names
from claw.chat.offers import Offers
from claw.chat.questions import Questions
from claw.chat.race.upkeep import RaceUpkeep
from claw.chat.router import Router
from claw.chat.services import Services
from claw.chat.signing_in import SignIn
from claw.config.profiles import ProfileFile
from claw.config.routing import Routings
from claw.config.settings import Settings
from claw.core.capabilities import EndsAllCommands
from claw.core.files import Download, Files, Transcriber
from claw.core.keys import ChatKey
from claw.core.link import KeepsCopies, Link, LooksUpNames
from claw.core.outbound import File, Outbound, Text
from claw.core.supervision import keep_running
from claw.core.turns import Agents
from claw.delivery.long_texts import LongTexts
from claw.delivery.outbox import Outbox
from claw.discussion.local import LocalRoundtables
from claw.discussion.router import DiscussionRouter
from claw.links.actor import LinkActor
from claw.store.store import Store
from claw.texts import Say
from claw.workspace.actor import Workspaces

# Turns unwind within two seconds and agents close within two, so shutdown takes under five.
FLUSH_UNTIL = 2.5


class Account(Struct, frozen=True):
    """One account at a chat service: its link, and who may use it."""

    link: Link
    policy: Policy
    download: Download | None = None  # for a link whose files have no public URL
    node_id: Callable[[], str] | None = None  # for a link that carries discussions: who we are in them
    warning: Callable[[], str | None] | None = None  # what may be amiss even while the link is connected


class App:
    """All of claw's actors, wired together for some agents and accounts. `serve` runs them."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        agents: Agents,
        accounts: Mapping[str, Account],
        files: Files | None = None,
        profiles: ProfileFile | None = None,
        transcriber: Transcriber | None = None,
    ) -> None:
        profiles = profiles or ProfileFile(settings.profiles_file)
        self.pool = Pool(as_registry(agents, profiles), settings.max_concurrent)
        self.outboxes: dict[str, Outbox] = {}
        self.links: dict[str, LinkActor] = {}
        self.warnings: dict[str, Callable[[], str | None]] = {}
        self._policies: dict[str, Policy] = {}
        self._outer: trio.Nursery | None = None  # set while it takes messages
        self._downloads: dict[str, Download] = {}
        self._copies: dict[str, KeepsCopies] = {}
        self._name_lookups: dict[str, LooksUpNames] = {}
        self._fetcher = Fetcher(settings.paths, self._downloads, settings.attachments_of)
        self._transcriber = VoiceTranscriber(settings.transcription, os.environ)
        self._node_id: Callable[[], str] = lambda: settings.clawmessenger.node_id
        workspaces = Workspaces(settings, profiles)
        self.services: Services = Services(
            settings=settings,
            store=store,
            pool=self.pool,
            policies=self._policies,
            outboxes=self.outboxes,
            copies=self._copies,
            files=ScreenedFiles(files or self._fetcher, lambda: self.services),
            transcriber=transcriber or self._transcriber,
            profiles=profiles,
            routings=Routings(settings),
            roundtables=LocalRoundtables(settings, self.pool),
            questions=Questions(store, Names(self._name_lookups)),
            offers=Offers(store, self._copies),
            sign_in=SignIn(store),
            background_watch=BackgroundWatch(store),
            workspaces=workspaces,
            races=RaceUpkeep(settings, store, workspaces, self._chat_if_known),
        )
        self.discussions = DiscussionRouter(settings, self.pool, lambda: self._node_id(), self._send)
        self.router = Router(self.services, self.discussions)
        for name, account in accounts.items():
            self._wire(name, account)

    def add(self, name: str, account: Account) -> None:
        """Take on one more account, even while serving."""
        self._wire(name, account)
        self.router.catch_up(name)
        if self._outer:
            self._outer.start_soon(self.links[name].serve)

    def _wire(self, name: str, account: Account) -> None:
        store = self.services.store
        self._policies[name] = account.policy
        if account.download:
            self._downloads[name] = account.download
        if isinstance(account.link, KeepsCopies):
            self._copies[name] = account.link
        if isinstance(account.link, LooksUpNames):
            self._name_lookups[name] = account.link
        if account.warning:
            self.warnings[name] = account.warning
        if account.node_id:
            self._node_id = account.node_id
        long_texts = LongTexts(self.services.files, lambda key: self.services.chat(key).language)
        self.outboxes[name] = Outbox(name, account.link, store, self._explain_refusal, long_texts)
        self.links[name] = LinkActor(name, account.link, self.outboxes[name], store, self.router)

    async def serve(self, until: Callable[[], Awaitable[object]]) -> None:
        """Run until `until` returns. Then the chats end first, and the links and agents once they have."""
        async with trio.open_nursery() as outer:
            outer.start_soon(self.pool.serve)
            outer.start_soon(self.services.store.pending_writes.serve)
            outer.start_soon(keep_running, "fetcher", self._fetcher.serve)
            outer.start_soon(keep_running, "transcriber", self._transcriber.serve)
            await outer.start(self.services.workspaces.serve)

            async with trio.open_nursery() as chats:
                await chats.start(self.discussions.serve)
                await chats.start(self.router.serve)
                chats.start_soon(keep_running, "background watch", self.services.background_watch.serve)
                chats.start_soon(keep_running, "race upkeep", self.services.races.serve)
                for link in self.links.values():
                    outer.start_soon(link.serve)
                self._outer = outer
                try:
                    await until()
                finally:
                    self._outer = None
                flush_deadline = trio.current_time() + FLUSH_UNTIL
                chats.cancel_scope.cancel()  # takes no more messages, stops the turns, stores their notices

            with trio.move_on_at(flush_deadline):  # whatever is left goes out at the next start
                if isinstance(self.pool.agents, EndsAllCommands):
                    await self.pool.agents.end_all_commands("shutdown")
                self.services.background_watch.forget_all()
                await self.services.workspaces.finish_steps()  # what the stopped turns have changed
                for outbox in list(self.outboxes.values()):
                    await outbox.wait_until_flushed()
            outer.cancel_scope.cancel()

    def _chat_if_known(self, key: ChatKey) -> Chat | None:
        return self.services.chat(key) if key.account in self.outboxes else None

    async def _send(self, chat: ChatKey, item: Outbound) -> None:
        await self.outboxes[chat.account].send(chat, item)

    def _explain_refusal(self, key: ChatKey, item: Text | File, code: int | None) -> str:
        """The notice that stands in for an item. Without a code, claw itself could not send it."""
        chat = self.services.chat(key)
        if isinstance(item, Text):
            return chat.text(Say.REPLY_BROKEN if code is None else Say.REFUSED_BY_IM, code=code)
        phrase = Say.COPY_GONE if code is None else Say.FILE_NOT_SENT
        return chat.text(phrase, name=chat.name(item.name), code=code)
