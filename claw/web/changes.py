"""What the Changes panel lists for a chat: the changed files, and what else there is to choose and to do.

It compares nothing itself. The changes are those of `/diff`, so the same files are left out.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import trio
from msgspec import Struct

from claw.chat.chat import Refused
from claw.chat.services import Services
from claw.chat.workflow.diff import left_out_notes, merge_base, of_all_turns, of_turn
from claw.chat.workflow.job import Work
from claw.chat.workflow.wording import explain
from claw.core.files import Changes, DiffScope, FileRefused
from claw.core.inbound import Message
from claw.core.keys import ChatKey
from claw.texts import Language, Say, paragraphs
from claw.web.entries import key_of, message_id_of, quote_of, ref_of
from claw.web.render import render_blocks
from claw.web.shown_patches import ChangedFile, ShownPatch, readable
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.commit_plans import uncommitted_files
from claw.workspace.git import Declined, as_declined
from claw.workspace.history import TurnRecord
from claw.workspace.location import top_of_repository
from claw.workspace.repository import Repository, open_repository
from claw.workspace.worktrees import list_branches

MAX_FILES = 1_000  # in a list; the counts and the patch cover the others too
MAX_BASES = 100  # of local branches, and again of remote ones
USUAL_BASES = ("main", "master", "trunk", "develop")

Scope = Literal["chat", "turn", "branch"]


class ListedTurn(Struct, frozen=True):
    """A turn that has changed files, and is still in the checkpoints."""

    id: str
    time: float
    quote: str  # the start of its message, if the transcript has that
    undone: bool


class Uncommitted(Struct, frozen=True):
    """What Commit could take."""

    state: str  # as in the Commit button under a turn's summary
    head: str
    own: list[str]  # the first files of those that this chat has changed
    others: list[str]
    own_count: int
    others_count: int


class Listing(Struct, kw_only=True):
    """All that the panel shows of one scope, but for the lines. What cannot be found out stays empty."""

    project: str = ""
    branch: str = ""
    writable: bool = False
    turns: list[ListedTurn] = []  # the newest is first
    last_turn: str = ""  # the one that `/undo` would take
    bases: list[str] = []  # the likeliest is first
    uncommitted: Uncommitted | None = None  # None outside a repository
    chosen: str = ""  # the turn or the base branch that is shown
    patch: str = ""  # the id by which its lines and the patch itself are fetched
    files: list[ChangedFile] = []
    count: int = 0
    added: int = 0
    removed: int = 0
    copyable: bool = False
    failed: bool = False
    note: str = ""  # HTML that says why it failed, or what was left out


async def list_changes(
    services: Services, chat_id: str, language: Language, scope: Scope, chosen: str
) -> tuple[Listing, ShownPatch | None]:
    """`chosen` is a turn's id or a base branch. Without it, the newest or the likeliest is taken."""
    key, listing = key_of(chat_id), Listing()
    chat = services.chat(key, language)
    asker = Message(chat=key, ref=ref_of(chat_id, "changes", time.time()), text="/diff")
    try:
        work = Work(services, chat, asker, services.choices(chat).require_project())
        # First, so that Commit finds out about any change that is newer than the patch.
        await _describe_folder(work, listing)
        changes = await _changes_in(work, listing, scope, chosen)
    except Refused as why:
        note = str(why)
    except FileRefused as refused:
        note = chat.explain_file(refused)
    except (Declined, OSError) as why:
        note = explain(chat, as_declined(why))
    else:
        shown = await trio.to_thread.run_sync(ShownPatch, changes)
        listing.patch, listing.copyable = shown.id, shown.is_copyable
        listing.files, listing.count = shown.files[:MAX_FILES], len(shown.files)
        listing.added, listing.removed = shown.added, shown.removed
        listing.note = "".join(render_blocks(paragraphs(*left_out_notes(chat, changes))))
        return listing, shown
    listing.failed, listing.note = True, "".join(render_blocks(note))
    return listing, None


