"""The tokens of all the calls to the model in one of OpenCode's turns. Over ACP it reports only the last.

They are in its database. A turn can write to that file, so a short-lived process reads it, in the sandbox.
"""

import glob
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
import trio

from claw.agents.acp.setup import Setup
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import open_agent_process
from claw.core.turns import AgentError, TokenUsage
from claw.system.sandbox.agent_homes import expand

COUNT_WAIT = 2.0  # seconds; it takes about 0.05, and the turn's answer waits for it

# A build that is not a release has its channel in the database's name.
_SCRIPT = """
import glob, json, os, sqlite3, sys
from urllib.parse import quote

pattern, thread, since = sys.argv[1:]
query = "SELECT data FROM message WHERE session_id = ? AND time_created >= ?"
read = written = 0
for file in glob.glob(pattern):
    database = sqlite3.connect(f"file:{quote(os.path.abspath(file))}?mode=ro", uri=True)
    for (data,) in database.execute(query, (thread, int(since))):
        if tokens := json.loads(data).get("tokens"):
            read += tokens["input"] + tokens["cache"]["read"] + tokens["cache"]["write"]
            written += tokens["output"] + tokens["reasoning"]
os.write(1, json.dumps([read, written]).encode())
"""


async def tokens_since(began: float, thread: str, setup: Setup, env: Mapping[str, str]) -> TokenUsage | None:
    """None if they cannot be read, as when OpenCode runs in a container. `env` is OpenCode's."""
    folder = glob.escape(str(expand("$XDG_DATA_HOME/opencode", env)))
    pattern = str(Path(folder, glob.escape(env.get("OPENCODE_DB", "")) or "opencode*.db"))
    python = await trio.to_thread.run_sync(os.path.realpath, sys.executable)
    argv = [python, "-IS", "-c", _SCRIPT, pattern, thread, str(int(began * 1000))]
    with trio.move_on_after(COUNT_WAIT), suppress(AgentError, *UNREADABLE):
        async with open_agent_process(argv, env, cwd="/", sandbox=setup.sandbox) as child:
            output = await child.stdout.receive_some(100)
        read, written = msgspec.json.decode(output, type=tuple[int, int])
        return TokenUsage(read, written) if read > 0 or written > 0 else None
    return None
