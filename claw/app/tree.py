"""The actor tree, and the order in which it unwinds."""

import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from http import HTTPStatus

import trio
from msgspec.structs import replace

from claw.agents.pool import Pool
from claw.agents.registry import Registry
from claw.app.accounts import Account, ServedAccounts
from claw.app.files import ScreenedFiles
from claw.app.released import as_registry
from claw.attachments.fetcher import Fetcher
from claw.attachments.transcriber import VoiceTranscriber
from claw.chat.background_watch import BackgroundWatch
from claw.chat.chat import Chat
from claw.chat.names import Names
from claw.chat.offers import Offers
from claw.chat.questions import Questions
from claw.chat.race.upkeep import RaceUpkeep
from claw.chat.renames import Renames
from claw.chat.router import Router
from claw.chat.services import Services
from claw.chat.signing_in import SignIn
from claw.config.profiles import ProfileFile
from claw.config.project_roots import found_projects
from claw.config.routing import Routings
from claw.config.settings import Settings
from claw.core.capabilities import EndsAllCommands
from claw.core.files import Files, Transcriber
from claw.core.keys import ChatKey
from claw.core.link import Link
from claw.core.outbound import File, Outbound, Text
from claw.core.supervision import keep_running
from claw.core.turns import Agents
from claw.delivery.long_texts import LongTexts
from claw.delivery.outbox import Outbox
from claw.discussion.local import LocalRoundtables
from claw.discussion.on_demand import DiscussionsOnDemand
from claw.links.actor import LinkActor
from claw.store.database import StoreError
from claw.store.store import Store
from claw.texts import Say
from claw.workspace.actor import Workspaces

__all__ = ["Account", "App"]

# Turns unwind within two seconds and agents close within two, so shutdown takes under five.
FLUSH_UNTIL = 2.5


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
        self.accounts = served = ServedAccounts(
            self._make_outbox, self._make_link_actor, lambda: self.services.settings.approvers
        )
        self.outboxes, self.links, self.warnings = served.outboxes, served.links, served.warnings
        self._outer: trio.Nursery | None = None  # set while it takes messages
        self._fetcher = Fetcher(
            settings.paths, served.downloads, lambda account: self.services.settings.attachments_of(account)
        )
        self._transcriber = VoiceTranscriber(settings.transcription, os.environ)
        self._roundtables = LocalRoundtables(settings, self.pool)
        workspaces = Workspaces(settings, profiles)
        self.services: Services = Services(
            settings=settings,
            store=store,
            pool=self.pool,
            policies=served.policies,
            outboxes=self.outboxes,
            all_outboxes=served.all_outboxes,
            copies=served.copies,
            files=ScreenedFiles(files or self._fetcher, lambda: self.services),
            transcriber=transcriber or self._transcriber,
            profiles=profiles,
            renames=Renames(profiles, store.database),
            routings=Routings(settings),
            roundtables=self._roundtables,
            questions=Questions(store, Names(served.name_lookups)),
            offers=Offers(store, served.copies),
            sign_in=SignIn(store),
            background_watch=BackgroundWatch(store),
            workspaces=workspaces,
            races=RaceUpkeep(settings, store, workspaces, self._chat_if_known),
            find_projects=self._find_projects,
        )
        self.discussions = DiscussionsOnDemand(settings, self.pool, self._node_id, self._send)
        self.router = Router(self.services, self.discussions)
        self._follow_named_projects()
        with suppress(StoreError):  # the first task tries again
            self.services.renames.follow()
        for name, account in accounts.items():
            self.accounts.put(name, account)

    def add(self, name: str, account: Account) -> None:
        """Take on one more account, even while serving. One that is served already gets the new link."""
        is_new = name not in self.accounts.all_outboxes
        self.accounts.put(name, account)
        if is_new:  # otherwise what is open in it belongs to turns that still run
            self.router.catch_up(name)
        else:
            self.router.resume_timers()
        if self._outer:
            self.accounts.start(name, self._outer)

    async def reconfigure(self, settings: Settings) -> None:
        """Use other settings for all work that has yet to start. It adds and removes no account."""
        self.services.profiles.move_to(settings.profiles_file)
        self.services.routings.reconfigure(settings)
        self._transcriber.reconfigure(settings.transcription)
        self._hand_out(settings)
        self._follow_named_projects()
        for name, account in self.accounts.by_name.items():
            self.accounts.set_policy(name, account.policy)
        await self.pool.resize(settings.max_concurrent)

    def _hand_out(self, settings: Settings) -> None:
        services = self.services
        services.settings = services.workspaces.settings = services.races.settings = settings
        self._roundtables.settings = settings
        self.discussions.reconfigure(settings)
        if isinstance(self.pool.agents, Registry):
            self.pool.agents.reconfigure(settings)

    def _follow_named_projects(self) -> None:
        """A repository under `projectRoots` keeps its chats and threads when the config file names it.

        Chats do not follow the other way, since removing a project must put its users out.
        """
        if named := self.services.settings.projects:
            places = {each.found_place: each.place for each in reversed(named)}  # the first name counts
            with suppress(StoreError):  # the next reload or start tries again
                self.services.store.chats.rename_places(places)

    async def _find_projects(self) -> None:
        settings = self.services.settings
        found = tuple(await trio.to_thread.run_sync(found_projects, settings, abandon_on_cancel=True))
        if self.services.settings is settings and found != settings.found_projects:
            self._hand_out(replace(settings, found_projects=found))

    def _make_outbox(self, name: str, link: Link) -> Outbox:
        long_texts = LongTexts(self.services.files, lambda key: self.services.chat(key).language)
        return Outbox(name, link, self.services.store, self._explain_refusal, long_texts)

    def _make_link_actor(self, name: str, link: Link, outbox: Outbox) -> LinkActor:
        return LinkActor(name, link, outbox, self.services.store, self.router)

    def _node_id(self) -> str:
        known = [account.node_id for account in self.accounts.by_name.values() if account.node_id]
        return known[-1]() if known else self.services.settings.clawmessenger.node_id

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
                for name in self.links:
                    self.accounts.start(name, outer)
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
        await self.accounts.all_outboxes[chat.account].send(chat, item)

    def _explain_refusal(self, key: ChatKey, item: Text | File, code: int | None) -> str:
        """The notice that stands in for an item. Without a code, claw itself could not send it."""
        chat = self.services.chat(key)
        if isinstance(item, Text):
            return chat.text(Say.REPLY_BROKEN if code is None else Say.REFUSED_BY_IM, code=code)
        if code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
            return chat.text(Say.FILE_TOO_LARGE_FOR_IM, name=chat.name(item.name), size=item.size / 2**20)
        if code == HTTPStatus.FORBIDDEN:
            return chat.text(Say.FILES_NOT_PERMITTED, name=chat.name(item.name))
        phrase = Say.COPY_GONE if code is None else Say.FILE_NOT_SENT
        return chat.text(phrase, name=chat.name(item.name), code=code)
