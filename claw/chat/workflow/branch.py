"""`/branch`: giving a chat a worktree of its own, listing them, and removing one."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import trio

from claw.chat.chat import MAX_BUTTONS, Chat, Refused
from claw.chat.commands.job import Call, refusal
from claw.chat.commands.menus import KEY_ROOM, button, is_key_for, key_for
from claw.chat.job import Job
from claw.chat.parsing import first_word, tidy, unquoted
from claw.chat.services import Services
from claw.chat.workflow.check import describe_run
from claw.chat.workflow.job import Work, WorkJob, code_in, job_for_button, place_of
from claw.chat.workflow.open_choices import Choice
from claw.chat.workflow.wording import ROWS, as_list, explain, in_a_row, names_as_list
from claw.config.settings import Project
from claw.core.outbound import Button
from claw.core.width import ordinary_width
from claw.store.chat_folders import Branch
from claw.texts import Say, paragraphs, sentences
from claw.workspace import worktrees
from claw.workspace.git import Declined
from claw.workspace.repository import Repository, open_repository
from claw.workspace.sandboxed import run_line
from claw.workspace.worktrees import Unsaved, Worktree

STATUS_WAIT = 3.0  # seconds that `/status` waits for git
LIST = ("list", "ls", "列表")
OFF, REMOVE = ("off", "关", "关闭", "退出"), ("remove", "rm", "delete", "删除", "移除")


def branch(call: Call) -> Job:
    first, name = first_word(call.argument)
    if not first or tidy(call.argument) in LIST:
        return WorkJob(call, "branch", _list, at_once=True)
    if len(code_in(call.argument)) == 8:  # a longer code is a branch's key
        return job_for_button(call, "branch")
    if tidy(first) in REMOVE:
        if not name:
            return refusal(call, call.chat.text(Say.WHICH_WORKTREE))
        return WorkJob(call, "branch", partial(_remove, typed=name))
    return WorkJob(
        call, "branch", _leave if tidy(call.argument) in OFF else partial(_go, typed=call.argument)
    )


async def describe_branch(services: Services, chat: Chat, project: Project) -> str:
    """For `/status`: the folder's branch, and whether it has changes. Nothing if git cannot tell soon."""
    place, name = place_of(services, project), ""
    with trio.move_on_after(STATUS_WAIT), suppress(Declined):
        async with open_repository(place, to_write=False) as repository:
            name = chat.name(await repository.branch_or_commit())
            count = sum(each.startswith(repository.prefix) for each in await repository.status())
            state = Say.BRANCH_MERGING if await repository.merging() else Say.BRANCH_CHANGED
            return chat.text(state if count else Say.BRANCH_CLEAN, name=name, count=count)
    return name


def remove_button(chat: Chat, name: str) -> Button:
    return Button(chat.text(Say.REMOVE_WORKTREE), f"/branch remove {key_for(name, 48)}")


async def _list(work: Work) -> None:
    chat = work.chat
    async with open_repository(work.projects_place, to_write=False) as project:
        own, names = await project.location.branch(), await worktrees.list_branches(project)
        claws = {each.branch for each in await _claws(project)}
    names.sort(key=lambda name: (name != own, name not in claws))
    current, rows = work.project.branch or own, []
    for name in names[:ROWS]:
        where = Say.IN_PROJECTS_FOLDER if name == own else Say.HAS_WORKTREE if name in claws else None
        rows.append(
            chat.name(name)
            + (f" · {chat.text(where)}" if where else "")
            + chat.text(Say.CURRENT) * (name == current)
        )
    buttons = [
        button(name, f"/branch {branch_key(name)}", is_current=name == current)
        for name in names[:MAX_BUTTONS]
    ]
    reply = paragraphs(as_list(chat, rows, len(names)), chat.text(Say.BRANCH_USAGE))
    work.end(reply, chat.text(Say.WHICH_BRANCH), *buttons if chat.shows_offers and len(names) > 1 else ())


def branch_key(name: str) -> str:
    """A branch may be called what the command takes for one of its own words."""
    return key_for(name, 0 if tidy(name) in (*LIST, *OFF, *REMOVE) else KEY_ROOM)


async def _name_meant(project: Repository, typed: str) -> str:
    """A phone's keyboard may have changed the case or the width, and a branch's name can have no space."""
    names, plain = await worktrees.list_branches(project), "-".join(ordinary_width(unquoted(typed)).split())
    if plain not in names and await project.location.commit_of(f"refs/remotes/{plain}"):
        plain = plain.partition("/")[2] or plain  # as in origin/fix
    exact = (name for name in names if is_key_for(typed, name) or name == plain)
    return next(exact, None) or next((name for name in names if name.lower() == plain.lower()), plain)


