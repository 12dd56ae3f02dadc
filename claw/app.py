"""The actor tree: the only place where actors are wired together."""

import os
import shlex
import shutil
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial

import trio
from msgspec import Struct

from claw.agents.pool import Pool
from claw.attachments.fetcher import Fetcher
from claw.chat.access import Policy
from claw.chat.chat import Chat, Services
from claw.chat.router import Router
from claw.chat.texts import Language, Say
from claw.config.file import update_config
from claw.config.settings import CLAWMESSENGER, WEB, Settings
from claw.core.errors import ClawError
from claw.core.files import Download, Files
from claw.core.keys import ChatKey
from claw.core.link import Link
from claw.core.log import log
from claw.core.outbound import File, Text
from claw.core.supervision import keep_running
from claw.core.turns import Agent, AgentError, Failure
from claw.delivery.outbox import Outbox
from claw.links.actor import CONNECTING, LinkActor
from claw.service.heartbeat import Heartbeat, Report
from claw.service.notify import Notifier
from claw.service.orphans import MARK_VARIABLE
from claw.service.ownership import Owner
from claw.store.database import StoreError
from claw.store.store import Store
from claw.store.upkeep import keep_up
from claw.web import switch

# Turns unwind within two seconds and agents close within two, so shutdown takes under five.
FLUSH_UNTIL = 2.5


class Account(Struct, frozen=True):
    link: Link
    policy: Policy
    download: Download | None = None  # for a link whose files have no public URL


class App:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        agent: Agent,
        accounts: Mapping[str, Account],
        files: Files | None = None,
    ) -> None:
        self.pool = Pool(agent, settings.max_concurrent)
        self.outboxes: dict[str, Outbox] = {}
        self.links: dict[str, LinkActor] = {}
        self._policies: dict[str, Policy] = {}
        self._edges: trio.Nursery | None = None
        self._downloads: dict[str, Download] = {}
        self._fetcher = Fetcher(settings.paths, self._downloads)
        self.services = Services(
            settings, store, self.pool, self._policies, self.outboxes, files or self._fetcher
        )
        self.router = Router(self.services)
        for name, account in accounts.items():
            self._wire(name, account)

    def add(self, name: str, account: Account) -> None:
        """Take on one more account, even while serving. Raises `StoreError`, and then has not."""
        self._wire(name, account)
        if self._edges is None:
            return
        try:  # the router has looked for what a crash left unfinished, and passed this account over
            for key in {message.chat for message in self.services.store.messages.unfinished()}:
                if key.account == name:
                    Chat(key, self.services).end_unfinished("unknown", Say.RESTARTED)
        except StoreError:
            del self.links[name], self.outboxes[name]
            raise
        self._edges.start_soon(self.links[name].serve)

    def _wire(self, name: str, account: Account) -> None:
        store = self.services.store
        self._policies[name] = account.policy
        if account.download:
            self._downloads[name] = account.download
        self.outboxes[name] = Outbox(name, account.link, store, self._explain_refusal)
        self.links[name] = LinkActor(name, account.link, self.outboxes[name], store, self.router.route)

    async def serve(self, until: Callable[[], Awaitable[object]]) -> None:
        """Run until `until` returns, then unwind from the inside out."""
        async with trio.open_nursery() as edges:
            self._edges = edges
            edges.start_soon(self.pool.serve)
            edges.start_soon(keep_running, "fetcher", self._fetcher.serve)
            for link in self.links.values():
                edges.start_soon(link.serve)

            async with trio.open_nursery() as chats:
                chats.start_soon(self.router.serve)
                await until()
                flush_deadline = trio.current_time() + FLUSH_UNTIL
                chats.cancel_scope.cancel()  # takes no more messages, stops the turns, stores their notices

            with trio.move_on_at(flush_deadline):  # whatever is left goes out at the next start
                for outbox in list(self.outboxes.values()):
                    await outbox.wait_until_flushed()
            edges.cancel_scope.cancel()

    def report(self) -> Report:
        """What `claw status` shows. Each trouble is a sentence, or None."""
        links = {name: link.trouble for name, link in self.links.items()}
        agents = {"codex": self._agent_trouble("en")}
        troubles = [*links.items(), *agents.items(), ("store", self.services.store.database.trouble)]
        details = {
            "links": {name: {"connected": not why, "trouble": why} for name, why in links.items()},
            "agents": {name: {"healthy": not why, "trouble": why} for name, why in agents.items()},
            "activeTasks": self.pool.statistics().active,
            "queuedTasks": self.router.queued,
        }
        problems = tuple(f"{name}: {why}" for name, why in troubles if why)
        return Report(details, problems, settled=CONNECTING not in links.values())

    def health(self) -> Mapping[str, object]:
        """What the web chat shows: the report, with an agent's trouble in both languages."""
        report, english = self.report(), self._agent_trouble("en")
        trouble = english and {"en": english, "zh": self._agent_trouble("zh")}
        return {
            "state": "degraded" if report.problems else "running",
            "links": report.details["links"],
            "agents": {"codex": {"healthy": not trouble, "trouble": trouble}},
        }

    def _agent_trouble(self, language: Language) -> str | None:
        if (failure := self.pool.agent.trouble) is None:
            return None
        words = Say[failure.name].text(language, detail="")
        if failure is Failure.SIGNED_OUT:
            return words.replace("`codex ", f"`{_codex_command(self.services.settings)} ")
        return words

    def _explain_refusal(self, key: ChatKey, item: Text | File, code: int | None) -> str:
        chat = Chat(key, self.services)
        if isinstance(item, Text):
            return chat.words(Say.REFUSED_BY_IM, code=code)
        return chat.words(
            Say.COPY_GONE if code is None else Say.FILE_NOT_SENT, name=chat.name(item.name), code=code
        )


