"""What Codex's own sandbox has kept a turn from, and whether that sandbox could be made at all."""

import re
from pathlib import Path

from claw.agents.blocked import blocks_in
from claw.agents.codex.wire import Item
from claw.core.access import Obstacle
from claw.core.turns import Blocked, Emit, LevelRefused, ToolActivity, TurnEvent, TurnRequest

# The reason follows: the host is not listed, or "local/private network addresses are blocked".
_REFUSED_HOST = re.compile(r'Network access to \\*"([^"\\\s]{1,253})\\*" was blocked')
# At the start of the output, since the command never ran. Codex's record of a call puts a heading first.
_NO_SANDBOX = re.compile(
    r'(?:\A|Output:\n|"output": ?")bwrap: [^\n]{0,100}(?:namespace|[ug]id map|RTM_NEW(?:ADDR|LINK))'
)


def explaining_commands(request: TurnRequest, home: Path, emit: Emit) -> Emit:
    """`emit`, wrapped so that a finished command is followed by what `explain` finds."""
    has_refused = False

    def watch(event: TurnEvent) -> None:
        nonlocal has_refused
        if isinstance(event, LevelRefused):
            if has_refused:
                return
            has_refused = True
        emit(event)
        if isinstance(event, ToolActivity) and event.kind == "command" and event.status != "running":
            for found in explain(event, request, home):
                watch(found)

    return watch


def explain(command: ToolActivity, request: TurnRequest, home: Path) -> list[Blocked | LevelRefused]:
    """How the sandbox was in the way of a finished command, going by its output."""
    level = request.workspace.level
    could_be_sandbox = command.status == "failed" and level != "full" and "bwrap" not in command.label
    if could_be_sandbox and _NO_SANDBOX.search(command.detail):
        return [LevelRefused(level, Obstacle.NO_NAMESPACES)]
    return [*blocks_in(command, request, home, by_codex=True)]


def refused_hosts(output: str) -> list[Blocked]:
    """The hosts that Codex's proxy refused, going by what Codex adds to a failed command's output."""
    return [Blocked("network", host.lower()) for host in _REFUSED_HOST.findall(output)]


def blocks_of(item: Item) -> list[Blocked]:
    """What Codex itself says that a finished item was kept from."""
    match item:
        case Item(type="commandExecution", status="failed" | "declined", aggregated_output=str(output)):
            return refused_hosts(output[-1000:])
        case Item(type="mcpToolCall", error={"message": str(message)}) if (
            "approval policy is never" in message
        ):
            return [Blocked("tool", f"{item.server}/{item.tool}")]
    return []