async def _go(work: Work, *, typed: str) -> None:
    chat = work.chat
    async with open_repository(work.projects_place) as project:
        name, own = await _name_meant(project, typed), await project.location.branch()
        if name == own:
            await _leave(work)
            return
        if not any(each.branch == name and worktrees.is_ready(each.top) for each in await _claws(project)):
            work.require_writing()
        top, is_new = await worktrees.add_worktree(project, name)
        folder = _folder_in(work, project, top)
        left_behind = is_new and await project.status()
        notes = [] if worktrees.is_ready(top) else await _set_up(work, project, top, folder)
    said = chat.text(
        Say.ON_NEW_BRANCH if is_new else Say.ON_BRANCH, name=chat.name(name), base=chat.name(own or "HEAD")
    )
    _move(work, Branch(name, folder))
    work.end(paragraphs(sentences(said, chat.text(Say.CHANGES_STAY_BEHIND) if left_behind else ""), *notes))


def _folder_in(work: Work, project: Repository, top: Path) -> Path:
    """The project's folder in a worktree. It is spelt as in the config, so that `Choices` knows it."""
    return work.services.settings.paths.worktrees_of(work.project.own_folder) / top.name / project.prefix


async def _set_up(work: Work, project: Repository, top: Path, folder: Path) -> list[str]:
    """Return what the chat should hear of it. After a failure it is tried again at the next `/branch`."""
    chat, workflow, place, notes = work.chat, work.project.workflow, work.place.moved_to(folder), []
    copied, left_out = await trio.to_thread.run_sync(
        worktrees.copy_into, project.place, place.folder, workflow.copy
    )
    notes += [chat.text(Say.COPIED_FILES, files=in_a_row(chat, copied))] if copied else []
    notes += [chat.text(Say.NOT_COPIED, files=in_a_row(chat, left_out))] if left_out else []
    try:
        async with open_repository(place) as worktree:
            await worktrees.after_checkout(worktree)
    except Declined as why:
        notes.append(explain(chat, why))
    notes += [chat.text(Say.SUBMODULES_ARE_EMPTY)] if (top / ".gitmodules").exists() else []
    if workflow.setup:
        work.show_running(workflow.setup)
        try:
            ran = await run_line(place, workflow.setup)
        except Declined as why:
            return [*notes, explain(chat, why)]
        notes.append(describe_run(chat, workflow.setup, ran))
        if ran.status != 0:
            return [*notes, chat.text(Say.SETUP_RUNS_AGAIN)]
    worktrees.mark_ready(top)
    return notes


async def _leave(work: Work) -> None:
    chat, name = work.chat, work.project.branch
    _move(work, None)
    if name and work.place.folder.is_dir() and work.project.workspace.level != "read":
        kept = chat.text(Say.WORKTREE_STAYS, name=chat.name(name))
        work.end(chat.text(Say.BACK_IN_PROJECT), kept, remove_button(chat, name))
    else:
        work.end(chat.text(Say.BACK_IN_PROJECT if name else Say.ALREADY_IN_PROJECT))


def _move(work: Work, to: Branch | None) -> None:
    store, key = work.services.store, work.chat.key
    store.save(key, partial(store.chat_folders.set_branch, key, work.project.place, to))


async def _claws(project: Repository) -> list[Worktree]:
    return [each for each in await worktrees.list_worktrees(project) if each.is_claws]


async def _remove(work: Work, *, typed: str, agreed: Unsaved | None = None) -> None:
    chat, store = work.chat, work.services.store
    work.require_writing()
    async with open_repository(work.projects_place) as project:
        name = await _name_meant(project, typed)
        found = next((each for each in await _claws(project) if each.is_for(name)), None)
        if found is None:
            raise Refused(chat.text(Say.NO_SUCH_WORKTREE, name=chat.name(name)))
        folder = _folder_in(work, project, found.top)
        unsaved = await worktrees.unsaved_in(project, found.top)
        others = await store.retry(partial(store.chat_folders.others_in, folder, chat.key))
        if (unsaved.names or others) and not await store.retry(lambda: work.is_from_approver):
            raise Refused(chat.text(Say.WORKTREE_IS_FOR_OWNER))
        if (unsaved.names or others) and unsaved != agreed:
            lost = names_as_list(chat, unsaved.names)
            reply = paragraphs(
                chat.text(Say.WORKTREE_HAS_UNSAVED, name=chat.name(name)) if lost else "",
                lost,
                chat.text(Say.WORKTREE_HAS_CHATS) if others else "",
            )
            confirm = Choice(Say.REMOVE_ANYWAY, "branch", partial(_remove, typed=name, agreed=unsaved))
            work.end(reply, chat.text(Say.ASK_REMOVE), confirm)
            return
        await worktrees.remove_worktree(project, found.top)
    with trio.CancelScope(shield=True):
        await work.services.workspaces.forget_within(found.top)
    if was_there := work.project.branch == name:
        _move(work, None)
    work.end(
        sentences(
            chat.text(Say.WORKTREE_REMOVED, name=chat.name(name)), chat.text(Say.BACK_IN_PROJECT) * was_there
        )
    )
