"""The rules that turn a chat's `/access` choice into what its agent may do in a project. No I/O.

A choice moves with the chat, as a limit. It lifts the chat above a project's starting level only in the
project where the owner made it, and never above that project's ceiling.
"""

from msgspec.structs import replace

from claw.config.settings import Project
from claw.core.access import LEVELS, is_wider, narrowest
from claw.core.turns import Workspace
from claw.store.chats import AccessChoice


def workspace_in(project: Project, choice: AccessChoice) -> Workspace:
    """The workspace of a chat that has made this choice. `project` is as the config file has it."""
    start = project.workspace
    if choice.level is None:
        return start
    if choice.granted_in == project.place:
        return start.at(narrowest(choice.level, project.ceiling))
    level = narrowest(choice.level, start.level)
    # Chosen, `full` would also give a shell to profiles that `danger-full-access` leaves without one.
    return start if level == "full" else start.at(level)


def as_chosen(project: Project, choice: AccessChoice) -> Project:
    """The project with that workspace in place of its own."""
    if choice.level is None:
        return project
    return replace(project, workspace=workspace_in(project, choice), max_access=project.ceiling)


def breadth(workspace: Workspace) -> int:
    """A number that grows with what an agent may do. The store keeps it for each thread.

    Of two workspaces at one level, the one with no chosen level is the wider: it may have `network`, and a
    profile's shell is not confined in it. At `full` it is the other way round.
    """
    is_chosen = workspace.access is not None
    return 2 * LEVELS.index(workspace.level) + (is_chosen == (workspace.level == "full"))


def widens(before: Workspace, after: Workspace) -> bool:
    """Whether some agent may do something in `after` that it may not do in `before`."""
    if before.access and not after.access:  # a profile's shell is set free, whatever the two levels are
        return is_wider("full", before.access)
    return breadth(after) > breadth(before)
