"""A made-up home, project and config, and commands that run in a real sandbox around them."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from claw.config.paths import Paths
from claw.config.profiles import Profile
from claw.config.settings import Settings
from claw.core.turns import Workspace
from claw.system.sandbox.bubblewrap import open_sandboxed, sandbox_of
from claw.system.sandbox.command import run_command
from claw.system.sandbox.policy import Subject, policy_for
from claw.system.sandbox.protected import UnmountedPaths

SECRET = "decoy-secret"
ONLY_HIDING = "no level"  # the policy of an agent when no level has been chosen


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str
    blocked: list[str]
    moved: list[Path]


def write(path, text=SECRET):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Machine:
    """`root` is not under /tmp, so nothing in it is writable by chance."""

    def __init__(self, root):
        self.root, self.home, self.project = root, root / "home", root / "home/project"
        self.project.mkdir(parents=True)
        (root / "run").mkdir()
        self.paths = Paths(write(self.home / ".config/codex/clawmessenger.json"))
        self.settings = Settings(paths=self.paths, workspace=Workspace(self.project))
        self.environ = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
            "XDG_RUNTIME_DIR": str(root / "run"),
            "GIT_CONFIG_NOSYSTEM": "1",
            **{
                f"GIT_{role}_{key}": "a@b.test"
                for role in ("AUTHOR", "COMMITTER")
                for key in ("NAME", "EMAIL")
            },
        }

    def configure(self, **fields):
        self.settings = replace(self.settings, **fields)

    def work_in(self, folder, **fields):
        folder.mkdir(parents=True, exist_ok=True)
        self.project = folder
        self.configure(workspace=Workspace(folder, **fields))

    def policy(self, level="develop", profile=None):
        workspace = replace(self.settings.workspace, folder=self.project)  # which may be a worktree
        if level == ONLY_HIDING:
            profile = profile or Profile(name="agent", type="acp", command="agent")
        else:
            workspace = workspace.at(level)
        return policy_for(self.settings, workspace, Subject(profile, self.environ), self.environ)

    async def sh(self, script, *arguments, level="develop"):
        """Run a script as a turn would: under a fresh policy, and with the clean-up afterwards."""
        policy, output, errors, blocked = self.policy(level), bytearray(), bytearray(), []
        unmounted = UnmountedPaths(policy.absent if policy else ())
        argv = ["/bin/sh", "-c", script, "sh", *map(str, arguments)]
        status = await run_command(
            policy, argv, self.environ, self.project, output.extend, errors.extend, blocked.append
        )
        said = errors.decode(errors="replace")
        assert "bwrap:" not in said, said  # a sandbox that never started must not pass for one that held
        return Outcome(status, os.fsdecode(bytes(output)), said, blocked, unmounted.restore())

    async def python(self, code, *arguments, level="develop"):
        return await self.sh('exec "$@"', sys.executable, "-Ic", code, *arguments, level=level)

    async def readable(self, *paths, level="develop"):
        """Those of these decoys whose secret a command can read."""
        script = f'for each; do grep -qs {SECRET} "$each" && printf "%s\\0" "$each"; done'
        return [Path(each) for each in (await self.sh(script, *paths, level=level)).output.split("\0")[:-1]]

    async def writable(self, *paths, level="develop"):
        """Those of these files that a command can append to or create."""
        script = 'for each; do (echo >>"$each") 2>/dev/null && printf "%s\\0" "$each"; done'
        return [Path(each) for each in (await self.sh(script, *paths, level=level)).output.split("\0")[:-1]]

    def sandbox(self, level="develop"):
        return sandbox_of(self.policy(level), None, self.environ, self.project)

    def open_shell(self, sandbox):
        """A shell that stays, as a live agent does. Talk to it with `ask`."""
        return open_sandboxed(sandbox, ["/bin/sh"], self.environ, cwd=str(self.project))

    def git(self, *words, at=None):
        """Run Git outside the sandbox."""
        argv = ["git", "-c", "protocol.file.allow=always", *map(str, words)]
        return subprocess.run(
            argv, cwd=at or self.project, env=self.environ, check=True, capture_output=True, errors="replace"
        ).stdout

    def make_repository(self, folder=None):
        folder = folder or self.project
        write(folder / "README", "hello")
        for words in (("init",), ("add", "."), ("commit", "-m", "first")):
            self.git(*words, at=folder)
        return folder


async def ask(shell, line):
    await shell.stdin.send_all(f"{{ {line}\n}} 2>/dev/null; echo END\n".encode())
    said = b""
    while not said.endswith(b"END\n"):
        chunk = await shell.stdout.receive_some()
        assert chunk, await shell.last_errors()
        said += chunk
    return said.decode().removesuffix("END\n")


@contextmanager
def web_server(files=None):
    """Serves `files` by path, and echoes a POST. It ignores `Connection: close`, as some servers do."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            self.answer(server.files.get(self.path.partition("?")[0]))

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            while "Transfer-Encoding" in self.headers and (size := int(self.rfile.readline(), 16)):
                body += self.rfile.read(size + 2)[:-2]
            if "Transfer-Encoding" in self.headers:
                self.rfile.readline()
            self.answer(body)

        def answer(self, body):
            server.requests.append((self.path, self.headers))
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "text/plain")
            self.end_headers()
            self.wfile.write(body or b"")
            self.close_connection = False

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.port = files or {"/": b"hello"}, [], server.server_port
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
