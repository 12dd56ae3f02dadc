"""`/merge`: the chat's branch into the project's, and what follows a conflict."""

from contextlib import suppress
from functools import partial

import trio

from claw.chat.chat import Refused
from claw.chat.commands.job import Call, refusal
from claw.chat.job import Job
from claw.chat.parsing import tidy
from claw.chat.workflow.branch import remove_button
from claw.chat.workflow.job import Work, WorkJob, code_in, job_for_button
from claw.chat.workflow.open_choices import Choice
from claw.chat.workflow.wording import explain, in_a_row, names_as_list
from claw.core.files import listing, quoted
from claw.delivery.markdown_blocks import encodable
from claw.texts import Say, paragraphs, sentences
from claw.workspace import merges
from claw.workspace.commits import SigningFailed
from claw.workspace.git import Declined
from claw.workspace.merges import Conflict, Merged
from claw.workspace.repository import Repository, open_repository

ABORT = ("abort", "--abort", "cancel", "取消", "放弃")
CONFLICTS_NAMED = 200  # to the agent

_RESOLVE = (
    "The branch {name} is being merged into this one, and there are conflicts. Resolve them by editing the "
    "files, so that the intent of both sides is kept and no conflict marker is left. Run no git command that "
    "writes: the user will commit the merge."
)


def merge(call: Call) -> Job:
    if code_in(call.argument):
        return job_for_button(call, "merge")
    if tidy(call.argument) in ABORT:
        return WorkJob(call, "merge", _abort)
    if call.argument:
        return refusal(call, call.chat.text(Say.MERGE_USAGE))
    return WorkJob(call, "merge", _merge)


async def merge_choice(work: Work, head: str) -> Choice:
    """The button that merges this commit of the chat's branch into the branch that the project is on now."""
    async with open_repository(work.projects_place, to_write=False) as project:
        into = await project.location.branch()
    return Choice(Say.MERGE, "merge", partial(_merge, shown=(head, into)))


def resolve_choice(ours: str, theirs: str, name: str) -> Choice:
    """The button that starts a merge in the chat's own folder, and has the agent resolve its conflicts."""

    async def briefing(work: Work) -> str:
        async with open_repository(work.place) as repository:
            if await repository.head() != ours:
                raise Declined(Say.CHANGED_SINCE_SHOWN)
            if await repository.merging() == theirs:  # an earlier try has started it
                names = [name for name, each in (await repository.status()).items() if each.is_conflicted]
            else:
                names = await merges.start_resolving(repository, theirs, f"Merge branch '{name}'")
            await work.note_moved_files(repository.place.folder)
            paths = [repository.top / each for each in names[:CONFLICTS_NAMED]]
        work.chat.notify(work.event, work.chat.text(Say.RESOLVING, name=work.chat.name(name)))
        return encodable(_RESOLVE.format(name=quoted(name)) + listing("The files with conflicts", paths))

    return Choice(Say.RESOLVE, "merge", briefing=briefing)


async def after_merge(work: Work, repository: Repository, merged: Merged) -> list[str]:
    """What the chat should hear besides. It returns even if it is cancelled, since the merge is made."""
    chat = work.chat
    await work.note_moved_files(repository.place.folder)
    notes = [chat.text(Say.MERGE_HOOKS_SKIPPED, hooks=in_a_row(chat, merged.skipped_hooks))] * bool(
        merged.skipped_hooks
    )
    # Trio raises the cancellation again at the next wait, which comes after the reply is saved.
    with suppress(trio.Cancelled):
        try:
            await merges.after_merge(repository, merged)
        except Declined as why:
            notes.append(explain(chat, why))
    return notes


async def _merge(work: Work, *, shown: tuple[str, str] | None = None, signs: bool = True) -> None:
    chat, name = work.chat, work.project.branch
    if not name:
        raise Refused(chat.text(Say.MERGE_NEEDS_BRANCH))
    async with open_repository(work.place, to_write=False) as worktree:
        if await worktree.merging():
            raise Declined(Say.MERGE_UNDER_WAY)
        if await worktree.location.branch() != name:
            raise Declined(Say.WORKTREE_LEFT_BRANCH, name=name)
        head, uncommitted = await worktree.head(), len(await worktree.status())
    left_out = chat.text(Say.UNCOMMITTED_NOT_MERGED, count=uncommitted) if uncommitted else ""
    async with open_repository(work.projects_place) as project:
        into = await project.location.branch()
        if shown not in (None, (head, into)):
            raise Declined(Say.CHANGED_SINCE_SHOWN)
        try:
            merged = await merges.merge(project, head, f"Merge branch '{name}'", signs=signs)
        except Conflict as why:
            work.refuse(why, chat.text(Say.ASK_RESOLVE), resolve_choice(head, await project.head(), into))
            return
        except SigningFailed as why:
            unsigned = Choice(Say.MERGE_UNSIGNED, "merge", partial(_merge, shown=(head, into), signs=False))
            work.refuse(why, chat.text(Say.ASK_WHAT_NEXT), unsigned)
            return
        if merged is None:
            raise Refused(sentences(chat.text(Say.NOTHING_TO_MERGE, into=chat.name(into)), left_out))
        notes = await after_merge(work, project, merged)
    said = chat.text(Say.MERGED, name=chat.name(name), into=chat.name(into), files=len(merged.files))
    work.end(
        paragraphs(sentences(said, left_out), *notes),
        chat.text(Say.ASK_AFTER_MERGE, into=chat.name(into)),
        remove_button(chat, name),
        Choice(Say.TAKE_BACK, "merge", partial(take_back, merged=merged, in_project=True)),
    )


async def take_back(work: Work, *, merged: Merged, in_project: bool) -> None:
    async with open_repository(work.projects_place if in_project else work.place) as repository:
        await merges.take_back(repository, merged)
        await work.note_moved_files(repository.place.folder)
    work.end(work.chat.text(Say.MERGE_TAKEN_BACK, branch=work.chat.name(merged.branch)))


async def _abort(work: Work, *, agreed: str = "") -> None:
    """It asks first, since the merge may be one that a person has been resolving by hand."""
    chat = work.chat
    async with open_repository(work.place) as repository:
        names, state = await merges.lost_by_abort(repository)
        if state != agreed:
            reply = paragraphs(chat.text(Say.ABORT_WOULD_RESET), names_as_list(chat, names))
            work.end(
                reply, chat.text(Say.ASK_ABORT), Choice(Say.ABORT, "merge", partial(_abort, agreed=state))
            )
            return
        async with work.undoable():
            await merges.abort(repository, names)
            work.end(chat.text(Say.MERGE_ABORTED))
