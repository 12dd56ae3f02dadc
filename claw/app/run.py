"""`claw run`: the app with the real agents and accounts, and the background tasks around it."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from functools import partial

import trio

from claw.agents.registry import Registry
from claw.app.files import changes_to_review
from claw.app.health import report
from claw.app.tree import Account, App
from claw.app.web import WebChatStarter
from claw.attachments.outgoing import StagedCopies
from claw.chat.access import Policy
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.log import log
from claw.core.supervision import keep_running
from claw.delivery import offload
from claw.links.kinds import bot_of, make_links
from claw.service.garbage import collect_if_quick, deferring_full_collections
from claw.service.heartbeat import Heartbeat, Notifier, Report
from claw.service.status import Instance
from claw.store.store import Store
from claw.store.upkeep import keep_up
from claw.system.signals import MARK_VARIABLE, stop_signals


async def run(
    settings: Settings, store: Store, instance: Instance, announce_web: Callable[[int], None]
) -> None:
    """Serve the configured accounts with the real agents, until a signal or `claw stop`."""
    store.accounts.settle({channel.account: bot_of(channel) for channel in settings.channels})
    await StagedCopies(settings.paths).delete_all_but(store.unsent.files())
    profiles = ProfileFile(settings.profiles_file)
    environ = agents_environ(settings, instance.mark)
    agents = Registry(
        settings, profiles, environ, store.thread_history, partial(changes_to_review, settings, profiles)
    )
    app = App(settings, store, agents, configured_accounts(settings), profiles=profiles)
    web = WebChatStarter(app, environ)

    def on_heartbeat() -> Report:
        web.answer_request()  # on the heartbeat's wake-up, so that an idle claw has no second one
        if not offload.is_working():  # a parsed text is many objects, and they will soon be gone
            collect_if_quick(app.router.conversations)
        return report(app)

    heartbeat = Heartbeat(settings.paths, instance, Notifier(os.environ), on_heartbeat)
    with closing(web), trio.open_signal_receiver(*stop_signals()) as signals:
        if settings.starts_with_web:
            announce_web(web.start())
        async with trio.open_nursery() as background:
            background.start_soon(_stop_on_signal, signals, heartbeat)
            background.start_soon(keep_running, "heartbeat", heartbeat.serve)
            background.start_soon(keep_running, "upkeep", partial(keep_up, store, settings.max_message_age))
            log.info("claw started")
            with deferring_full_collections():
                await app.serve(until=heartbeat.stop_requested)
            background.cancel_scope.cancel()
    log.info("claw stopped")


async def _stop_on_signal(signals: AsyncIterator[int], heartbeat: Heartbeat) -> None:
    await anext(signals)
    heartbeat.ask_to_stop()


def agents_environ(settings: Settings, mark: str) -> dict[str, str]:
    """The agents' environment: without the keys of claw's services, and with the mark that finds orphans."""
    secrets = settings.key_variables
    return {name: value for name, value in os.environ.items() if name not in secrets} | {MARK_VARIABLE: mark}


def configured_accounts(settings: Settings) -> dict[str, Account]:
    return {
        each.account: Account(
            each.link,
            Policy(each.allow_from, each.coordinator, each.owner),
            each.download,
            each.node_id,
            each.warning,
        )
        for each in make_links(settings)
    }
