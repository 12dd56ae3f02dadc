"""The uncommitted changes, for the review of a model that has no shell to run Git in.

They come from claw's own `/diff`. OpenCode's would run the repository's filters, and loses all changes to
tracked files if one of those is hidden.
"""

from claw.agents.kinds import ReadChanges
from claw.core.files import FileRefused
from claw.core.turns import TurnRequest, Workspace

MAX_DIFF = 200_000  # characters that go into the prompt

_NO_GIT = "You cannot run Git here."
_NAMED = (
    "So you cannot see any commit, branch or pull request. All that follows is the difference between the "
    "working tree and HEAD, whatever the user named. If they named something else than these changes, a file "
    "or a topic, do not review this in its place. Tell them that you cannot see what they named, and that "
    "`/access develop` lets you run Git."
)


async def changes_paragraph(read_changes: ReadChanges | None, request: TurnRequest) -> str:
    limits = f"{_NO_GIT} {_NAMED}" if request.prompt.strip() else _NO_GIT
    return f"{limits} {await _changes(read_changes, request.workspace)}"


async def _changes(read_changes: ReadChanges | None, workspace: Workspace) -> str:
    try:
        changes = await read_changes(workspace) if read_changes else None
    except FileRefused:
        changes = None
    if changes is None:
        return "The uncommitted changes could not be read. Say so if you need them."
    diff = changes.patch.decode(errors="replace")
    shown = f"These are the uncommitted changes:\n\n{diff[:MAX_DIFF]}" if diff else "Nothing is uncommitted."
    is_partial = changes.left_out or len(diff) > MAX_DIFF
    return shown + ("\n[Some changes are left out. Say so.]" if is_partial else "")
