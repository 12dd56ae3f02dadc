"""`/get` and `/diff`: results on their way out of the workspace."""

import unicodedata

from claw.chat.chat import Chat
from claw.chat.errand import Reply
from claw.core.files import FileRefused, Refusal
from claw.delivery.fences import code_block
from claw.store.database import persist
from claw.texts import Say

INLINE_DIFF = 3_000  # bytes; about a phone's few screens
_QUOTES = ("``", '""', "''", "“”", "‘’", "「」", "『』", "《》", "<>", "＂＂", "＇＇", "｀｀")


async def get(chat: Chat, typed: str) -> Reply:
    """The path counts as typed. Only if there is no such file is it read without full-width characters."""
    if not (path := _unquote(typed)):
        return chat.words(Say.WHICH_FILE)
    workspace = await persist(lambda: chat.workspace)
    try:
        return await chat.files.stage(path, workspace)
    except FileRefused as refused:
        plain = unicodedata.normalize("NFKC", path).replace("。", ".").rstrip(".")
        if refused.refusal is not Refusal.NO_SUCH_FILE or plain in (path, ""):
            raise
    return await chat.files.stage(plain, workspace)


async def diff(chat: Chat) -> Reply:
    if not (changes := await chat.files.diff(await persist(lambda: chat.workspace))):
        return chat.words(Say.NO_CHANGES)
    if len(changes) <= INLINE_DIFF and (text := changes.decode(errors="replace")).encode() == changes:
        return code_block(text.removesuffix("\n"), "diff")
    return await chat.files.stage_bytes("changes.diff", changes)


def _unquote(typed: str) -> str:
    while len(typed) > 1 and typed[0] + typed[-1] in _QUOTES:
        typed = typed[1:-1].strip()
    return typed
