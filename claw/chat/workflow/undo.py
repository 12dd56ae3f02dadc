"""`/undo` and `/redo`."""

import hashlib
from functools import partial

import trio

from claw.chat.chat import Chat
from claw.chat.commands.job import Call, refusal
from claw.chat.job import Job
from claw.chat.turn.changes import summary_buttons
from claw.chat.workflow.job import Work, WorkJob, code_in
from claw.chat.workflow.wording import ROWS, as_list, in_a_row
from claw.core.outbound import Button
from claw.texts import Say, paragraphs
from claw.workspace.checkpoints import Checkpoints, PlannedUndo, Summary


def undo(call: Call) -> Job:
    return _job(call, "undo")


def redo(call: Call) -> Job:
    return _job(call, "redo")


def _job(call: Call, name: str) -> Job:
    """A button's code is the turn's id. One that confirms also has a digest of what it was shown with."""
    if call.argument and not code_in(call.argument):
        return refusal(call, call.chat.text(Say.UNDO_TAKES_NOTHING, command=call.chat.as_typed(f"/{name}")))
    turn, _, shown = code_in(call.argument).partition("-")
    return WorkJob(call, name, partial(_revert, turn=turn, shown=shown, is_redo=name == "redo"))


async def _revert(work: Work, *, turn: str, shown: str, is_redo: bool) -> None:
    chat, store, place = work.chat, work.services.store, work.project.place
    plan = await work.checkpoints(lambda folder: folder.plan_undo(chat.key, turn, is_redo=is_redo))
    steps = plan.reversal.steps
    if steps and not is_redo and (plan.is_shared or plan.was_cut_off) and shown != _digest(plan):
        why = chat.text(Say.UNDO_WAS_SHARED if plan.is_shared else Say.UNDO_WAS_CUT_OFF)
        confirm = Button(chat.text(Say.UNDO), f"/undo ~{plan.turn}-{_digest(plan)}")
        work.end(paragraphs(why, _listed(chat, plan)), chat.text(Say.ASK_UNDO), confirm)
        return

    async def step(folder: Checkpoints) -> Summary | None:
        await folder.undo(chat.key, plan)
        return await folder.summary(plan.turn) if is_redo else None

    def note_for_agent() -> None:
        store.chat_folders.set_reverted(
            chat.key, place, [*steps, *store.chat_folders.reverted(chat.key, place)]
        )

    store.save(chat.key, note_for_agent)  # first, since a crash may leave some of the files reverted
    with trio.CancelScope(shield=True):
        summary = await work.checkpoints(step)
    done = chat.text(Say.REDID if is_redo else Say.UNDID) if steps else chat.text(Say.NOTHING_LEFT_TO_REVERT)
    kept = (
        chat.text(Say.KEPT_MOVED_FILES, files=in_a_row(chat, plan.reversal.kept))
        if plan.reversal.kept
        else ""
    )
    buttons = summary_buttons(chat, work.project, summary) if summary else []
    if not is_redo:
        buttons = [Button(chat.text(Say.REDO), f"/redo ~{plan.turn}")]
    stays = chat.text(Say.COMMIT_STAYS) if steps and plan.is_committed and not is_redo else ""
    reply = paragraphs(done, _listed(chat, plan), kept, stays)
    if chat.shows_offers:
        work.end(reply, chat.text(Say.ASK_WHAT_NEXT if is_redo else Say.ASK_REDO), *buttons)
    else:
        work.end(paragraphs(reply, "" if is_redo else chat.text(Say.HOW_TO_REDO)))


def _listed(chat: Chat, plan: PlannedUndo) -> str:
    steps, rows = plan.reversal.steps, []
    for name, (now, wanted) in list(steps.items())[:ROWS]:
        mark = "" if now and wanted else chat.text(Say.MARK_BROUGHT_BACK if wanted else Say.MARK_DELETED)
        rows.append(chat.name(name) + mark)
    return as_list(chat, rows, len(steps))


def _digest(plan: PlannedUndo) -> str:
    return hashlib.sha256(ascii(plan.reversal.steps).encode()).hexdigest()[:8]
