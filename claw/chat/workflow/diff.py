"""`/diff`: the changed files with their counts, and then the changes themselves."""

import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import trio

from claw.chat.chat import MAX_BUTTONS, Chat, Refused
from claw.chat.commands.job import Call, CommandJob, Conclusion, Response, Result
from claw.chat.commands.menus import button
from claw.chat.job import Activity, Job
from claw.chat.parsing import first_word, tidy, unquoted
from claw.chat.questions import new_id
from claw.chat.workflow.job import Work, code_in
from claw.chat.workflow.wording import ROWS, as_list, count_changes, explain
from claw.core.files import Changes, DiffScope, FileRefused, Refusal
from claw.core.outbound import MAX_COMMAND_BYTES, Button, File
from claw.core.width import ordinary_width
from claw.delivery.markdown import code_block
from claw.delivery.markdown_blocks import encodable
from claw.texts import Say, paragraphs
from claw.workspace.checkpoints import Checkpoints
from claw.workspace.diffs import diff_of_turn
from claw.workspace.git import Declined
from claw.workspace.location import top_of_repository
from claw.workspace.patches import FilePatch, as_page, read_patch
from claw.workspace.repository import open_repository
from claw.workspace.screen import Screen

INLINE_DIFF = 3_000  # bytes; a few screens of a phone
LAST = ("last", "上次", "上一次", "最近")
_LEFT_OUT = {Refusal.HIDDEN_FILE: Say.DIFF_LEFT_HIDDEN, Refusal.OWNER_ONLY_FILE: Say.DIFF_LEFT_OWNER_ONLY}


def diff(call: Call) -> Job:
    async def answer(work: Work) -> Response | Conclusion:
        try:
            changes, view, only = await _changes(work, call)
            if not (changes.patch or changes.left_out or view or only):
                return _nothing(work)
            return await show(work, changes, f"/diff {view} " if view else "/diff ./")
        except Declined as why:
            raise Refused(explain(call.chat, why)) from None

    def begin(_: Activity) -> Result:
        return answer(Work(call.services, call.chat, call.message, call.choices.require_project()))

    return CommandJob(call.store, call.chat, call.message, begin)


async def _changes(work: Work, call: Call) -> tuple[Changes, str, str]:
    """The changes that the argument asks for, the words of it that come before a path, and that path."""
    first, rest = first_word(call.argument)
    if (turn := code_in(first)) or tidy(first) in LAST:
        only = path_in(work, rest)
        return await of_turn(work, turn, only), first, only
    files, workspace = work.services.files, work.project.workspace
    base = await merge_base(work, unquoted(first)) if first else ""
    only = path_in(work, rest if base else call.argument)
    try:
        changes = await files.changes_for(work.event, workspace, DiffScope(base, only))
    except FileRefused as refused:
        if refused.refusal is Refusal.NO_REPOSITORY:
            with suppress(Declined):
                changes = await of_turn(work, "", only)
                work.chat.notify(work.event, work.chat.text(Say.DIFF_OF_LAST_INSTEAD))
                return changes, LAST[0], only
        raise
    if only and not (changes.patch or changes.left_out or os.path.lexists(work.place.folder / only)):
        raise Refused(work.chat.text(Say.NO_SUCH_PATH_OR_BRANCH, name=work.chat.name(only)))
    return changes, first if base else "", only


async def of_turn(work: Work, turn: str, only: str) -> Changes:
    """What one turn has changed, by default the last. Raises `Declined` or `FileRefused`."""

    async def compare(folder: Checkpoints, screen: Screen) -> Changes:
        record = folder.find_turn(work.chat.key, turn)
        assert record.after
        return await diff_of_turn(folder.objects, record.before, record.after, screen, only)

    return await _from_checkpoints(work, compare)


async def of_all_turns(work: Work) -> Changes:
    """What the chat's turns have changed together, without those that were undone."""

    async def compare(folder: Checkpoints, screen: Screen) -> Changes:
        turns, own = folder.turns_of(work.chat.key), folder.files_of(work.chat.key)
        if own is None:
            raise Declined(Say.NO_CHECKPOINTS_HERE)
        if (first := next((each for each in turns if not each.is_undone), None)) is None:
            return Changes(b"")
        latest = turns[-1].before if turns[-1].is_undone else turns[-1].after
        assert latest
        return await diff_of_turn(folder.objects, first.before, latest, screen, "", own.changed)

    return await _from_checkpoints(work, compare)


async def _from_checkpoints(
    work: Work, compare: Callable[[Checkpoints, Screen], Awaitable[Changes]]
) -> Changes:
    rules, paths = await work.services.rules_for(work.event), work.services.settings.paths

    async def step(folder: Checkpoints) -> Changes | FileRefused:
        try:
            screen = await trio.to_thread.run_sync(Screen, paths, work.project.workspace, rules)
            return await compare(folder, screen)
        except FileRefused as refused:
            return refused

    if isinstance(found := await work.checkpoints(step), FileRefused):
        raise found
    return found


