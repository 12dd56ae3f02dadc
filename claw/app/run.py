"""`claw run`: the app with the real agents and accounts, and the background tasks around it."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import closing, suppress
from functools import partial

import trio

from claw.agents.registry import Registry
from claw.app.files import changes_to_review
from claw.app.health import report, with_config
from claw.app.reloading import Reloader, configured_accounts
from claw.app.self_restart import Checked, SelfRestart
from claw.app.tree import App
from claw.app.web import WebChatStarter
from claw.attachments.outgoing import StagedCopies
from claw.chat.access import Policy
from claw.config.profiles import ProfileFile
from claw.config.settings import WEB, Settings
from claw.core.log import log
from claw.core.supervision import keep_running
from claw.delivery import offload
from claw.links.kinds import bot_of
from claw.service.garbage import collect_if_quick, deferring_full_collections
from claw.service.heartbeat import Heartbeat, Notifier, Report
from claw.service.lifecycle import RELOAD_SIGNAL
from claw.service.status import Instance
from claw.store.database import StoreError
from claw.store.script_requests import ListedUsers
from claw.store.store import Store
from claw.store.upkeep import keep_up
from claw.system.signals import MARK_VARIABLE, stop_signals


async def run(
    settings: Settings, store: Store, instance: Instance, announce_web: Callable[[int], None]
) -> Checked | None:
    """Serve the configured accounts with the real agents, until a signal or `claw stop`.

    If it stops in order to restart itself, it returns the version of the config file that is fit for that.
    """
    store.accounts.settle({channel.account: bot_of(channel) for channel in settings.channels})
    await StagedCopies(settings.paths).delete_all_but([*store.unsent.files(), *store.script_requests.files()])
    profiles = ProfileFile(settings.profiles_file)
    environ = agents_environ(settings, instance.mark)
    agents = Registry(
        settings,
        profiles,
        environ,
        store.thread_history,
        lambda workspace: changes_to_review(app.services.settings, profiles, workspace),
    )
    app: App = App(settings, store, agents, configured_accounts(settings), profiles=profiles)
    reloader = Reloader(app, os.environ)
    web = WebChatStarter(app, environ, reloader)
    restart = SelfRestart(settings.paths, reloader, os.environ)

    def on_heartbeat() -> Report:
        web.answer_request()  # on the heartbeat's wake-up, so that an idle claw has no second one
        store.script_requests.look_for_new()
        if not offload.is_working():  # a parsed text is many objects, and they will soon be gone
            collect_if_quick(app.router.conversations)
        reloader.look()
        with suppress(StoreError):  # the next beat tries again
            app.services.renames.follow()
        store.script_requests.note_served(_users_by_account(app.accounts.policies))
        return restart.judge(with_config(report(app), reloader))

    heartbeat = Heartbeat(settings.paths, instance, Notifier(os.environ), on_heartbeat)
    with closing(web), trio.open_signal_receiver(*stop_signals(), RELOAD_SIGNAL) as signals:
        if settings.starts_with_web:
            announce_web(web.start())
        async with trio.open_nursery() as background:
            background.start_soon(_obey_signals, signals, heartbeat, reloader)
            background.start_soon(keep_running, "reloader", reloader.serve)
            background.start_soon(keep_running, "restart", restart.serve)
            background.start_soon(keep_running, "heartbeat", heartbeat.serve)
            background.start_soon(
                keep_running, "upkeep", partial(keep_up, store, lambda: app.services.settings.max_message_age)
            )
            log.info("claw started")
            with deferring_full_collections():
                await app.serve(until=heartbeat.stop_requested)
            background.cancel_scope.cancel()
    log.info("claw stopped")
    return restart.checked


def _users_by_account(policies: Mapping[str, Policy]) -> dict[str, ListedUsers]:
    """The web chat is always among them, since it starts when a script needs it."""
    listed = {
        name: ListedUsers(each.allow_from, each.owner, place)
        for place, (name, each) in enumerate(policies.items())
    }
    return listed | {WEB: ListedUsers()}


async def _obey_signals(signals: AsyncIterator[int], heartbeat: Heartbeat, reloader: Reloader) -> None:
    """`claw reload` sends a signal and not a file, since no sandboxed agent can send one."""
    async for number in signals:
        if number == RELOAD_SIGNAL:
            reloader.request()
        else:
            heartbeat.ask_to_stop()


def agents_environ(settings: Settings, mark: str) -> dict[str, str]:
    """The agents' environment: without the keys of claw's services, and with the mark that finds orphans."""
    secrets = settings.key_variables
    return {name: value for name, value in os.environ.items() if name not in secrets} | {MARK_VARIABLE: mark}
