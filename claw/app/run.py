"""The tree with the real agents and accounts, and the chores around it."""

import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from functools import partial

import trio

from claw.agents.registry import Registry
from claw.app.health import report
from claw.app.tree import Account, App
from claw.app.web import WebSwitch
from claw.attachments.storage import delete_stray_copies
from claw.chat.access import Policy
from claw.config.file import update_config
from claw.config.kinds import bot_of
from claw.config.profiles import ProfileFile
from claw.config.settings import CLAWMESSENGER, Settings
from claw.core.log import log
from claw.core.supervision import keep_running
from claw.links.kinds import link_for
from claw.service.heartbeat import Heartbeat, Report
from claw.service.notify import Notifier
from claw.service.orphans import MARK_VARIABLE
from claw.service.ownership import Owner
from claw.store.store import Store
from claw.store.upkeep import keep_up


async def run(settings: Settings, store: Store, owner: Owner, announce_web: Callable[[int], None]) -> None:
    """Serve the configured accounts with the real agents, until a signal or `claw stop`."""
    store.accounts.settle({channel.account: bot_of(channel) for channel in settings.channels})
    delete_stray_copies(settings.paths, store.unsent.files())
    profiles = ProfileFile(settings.profiles_file)
    environ = agents_environ(settings, owner.mark)
    agents = Registry(settings, profiles, environ, store.thread_history)
    app = App(settings, store, agents, _accounts(settings), profiles=profiles)
    web = WebSwitch(app, environ)

    def look_and_report() -> Report:
        web.look()  # on the heartbeat's wake-up, so that an idle claw has no second one
        return report(app)

    heartbeat = Heartbeat(settings.paths, owner, Notifier(os.environ), look_and_report)
    with closing(web), trio.open_signal_receiver(*stop_signals()) as signals:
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


def stop_signals() -> list[signal.Signals]:
    """A closed terminal stops claw too, unless `nohup` said otherwise."""
    hangup = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, signal.SIGINT, *hangup]


async def _stop_on_signal(signals: AsyncIterator[int], heartbeat: Heartbeat) -> None:
    await anext(signals)
    heartbeat.ask_to_stop()


def agents_environ(settings: Settings, mark: str) -> dict[str, str]:
    secret = settings.assistant and settings.assistant.api_key_env
    return {name: value for name, value in os.environ.items() if name != secret} | {MARK_VARIABLE: mark}


def _accounts(settings: Settings) -> dict[str, Account]:
    """A link is imported only if it is configured."""
    accounts = {}
    if (node := settings.clawmessenger).token:
        from claw.links.clawmessenger.link import ClawMessengerLink

        link = ClawMessengerLink(node, lambda token: update_config(settings.paths.config, {"token": token}))
        policy = Policy(node.allow_from, node.coordinator_id, node.owner or None)
        accounts[CLAWMESSENGER] = Account(
            link, policy, node_id=lambda: link.node_id, warning=lambda: link.service.warning
        )
    for channel in settings.channels:
        its_link = link_for(channel)
        accounts[channel.account] = Account(its_link, Policy(channel.allow_from), its_link.download)
    return accounts
