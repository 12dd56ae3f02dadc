"""`/get`: a file on its way out of the workspace."""

from claw.chat.commands.job import Call, Response, Result
from claw.chat.parsing import unquoted
from claw.core.files import FileRefused, Refusal
from claw.core.turns import Workspace
from claw.core.width import ordinary_width
from claw.texts import Say


def get(call: Call) -> Result:
    if not (path := unquoted(call.argument)):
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
