"""What several commands say about the effects of the settings: risks, and tasks that have lost a project."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from claw.chat.offers import project_with_id
from claw.config.settings import CLAWMESSENGER, Project, Settings
from claw.core.errors import ClawError
from claw.core.keys import ChatKey
from claw.store.schema import MIGRATIONS
from claw.store.store import open_store
from claw.triggers.addresses import address_of
from claw.triggers.standing_tasks import StandingTask, standing_tasks


def open_to_everyone(account: str) -> str:
    """The warning for an account whose `allowFrom` has `*`."""
    if account == CLAWMESSENGER:
        return (
            "allowFrom is *, so anyone who can reach the node can run the agent as you. "
            "List user ids in allowFrom (or CLAW_ALLOW_FROM) instead, or use `claw pair`."
        )
    return (
        f"{account}: allowFrom is *, so anyone who finds the bot can run the agent as you. "
        f"List user ids instead, or use `claw pair {account}`."
    )


def project_names(projects: Sequence[Project]) -> str:
    """The repositories under `projectRoots` are only counted, since there may be a thousand."""
    names = [each.label for each in projects if not each.is_found]
    found = len(projects) - len(names)
    return ", ".join([*names, f"{found:,} under projectRoots (see `claw project list`)"] if found else names)


def is_project_gone(settings: Settings, chat: ChatKey, project: str, *, knows_default: bool) -> bool:
    """`project` is a `project_id`. The default one's folder is not known if it depends on the next start."""
    if project.startswith(":") and not knows_default:
        return False
    return project_with_id(settings.projects_of(chat.account), project) is None


def stranded_tasks(settings: Settings, *, knows_default: bool) -> str | None:
    """A warning that names the webhooks and schedules whose project these settings lack."""
    tasks: list[StandingTask] = []
    with suppress(ClawError, sqlite3.Error):  # the edit is saved, and `claw doctor` explains the store
        if _is_current(settings.paths.store):
            with open_store(settings.paths.store) as store:
                tasks = standing_tasks(store)
    lines = [
        f"  the {kind} {name} in {address_of(chat)}"
        for kind, name, chat, project in tasks
        if is_project_gone(settings, chat, project, knows_default=knows_default)
    ]
    if not lines:
        return None
    cure = "Put the project back, or remove each and add it again (`claw hook`, or /schedule in its chat)."
    return "\n".join(["These cannot run, because their project has moved or is gone:", *lines, cure])


def _is_current(store: Path) -> bool:
    """Opening an older store would upgrade it, maybe under the older claw that still runs."""
    with closing(sqlite3.connect(f"{store.as_uri()}?mode=rw", uri=True)) as connection:
        return bool(connection.execute("PRAGMA user_version").fetchone()[0] == len(MIGRATIONS))
