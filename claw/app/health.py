"""How the app is doing, for `claw status` and the web chat."""

from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from claw.app.reloading import Reloader
from claw.app.tree import App
from claw.links.actor import CONNECTING
from claw.service.heartbeat import Report
from claw.store.database import StoreError
from claw.texts import Language, Phrase, failure_text

REMOVED = Phrase(
    "It was removed from the config file, and its last task is finishing.",
    "这个账号已被移除，它的最后一个任务即将结束。",
)


def report(app: App) -> Report:
    """What `claw status` shows. Each trouble is a sentence, or None."""
    links = _link_troubles(app, "en")
    agents, main = _agent_troubles(app, "en"), app.pool.agents.main
    warnings = {name: warning() for name, warning in app.warnings.items() if not links[name]}
    # A profile's trouble is only shown: it stays until somebody uses that profile again.
    uses_main = any(routing.mode == "ai" for routing in app.services.routings.all().values())
    troubles = [
        *links.items(),
        *warnings.items(),
        (main, agents[main] if uses_main else None),
        ("store", app.services.store.database.trouble),
    ]
    details = {
        "links": {
            name: {"connected": not why, "trouble": why, **_held(app, name)} for name, why in links.items()
        },
        "agents": {name: {"healthy": not why, "trouble": why} for name, why in agents.items()},
        "activeTasks": app.pool.statistics().active,
        "queuedTasks": app.router.queued,
        "discussions": app.discussions.live,
    }
    problems = tuple(f"{name}: {why}" for name, why in troubles if why)
    is_idle = not (app.router.busy_accounts or app.discussions.live or any(app.pool.statistics()))
    return Report(details, problems, settled=CONNECTING not in links.values(), is_idle=is_idle)


def with_config(found: Report, reloader: Reloader) -> Report:
    """The report, with how the config file stands."""
    details = {**found.details, "config": reloader.state}
    return replace(found, details=details, problems=(*found.problems, *reloader.problems))


def health(app: App) -> Mapping[str, object]:
    """What the web chat shows: the report, with each trouble in both languages."""
    found, chinese = report(app), _agent_troubles(app, "zh")
    return {
        "state": "degraded" if found.problems else "running",
        "links": found.details["links"],
        "linkTroubles": {language: _link_troubles(app, language) for language in ("en", "zh")},
        "discussions": found.details["discussions"],
        "agents": {
            name: {"healthy": not why, "trouble": why and {"en": why, "zh": chinese.get(name, why)}}
            for name, why in _agent_troubles(app, "en").items()
        },
    }


def _held(app: App, account: str) -> dict[str, int]:
    """For a link with a ration: how many replies wait for their chats' users to write."""
    if account in app.outboxes and app.outboxes[account].rationing:
        with suppress(StoreError):
            return {"held": app.services.store.rations.held_by(account)}
    return {}


def _link_troubles(app: App, language: Language) -> dict[str, str | None]:
    troubles = {
        name: link.trouble_in_chinese if language == "zh" else link.trouble
        for name, link in app.links.items()
    }
    # A removed account counts until its last turn has ended, since that still writes under its name.
    return troubles | dict.fromkeys(app.router.busy_accounts - troubles.keys(), REMOVED.text(language))


def _agent_troubles(app: App, language: Language) -> dict[str, str | None]:
    return {
        name: failure and failure_text(failure, name, language)
        for name, failure in app.pool.agents.troubles().items()
    }
