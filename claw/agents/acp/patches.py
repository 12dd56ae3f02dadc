"""The patch that an edit's step shows, from the agent's request for permission to make that edit."""

import re

from claw.agents.acp import files
from claw.agents.acp.permissions import real_path
from claw.agents.acp.tool_calls import ToolCall
from claw.agents.diffs import MAX_PATCHED, patch_header, patch_of
from claw.agents.line_buffer import is_cut
from claw.core.turns import TurnRequest

_HUNK = re.compile(r"@@ -(\d{1,9})")


async def patch_for(call: ToolCall, request: TurnRequest) -> str:
    """Call it before the edit is made. Empty if the request does not say what would change."""
    folder = request.workspace.folder
    match call.diffs, call.arguments:
        case [], {"filepath": str(name), "diff": str(diff)} if path := real_path(name, folder):
            old = await files.read(path, request.policy)
            if not isinstance(old, str) or len(old) > MAX_PATCHED or "\nIndex: " in diff:  # of a second file
                return ""
            hunks = _indented_again(diff, old) if len(diff) <= MAX_PATCHED else ""
            return hunks and patch_header(folder, name, name) + hunks
    if any(is_cut(each.old_text or "") or is_cut(each.new_text) for each in call.diffs):
        return ""
    return "".join(patch_of(folder, each.path, each.old_text, each.new_text) for each in call.diffs)


def _indented_again(diff: str, old: str) -> str:
    """OpenCode strips the indentation that a diff's lines share. The file, `old`, shows what that was.

    It returns the hunks alone, or nothing if they do not fit the file.
    """
    in_file, place, indent = old.split("\n"), 0, ""
    lines = diff[diff.find("\n@@ ") + 1 :].removesuffix("\n").split("\n")
    for index, line in enumerate(lines):
        if hunk := _HUNK.match(line):
            place = int(hunk[1]) - 1
        elif line.startswith((" ", "-")):
            if not (0 <= place < len(in_file) and in_file[place].endswith(line[1:])):
                return ""
            if line[1:].strip():
                indent = in_file[place].removesuffix(line[1:])
            lines[index], place = line[0] + in_file[place], place + 1
    return "".join(
        f"+{indent}{line[1:]}\n" if line[:1] == "+" and line[1:] else f"{line}\n" for line in lines
    )