async def _describe_folder(work: Work, listing: Listing) -> None:
    key, project = work.chat.key, work.project
    listing.project = readable(project.name or project.own_folder.name)
    listing.branch, listing.writable = readable(project.branch), project.workspace.level != "read"
    work.require_worktree()
    if not await trio.Path(work.place.folder).is_dir():
        raise Declined(Say.FOLDER_GONE)

    async def step(folder: Checkpoints) -> tuple[list[TurnRecord], dict[str, float], str]:
        own = folder.files_of(key)
        return folder.turns_of(key), own.changed if own else {}, await folder.state_of(key)

    turns: list[TurnRecord] = []
    changed: dict[str, float] = {}
    state = ""
    with suppress(Declined):  # only the scopes that need checkpoints say why there are none
        turns, changed, state = await work.checkpoints(step)
    listing.last_turn = next((each.id for each in reversed(turns) if not each.is_undone), "")
    for turn in sorted(turns, key=lambda each: -each.began_at):
        listing.turns.append(ListedTurn(turn.id, turn.began_at, _quote(work, key, turn), turn.is_undone))
        await trio.lowlevel.checkpoint()
    if await trio.to_thread.run_sync(top_of_repository, work.place.folder):
        listing.uncommitted = Uncommitted("", "", [], [], 0, 0)
        with suppress(Declined):  # a turn can be shown even if the repository is broken
            async with open_repository(work.place, to_write=False) as repository:
                await _describe_repository(work, repository, listing, changed, state)


def _quote(work: Work, key: ChatKey, turn: TurnRecord) -> str:
    return quote_of(work.services.store.web_chats.entry(key, message_id_of(key, turn.message)))


async def _describe_repository(
    work: Work, repository: Repository, listing: Listing, changed: dict[str, float], state: str
) -> None:
    def first(names: Sequence[str]) -> list[str]:
        return [readable(name.removeprefix(repository.prefix)) for name in names[:MAX_FILES]]

    head, branch = await repository.head(), await repository.location.branch()
    listing.branch = readable(branch or head[:8])
    listing.bases = [readable(name) for name in await _bases(work, repository, branch)]
    own, others = await uncommitted_files(repository, changed)
    listing.uncommitted = Uncommitted(state, head, first(own), first(others), len(own), len(others))


async def _bases(work: Work, repository: Repository, branch: str) -> list[str]:
    """A main branch came from no other, so it is compared with its remote copy: what is not pushed yet."""
    local = [name for name in await list_branches(repository) if name != branch]
    remote = [name for name in await list_branches(repository, "refs/remotes") if not name.endswith("/HEAD")]
    likely = [branch] if branch in USUAL_BASES else list(USUAL_BASES)
    if work.project.branch:
        async with open_repository(work.projects_place, to_write=False) as project:
            likely.insert(0, await project.location.branch())
    known = {*local, *remote}
    first = [name for each in (*likely, branch) for name in (each, f"origin/{each}") if name in known]
    return list(dict.fromkeys([*first, *local[:MAX_BASES], *remote[:MAX_BASES]]))


async def _changes_in(work: Work, listing: Listing, scope: Scope, chosen: str) -> Changes:
    chat, files, workspace = work.chat, work.services.files, work.project.workspace
    if scope == "turn":
        listing.chosen = chosen or next((turn.id for turn in listing.turns), "")
        return await of_turn(work, listing.chosen, "")
    if scope == "chat":
        if listing.uncommitted is None:
            return await of_all_turns(work)
        return await files.changes_for(work.event, workspace, DiffScope())
    if listing.uncommitted is None:
        raise Declined(Say.NOT_A_REPOSITORY)
    listing.chosen = chosen or next(iter(listing.bases), "")
    if not listing.chosen:
        raise Refused(chat.text(Say.NO_BRANCH_TO_COMPARE))
    if not (base := await merge_base(work, listing.chosen)):
        raise Refused(chat.text(Say.NO_SUCH_BASE, name=chat.name(listing.chosen)))
    return await files.changes_for(work.event, workspace, DiffScope(base))
