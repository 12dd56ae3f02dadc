"""What a turn's sandbox settles about a tool call, before anybody is asked."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from claw.agents import harmless
from claw.agents.acp.permissions import real_path
from claw.agents.acp.tool_calls import ToolCall
from claw.agents.blocked import hidden_block, write_block
from claw.core.access import lists_host
from claw.core.turns import Blocked, TurnRequest

_URL = re.compile(r"https?://\S+", re.IGNORECASE)
_HOST_NAME = re.compile(r"[a-z0-9.:-]{1,253}")


def block_of(call: ToolCall, request: TurnRequest) -> Blocked | None:
    """What the policy forbids in the call, so that no consent would help."""
    if (policy := request.policy) is None:
        return None
    if call.kind == "fetch" and policy.hosts is not None:
        # Some agents have their model's service do the fetching, which the sandbox's proxy never sees.
        unlisted = [host for host in _hosts_in(call) or [""] if not lists_host(policy.hosts, host)]
        return Blocked("network", unlisted[0]) if unlisted else None
    for path in _edited(call, request):
        if not policy.may_write(path):
            is_settings = any(map(path.is_relative_to, policy.absent))
            refused = Blocked("protected", str(path)) if is_settings else write_block(path)
            return hidden_block([path], policy) or refused
    return None


def fails_by_itself(call: ToolCall, request: TurnRequest) -> bool:
    """Whether it is an edit that the sandbox's mounts stop, if it is one that the policy forbids."""
    absent = request.policy.absent if request.policy else ()
    paths = _edited(call, request)
    return bool(paths) and not any(path.is_relative_to(each) for path in paths for each in absent)


def only_looks(call: ToolCall, request: TurnRequest) -> bool:
    """Whether it is a harmless command in a sandbox."""
    policy, project = request.policy, request.workspace.folder.resolve()
    if policy is None or call.command is None or call.folder is None:
        return False
    folder = real_path(call.folder or ".", project)
    if folder is None or not folder.is_relative_to(project):
        return False
    # Git runs what its config says, and a turn can write that of a repository inside the project.
    is_guarded = folder == project and (policy.only_hides or not policy.may_write(folder / ".git/config"))
    if not is_guarded and (folder / ".git").exists():
        return False
    return harmless.only_looks(call.command, folder, policy)


def _edited(call: ToolCall, request: TurnRequest) -> list[Path]:
    return [path for name in call.edited if (path := real_path(name, request.workspace.folder))]


def _hosts_in(call: ToolCall) -> list[str]:
    arguments = call.arguments.values() if isinstance(call.arguments, dict) else ()
    texts = [text for text in (call.title, *call.texts, *arguments) if isinstance(text, str)]
    return [_host_of(url.rstrip("\"'.,)")) for text in texts for url in _URL.findall(text)]


def _host_of(url: str) -> str:
    """Empty if it is not plain which host that is."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    host = parts.hostname or ""
    return host if _HOST_NAME.fullmatch(host) and "@" not in parts.netloc else ""
