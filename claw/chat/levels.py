"""The rules that turn a chat's `/access` choice into what its agent may do in a project. No I/O.

A choice moves with the chat, as a limit. It lifts the chat above a project's starting level only in the
project where the owner made it, and never above that project's ceiling. A topic has the choice of the
chat that it is in as a further limit, except in the project where the owner chose a level for the topic.
Where topics follow their chat, its choice also lifts them.
"""

from msgspec.structs import replace

from claw.config.settings import Project
from claw.core.access import is_wider, narrowest
from claw.core.turns import Workspace
from claw.store.chats import AccessChoice, Rights


def workspace_in(project: Project, choice: AccessChoice) -> Workspace:
    """The workspace of a chat that has made this choice. `project` is as the config file has it."""
    start = project.workspace
    if choice.level and choice.granted_in == project.place:
        return start.at(narrowest(choice.level, project.ceiling))
    chosen = [choice.level, choice.inherited]
    if choice.inherited and choice.inherited_in == project.place:
        start, chosen = start.at(narrowest(choice.inherited, project.ceiling)), [choice.level]
    limits = [each for each in chosen if each and each != "full"]
    if not limits:
        return start
    level = narrowest(start.level, *limits)
    # Under `danger-full-access`, `develop` would give a shell to a profile that has none.
    return start.at("edit" if widens(start, start.at(level)) else level)


def as_chosen(project: Project, choice: AccessChoice) -> Project:
    """The project with that workspace in place of its own."""
    if choice == AccessChoice():
        return project
    return replace(project, workspace=workspace_in(project, choice), max_access=project.ceiling)


def rights_in(workspace: Workspace) -> Rights:
    return Rights(workspace.level, workspace.access is not None)


def widens(before: Workspace, after: Workspace) -> bool:
    """Whether some agent may do something in `after` that it may not do in `before`."""
    return _adds_to(rights_in(before), rights_in(after))


def takes_away(last: Rights, now: Rights) -> bool:
    """Whether commands that were started with the rights `last` must end.

    Going up from the config file's settings ends none, although a profile's shell was not confined there.
    """
    goes_up = not last.is_chosen and is_wider(now.level, last.level)
    return _adds_to(now, last) and not goes_up


def _adds_to(before: Rights, after: Rights) -> bool:
    if before.is_chosen and not after.is_chosen:  # a profile's shell is no longer confined
        return before.level != "full"
    if after.is_chosen and not before.is_chosen and after.level in ("develop", "full"):
        return True  # a profile gets a shell even if its `allow` has none
    return is_wider(after.level, before.level)