async def merge_base(work: Work, typed: str) -> str:
    """Where the folder's branch has parted from the one that is named. Nothing if that names no commit."""
    if not top_of_repository(work.place.folder) or typed.startswith(("./", "/", "-")):
        return ""
    async with open_repository(work.place, to_write=False) as repository:
        for name in dict.fromkeys((typed, ordinary_width(typed), tidy(typed))):
            if name and (commit := await repository.location.commit_of(name)):
                return await repository.git.line("merge-base", commit, "HEAD") or commit
    return ""


def path_in(work: Work, typed: str) -> str:
    """A path as it is from the folder. It counts as typed, unless there is no such file."""
    folder = work.place.folder
    typed = unquoted(typed.strip()).replace("\0", "")
    if not os.path.lexists(folder / typed):
        typed = ordinary_width(typed).replace("。", ".")
    path = Path(os.path.normpath(folder / typed))
    if not path.is_relative_to(folder):
        raise Refused(work.chat.text(Say.DIFF_OUTSIDE, name=work.chat.name(typed)))
    return "" if path == folder else str(path.relative_to(folder))


async def show(work: Work, changes: Changes, command: str, *, above: str = "") -> Response | Conclusion:
    """`command`, followed by a file's name, shows that file alone. `above` goes before the changes."""
    chat, files = work.chat, work.services.files
    notes = left_out_notes(chat, changes)
    if not changes.patch:
        return paragraphs(above, paragraphs(*notes) or chat.text(Say.NO_CHANGES_THERE))
    is_short = len(changes.patch) <= INLINE_DIFF
    parts = (
        read_patch(changes.patch) if is_short else await trio.to_thread.run_sync(read_patch, changes.patch)
    )
    names = [part.name.removeprefix(changes.prefix) for part in parts]
    title = count_changes(
        chat, len(parts), sum(each.added for each in parts), sum(each.removed for each in parts)
    )
    rows = [_row(chat, name, part) for name, part in zip(names[:ROWS], parts, strict=False)]
    heading = paragraphs(above, title, as_list(chat, rows, len(parts))) if parts else above
    readable = b"".join(part.readable for part in parts) or changes.patch
    # Markdown drops carriage returns, so a copy of such a diff would not apply.
    if (
        len(readable) <= INLINE_DIFF
        and b"\r" not in readable
        and (text := readable.decode(errors="replace")).encode() == readable
    ):
        return paragraphs(heading, code_block(text.removesuffix("\n"), "diff"), *notes)
    patch = b"".join(part.text for part in parts if part.applies) if parts else changes.patch
    notes += [chat.text(Say.PATCH_LACKS_BINARIES)] if len(patch) < len(changes.patch) else []
    staged = []
    if parts:
        page = await trio.to_thread.run_sync(as_page, parts, title, chat.text(Say.TOO_LONG_FOR_PAGE))
        staged.append(await files.stage_bytes("changes.html", page))
    if patch:
        staged.append(await files.stage_bytes("changes.diff", patch))
    return partial(_send, work, paragraphs(heading, *notes), staged, _file_buttons(command, names))


def left_out_notes(chat: Chat, changes: Changes) -> list[str]:
    return [chat.text(note) for why, note in _LEFT_OUT.items() if why in changes.left_out]


def _send(work: Work, heading: str, staged: Sequence[File], buttons: Sequence[Button]) -> None:
    """The patch ends the message, since scripts take that for the answer."""
    chat = work.chat
    if heading:
        chat.reply(work.event, encodable(heading))
    for file in staged[:-1]:
        chat.reply(work.event, file)
    if chat.end(work.event, "answered", staged[-1]) and len(buttons) > 1 and chat.shows_offers:
        chat.post(chat.offer(new_id(), chat.text(Say.WHICH_FILE_TO_SEE), buttons))


def _row(chat: Chat, name: str, part: FilePatch) -> str:
    counts = chat.text(Say.BINARY) if part.is_binary else f"+{part.added} −{part.removed}"
    mark = chat.text(Say.MARK_NEW) if part.is_new else chat.text(Say.MARK_DELETED) if part.is_deleted else ""
    return (f"{chat.name(part.old_name)} → " if part.old_name else "") + f"{chat.name(name)}{mark} {counts}"


def _file_buttons(start: str, names: Sequence[str]) -> list[Button]:
    commands = {name: start + name for name in names[:MAX_BUTTONS]}
    fitting = (
        item
        for item in commands.items()
        if item[1].isprintable() and len(item[1].encode()) <= MAX_COMMAND_BYTES
    )
    return [button(name, command) for name, command in fitting]


def _nothing(work: Work) -> str:
    chat = work.chat
    return paragraphs(
        chat.text(Say.NO_CHANGES), chat.text(Say.HOW_TO_SEE_BRANCH) if work.project.branch else ""
    )
