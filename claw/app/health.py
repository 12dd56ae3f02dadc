"""How the tree is doing, for `claw status` and the web chat."""

import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress

from claw.app.tree import App
from claw.chat.texts import Language, failure_text
from claw.config.settings import Settings
from claw.core.turns import BUILTIN, AgentError, Failure
from claw.links.actor import CONNECTING
from claw.service.heartbeat import Report


def report(app: App) -> Report:
    """What `claw status` shows. Each trouble is a sentence, or None."""
    links = {name: link.trouble for name, link in app.links.items()}
    agents = {_agent_name(app): _agent_trouble(app, "en")}
    warnings = {name: warning() for name, warning in app.warnings.items() if not links[name]}
    troubles = [
        *links.items(),
        *warnings.items(),
        *agents.items(),
        ("store", app.services.store.database.trouble),
    ]
    details = {
        "links": {name: {"connected": not why, "trouble": why} for name, why in links.items()},
        "agents": {name: {"healthy": not why, "trouble": why} for name, why in agents.items()},
        "activeTasks": app.pool.statistics().active,
        "queuedTasks": app.router.queued,
        "discussions": app.discussions.live,
    }
    problems = tuple(f"{name}: {why}" for name, why in troubles if why)
    return Report(details, problems, settled=CONNECTING not in links.values())


def health(app: App) -> Mapping[str, object]:
    """What the web chat shows: the report, with an agent's trouble in both languages."""
    found, english = report(app), _agent_trouble(app, "en")
    trouble = english and {"en": english, "zh": _agent_trouble(app, "zh")}
    return {
        "state": "degraded" if found.problems else "running",
        "links": found.details["links"],
        "agents": {_agent_name(app): {"healthy": not trouble, "trouble": trouble}},
    }


def _agent_name(app: App) -> str:
    """Only the main agent is reported: a profile's trouble goes to the chat that meets it."""
    return "codex" if app.pool.agents.main == BUILTIN else app.pool.agents.main


def _agent_trouble(app: App, language: Language) -> str | None:
    if (failure := app.pool.agents.troubles()[app.pool.agents.main]) is None:
        return None
    words = failure_text(failure, app.pool.agents.main, language)
    if failure is Failure.SIGNED_OUT:
        return words.replace("`codex ", f"`{_codex_command(app.services.settings)} ")
    return words


def _codex_command(settings: Settings) -> str:
    """What the user must type: the Codex that was installed with claw is not on PATH."""
    from claw.agents.codex.launch import find_codex

    if not shutil.which("codex"):
        with suppress(AgentError):
            return shlex.quote(str(find_codex(settings.codex_bin, os.environ)))
    return "codex"
