"""What claw has left open, running or lying about. Each leak is a sentence."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tests.processes import children, is_alive
from tests.soak.agents import AGENTS, processes_of
from tests.soak.commands import SCRIPT
from tests.soak.labels import TAG
from tests.soak.model import REPORTS

# HTTP clients keep sockets for their next request: one or two for each link.
POOLED = Counter({"socket": 9})
KEPT = re.compile(
    r"clawmessenger(\.json(\.lock)?|\.pid|\.log(\.\d)?|-status\.json|-state\.db)|external_coding_tools\.json"
)
AGENTS_OWN = re.compile(
    r"\.(git|codex|aws|agents)|codex-bwrap-.*"  # the mount points of Codex's sandbox, if it was killed
    r"|claude-.*|cc-socks|opencode|\.bun-.*"  # the others' temporary files
)


def descriptors(process):
    """How many of each kind are open: "socket", "pipe", or a file's name.

    Agents come and go, so what leads to a living one does not count: its pipes, a socket, and a pidfd.
    """
    shared = {name for each in children(process, recursive=True) for name in _open_files(each)}
    own = (name for name in _open_files(process) if not (name.startswith("pipe:") and name in shared))
    kinds = Counter(name.partition(":")[0] for name in own)
    kinds.subtract(dict.fromkeys(("socket", "anon_inode"), len(children(process))))
    return kinds


def _open_files(process):
    names = []
    with suppress(OSError):  # it has ended, or a sandbox hides it
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):  # closed meanwhile
                names.append(link.readlink().name)
    return names


def extra_descriptors(before, now):
    extra = now - before - POOLED
    return [f"{count} more descriptors of {kind}" for kind, count in extra.items()]


def spare_agents(claw, chats):
    """Zombies, and more processes of an agent than there are chats that use it."""
    found = [f"{child} was never reaped" for child in claw.children() if not is_alive(child)]
    for agent in AGENTS:
        if (count := len(processes_of(agent, claw))) > sum(agent in chat.agents for chat in chats):
            found.append(f"claw has {count} processes of {agent}")
    return found


def files(node):
    """The web chat keeps the files that it shows. Those that people sent stay a week, listed by thread."""
    attachments = node.config_file.with_name("clawmessenger-attachments")
    checkpoints = node.config_file.with_name("clawmessenger-checkpoints")
    left = [
        path
        for path in node.files()
        if not (KEPT.fullmatch(path.name) or path.is_relative_to(attachments / "web"))
        and not (path.is_relative_to(checkpoints) and not path.is_relative_to(checkpoints / "scratch"))
        and path.parent != attachments / "threads"
        and not (path.is_relative_to(attachments / "in") and TAG.match(path.name))
    ]
    for folder in node.workspace, Path(node.env["TEMP"]):
        left += [
            path
            for path in folder.iterdir()
            if not (AGENTS_OWN.fullmatch(path.name) or path.name in (REPORTS, SCRIPT))
        ]
    return [f"{path} was left" for path in left]


def bugs_logged(runs):
    """claw survives its own bugs, but says so."""
    lines = (line for run in runs for line in run.output.splitlines())
    return [line for line in lines if re.search(r"Traceback|(actor|link|conversation|send) failed", line)]
