"""What claw has left open, running or lying about. Each leak is a sentence."""

import re
from collections import Counter
from pathlib import Path

from tests.soak.model import REPORT

# HTTP clients keep sockets for their next request.
POOLED = Counter({"socket": 5})
KEPT = re.compile(
    r"clawmessenger(\.json(\.lock)?|\.pid|\.log(\.\d)?|-status\.json|-state\.db)|external_coding_tools\.json"
)
# The mount points of Codex's sandbox, which it leaves if it is killed during a command.
CODEXS = re.compile(r"\.(git|codex|aws|agents)|codex-bwrap-.*")


def descriptors(process):
    """How many of each kind are open: "socket", "pipe", or a file's name."""
    kinds = Counter()
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            kinds[link.readlink().name.partition(":")[0]] += 1
        except FileNotFoundError:  # closed meanwhile
            continue
    return kinds


def extra_descriptors(before, now):
    extra = now - before - POOLED
    return [f"{count} more descriptors of {kind}" for kind, count in extra.items()]


def spare_agents(process):
    """Zombies count."""
    return [f"claw has {len(children)} children"] if len(children := process.children()) > 1 else []


def processes(runs):
    return [f"{process} outlived claw" for run in runs for process in run.descendants()]


def files(node):
    """The web chat keeps the files that it shows."""
    web_files = node.config_file.with_name("clawmessenger-attachments") / "web"
    left = [
        path for path in node.files() if not (KEPT.fullmatch(path.name) or path.is_relative_to(web_files))
    ]
    for folder in node.workspace, Path(node.env["TMPDIR"]):
        left += [
            path for path in folder.iterdir() if not (CODEXS.fullmatch(path.name) or path.name == REPORT)
        ]
    return [f"{path} was left" for path in left]


def bugs_logged(runs):
    """claw survives its own bugs, but says so."""
    lines = (line for run in runs for line in run.output.splitlines())
    return [line for line in lines if re.search(r"Traceback|(actor|link|conversation|send) failed", line)]