class WebSwitch:
    """Adds the web chat to the app when it is first wanted. Until then none of its libraries is imported."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._listener: socket.socket | None = None

    def turn_on(self) -> int:
        """Return the port, which takes connections from now on. Raises `ClawError`."""
        if self._listener is None:
            settings, store = self._app.services.settings, self._app.services.store
            with ExitStack() as on_failure:
                listener = on_failure.enter_context(switch.listen(settings.web.port))
                from claw.web.link import WebLink
                from claw.web.site import Site

                link = WebLink(Site(settings, store, self._app.health), listener)
                self._app.add(WEB, Account(link, Policy((switch.USER,)), link.download))
                on_failure.pop_all()
            self._listener = listener
        return int(self._listener.getsockname()[1])

    def look(self) -> None:
        """Answer `claw web`, if it is waiting."""
        store = self._app.services.store
        with suppress(StoreError):
            if request := switch.pending(store):
                try:
                    answer = switch.Answer(request, self.turn_on())
                except ClawError as error:
                    answer = switch.Answer(request, trouble=str(error))
                switch.answer(store, answer)

    def close(self) -> None:
        if self._listener:
            self._listener.close()


async def run(settings: Settings, store: Store, owner: Owner, announce_web: Callable[[int], None]) -> None:
    """Serve the configured accounts with the real agent, until a signal or `claw stop`."""
    app = App(settings, store, _agent(settings, owner), _accounts(settings))
    web = WebSwitch(app)

    def look_and_report() -> Report:
        web.look()  # on the heartbeat's wake-up, so that an idle claw has no second one
        return app.report()

    heartbeat = Heartbeat(settings.paths, owner, Notifier(os.environ), look_and_report)
    with closing(web), trio.open_signal_receiver(*_stop_signals()) as signals:
        if settings.starts_with_web:
            announce_web(web.turn_on())
        async with trio.open_nursery() as chores:
            chores.start_soon(_stop_on_signal, signals, heartbeat)
            chores.start_soon(keep_running, "heartbeat", heartbeat.serve)
            chores.start_soon(keep_running, "upkeep", partial(keep_up, store, settings.max_message_age))
            log.info("claw started")
            await app.serve(until=heartbeat.stop_requested)
            chores.cancel_scope.cancel()
    log.info("claw stopped")


def _stop_signals() -> list[signal.Signals]:
    """A closed terminal stops claw too, unless `nohup` said otherwise."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, signal.SIGINT, *hangup]


async def _stop_on_signal(signals: AsyncIterator[int], heartbeat: Heartbeat) -> None:
    await anext(signals)
    heartbeat.ask_to_stop()


def _agent(settings: Settings, owner: Owner) -> Agent:
    from claw.agents.codex.agent import CodexAgent

    return CodexAgent(settings.codex_bin, {**os.environ, MARK_VARIABLE: owner.mark})


def _codex_command(settings: Settings) -> str:
    """What the user must type: the Codex that was installed with claw is not on PATH."""
    from claw.agents.codex.launch import find_codex

    if not shutil.which("codex"):
        with suppress(AgentError):
            return shlex.quote(str(find_codex(settings.codex_bin, os.environ)))
    return "codex"


def _accounts(settings: Settings) -> dict[str, Account]:
    """A link is imported only if it is configured."""
    accounts = {}
    if (node := settings.clawmessenger).token:
        from claw.links.clawmessenger.link import ClawMessengerLink

        link = ClawMessengerLink(node, lambda token: update_config(settings.paths.config, {"token": token}))
        accounts[CLAWMESSENGER] = Account(link, Policy(node.allow_from, node.coordinator_id))
    return accounts
