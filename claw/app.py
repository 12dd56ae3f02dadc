"""The actor tree: the only place where actors are wired together."""

import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial

import trio
from msgspec import Struct

from claw.agents.pool import Pool
from claw.chat.access import Policy
from claw.chat.chat import Chat, Services
from claw.chat.router import Router
from claw.chat.texts import Say
from claw.config.file import update_config
from claw.config.settings import CLAWMESSENGER, Settings
from claw.core.keys import ChatKey
from claw.core.link import Link
from claw.core.log import log
from claw.core.supervision import keep_running
from claw.core.turns import Agent
from claw.delivery.outbox import Outbox
from claw.links.actor import CONNECTING, LinkActor
from claw.service.heartbeat import Heartbeat, Report
from claw.service.notify import Notifier
from claw.service.orphans import MARK_VARIABLE
from claw.service.ownership import Owner
from claw.store.store import Store
from claw.store.upkeep import keep_up

# Turns unwind within two seconds and agents close within two, so shutdown takes under five.
FLUSH_UNTIL = 2.5


class Account(Struct, frozen=True):
    link: Link
    policy: Policy


class App:
    def __init__(
        self, settings: Settings, store: Store, agent: Agent, accounts: Mapping[str, Account]
    ) -> None:
        self.pool = Pool(agent, settings.max_concurrent)
        self.outboxes = {
            name: Outbox(name, account.link, store, self._explain_refusal)
            for name, account in accounts.items()
        }
        policies = {name: account.policy for name, account in accounts.items()}
        self.services = Services(settings, store, self.pool, policies, self.outboxes)
        self.router = Router(self.services)
        self.links = {
            name: LinkActor(name, account.link, self.outboxes[name], store, self.router.route)
            for name, account in accounts.items()
        }

    async def serve(self, until: Callable[[], Awaitable[object]]) -> None:
        """Run until `until` returns, then unwind from the inside out."""
        async with trio.open_nursery() as edges:
            edges.start_soon(self.pool.serve)
            for link in self.links.values():
                edges.start_soon(link.serve)

            async with trio.open_nursery() as chats:
                chats.start_soon(self.router.serve)
                await until()
                flush_deadline = trio.current_time() + FLUSH_UNTIL
                chats.cancel_scope.cancel()  # takes no more messages, stops the turns, stores their notices

            with trio.move_on_at(flush_deadline):  # whatever is left goes out at the next start
                for outbox in self.outboxes.values():
                    await outbox.wait_until_flushed()
            edges.cancel_scope.cancel()

    def report(self) -> Report:
        """What `claw status` shows. Each trouble is a sentence, or None."""
        links = {name: link.trouble for name, link in self.links.items()}
        agents = {"codex": _agent_trouble(self.pool.agent)}
        troubles = [*links.items(), *agents.items(), ("store", self.services.store.database.trouble)]
        details = {
            "links": {name: {"connected": not why, "trouble": why} for name, why in links.items()},
            "agents": {name: {"healthy": not why, "trouble": why} for name, why in agents.items()},
            "activeTasks": self.pool.statistics().active,
            "queuedTasks": self.router.queued,
        }
        problems = tuple(f"{name}: {why}" for name, why in troubles if why)
        return Report(details, problems, settled=CONNECTING not in links.values())

    def _explain_refusal(self, key: ChatKey, code: int) -> str:
        return Chat(key, self.services).words(Say.REFUSED_BY_IM, code=code)


async def run(settings: Settings, store: Store, owner: Owner) -> None:
    """Serve the configured accounts with the real agent, until SIGTERM, SIGINT or `claw stop`."""
    app = App(settings, store, _agent(settings, owner), _accounts(settings))
    heartbeat = Heartbeat(settings.paths, owner, Notifier(os.environ), app.report)
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        async with trio.open_nursery() as chores:
            chores.start_soon(_stop_on_signal, signals, heartbeat)
            chores.start_soon(keep_running, "heartbeat", heartbeat.serve)
            chores.start_soon(keep_running, "upkeep", partial(keep_up, store, settings.max_message_age))
            log.info("claw started")
            await app.serve(until=heartbeat.stop_requested)
            chores.cancel_scope.cancel()
    log.info("claw stopped")


async def _stop_on_signal(signals: AsyncIterator[int], heartbeat: Heartbeat) -> None:
    await anext(signals)
    heartbeat.ask_to_stop()


def _agent(settings: Settings, owner: Owner) -> Agent:
    from claw.agents.codex.agent import CodexAgent

    return CodexAgent(settings.codex_bin, {**os.environ, MARK_VARIABLE: owner.mark})


def _agent_trouble(agent: Agent) -> str | None:
    return Say[agent.trouble.name].text("en", detail="") if agent.trouble else None


def _accounts(settings: Settings) -> dict[str, Account]:
    """A link is imported only if it is configured."""
    accounts = {}
    if (node := settings.clawmessenger).token:
        from claw.links.clawmessenger.link import ClawMessengerLink

        link = ClawMessengerLink(node, lambda token: update_config(settings.paths.config, {"token": token}))
        accounts[CLAWMESSENGER] = Account(link, Policy(node.allow_from, node.coordinator_id))
    return accounts
