"""`/get` and `/diff`: results on their way out of the workspace."""

from claw.chat.commands.job import Call, Response, Result
from claw.core.files import FileRefused, Refusal
from claw.core.turns import Workspace
from claw.core.width import MAX_FOLDED, ordinary_width
from claw.delivery.markdown import code_block
from claw.texts import Say

INLINE_DIFF = 3_000  # bytes; a few screens of a phone
_LEFT_OUT = {Refusal.HIDDEN_FILE: Say.DIFF_LEFT_HIDDEN, Refusal.OWNER_ONLY_FILE: Say.DIFF_LEFT_OWNER_ONLY}
_QUOTES = ("``", '""', "''", "“”", "‘’", "「」", "『』", "《》", "<>", "＂＂", "＇＇", "｀｀")


def get(call: Call) -> Result:
    if not (path := _unquote(call.argument)):
        return call.chat.text(Say.WHICH_FILE)
    return _stage(call, path, call.choices.require_project().workspace)


async def _stage(call: Call, path: str, workspace: Workspace) -> Response:
    """The path counts as typed. Only if there is no such file is it read without full-width characters."""
    files = call.services.files
    try:
        return await files.stage_for(call.message, path, workspace)
    except FileRefused as refused:
        plain = ordinary_width(path).replace("。", ".").rstrip(".")
        if refused.refusal is not Refusal.NO_SUCH_FILE or plain in (path, ""):
            raise
    return await files.stage_for(call.message, plain, workspace)


def _unquote(typed: str) -> str:
    while 1 < len(typed) <= MAX_FOLDED and typed[0] + typed[-1] in _QUOTES:
        typed = typed[1:-1].strip()
    return typed


def diff(call: Call) -> Result:
    return _show_diff(call, call.choices.require_project().workspace)


async def _show_diff(call: Call, workspace: Workspace) -> Response:
    chat, files = call.chat, call.services.files
    changes = await files.changes_for(call.message, workspace)
    patch = changes.patch
    notes = [chat.text(note) for why, note in _LEFT_OUT.items() if why in changes.left_out]
    if not patch:
        return "\n\n".join(notes) or chat.text(Say.NO_CHANGES)
    if len(patch) <= INLINE_DIFF and (text := patch.decode(errors="replace")).encode() == patch:
        return "\n\n".join([code_block(text.removesuffix("\n"), "diff"), *notes])
    file = await files.stage_bytes("changes.diff", patch)
    if notes:
        chat.notify(call.message, "\n\n".join(notes))
    return file
