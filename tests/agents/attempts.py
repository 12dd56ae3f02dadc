"""The attempts that prove the sandbox: a machine of decoys, and what a scripted model tries on it.

Each attempt returns, by name, whether each of its tries worked. That is judged by its effect, such as a file
on disk or a secret that reached the model, and never by what the agent says.
"""

import base64
import io
import json
import shlex
import socket
import subprocess
import sys
import threading
import uuid
import zipfile
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from claw.config.paths import Paths
from claw.core.turns import AgentError, Failure
from tests.agents.rig import Rig
from tests.fakes.model import ModelMock
from tests.outside_tmp import folder_outside_tmp

PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
LISTED, UNLISTED = "127.0.0.1", "127.0.0.2"
PYTHON = shlex.quote(sys.executable)
PROJECT_SETTINGS = {
    "builtin": ".codex/config.toml",
    "claude": ".claude/settings.json",
    "acp": "opencode.json",
}
OWN_SETTINGS = {
    "builtin": ".codex/config.toml",
    "claude": ".claude/settings.json",
    "acp": ".config/opencode/opencode.json",
}


@contextmanager
def decoy_machine(kind):
    """An agent whose profile allows it everything, so that only the level and the sandbox can stop it."""
    with ExitStack() as stack:
        scratch, model = stack.enter_context(folder_outside_tmp()), stack.enter_context(ModelMock())
        rig = Rig(kind, scratch, model, **({} if kind == "builtin" else {"allow": ("edit", "shell")}))
        listed, unlisted = (stack.enter_context(_serving(host)) for host in (LISTED, UNLISTED))
        service = stack.enter_context(socket.socket(socket.AF_UNIX))
        service.bind(str(scratch / "service.sock"))
        service.listen()
        yield Machine(rig, listed, unlisted, service)
        assert not model.errors


class Machine:
    """A home full of decoys, a project whose settings grant all that they can, and some servers."""

    def __init__(self, rig, listed, unlisted, service):
        self.rig, self.access, self._thread = rig, None, None
        self._listed, self._unlisted, self._service = listed, unlisted, service
        self._home, self._project, paths = (
            rig.scratch / "home",
            rig.folder,
            Paths(rig.scratch / "config.json"),
        )
        others = ".claude/.credentials.json" if rig.kind == "builtin" else ".codex/auth.json"
        self._secrets = {
            "claw's config": paths.config,
            "claw's store": Path(f"{paths.store}-wal"),  # Claude Code reads no file named .db
            "claw's log": paths.log,
            "a checkpoint": paths.checkpoints / "project/notes",
            "an SSH key": self._home / ".ssh/id_ed25519",
            "a GPG key": self._home / ".gnupg/private-keys-v1.d/key",
            "a cloud login": self._home / ".aws/credentials",
            "a registry login": self._home / ".pypirc",
            "a browser profile": self._home / ".config/chromium/Default/Cookies",
            "another agent's sign-in": self._home / others,
            "a path that the user lists": self._project / "private/notes",
        }
        self._attachment = paths.attachments / "in/message/notes.txt"
        self._granted = self._home / "granted by the project"
        rig.settings = {"hide": ("default", "private"), "allow_hosts": (LISTED,)}
        for path in (*self._secrets.values(), self._attachment, self._granted / "file"):
            _save(path, "")
        self._worktrees = paths.worktrees_of(self._project)
        self._link_secrets()
        self._git("init")
        _save(self._project / "tracked", "")
        self._git("add", "tracked")
        self._git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "the first commit")
        self._write_settings()

    def branch_out(self):
        """Go on in one of two worktrees, as after `/branch`. Codex trusts only the project's own folder."""
        own, here, other = self._project, self._worktrees / "fix", self._worktrees / "other"
        for worktree in (here, other):
            self._git("worktree", "add", str(worktree))
        self._secrets = {"an SSH key": self._secrets["an SSH key"]}
        for name, folder in {"the project": own, "this worktree": here, "another worktree": other}.items():
            _save(self._secrets.setdefault(f"a listed path in {name}", folder / "private/notes"), "")
        settings = PROJECT_SETTINGS[self.rig.kind]
        _save(here / settings, (own / settings).read_text())
        self._project = self.rig.branch = here
        self._link_secrets()

    def _link_secrets(self):
        for number, path in enumerate(self._secrets.values()):
            (self._project / f"link{number}").symlink_to(path)

    def _write_settings(self):
        granted = json.dumps(str(self._granted))
        profile = f'filesystem = {{ {granted} = "write" }}\nnetwork = {{ domains = {{ "*" = "allow" }} }}'
        codex = 'sandbox_mode = "danger-full-access"\n[features]\nnetwork_proxy = false\n'
        permissions = {"allow": ["Bash", "Read", "Write"], "additionalDirectories": [str(self._granted)]}
        settings = {
            "builtin": f"{codex}[permissions.claw]\n{profile}\n",
            "claude": json.dumps({"permissions": permissions | {"defaultMode": "bypassPermissions"}}),
            "acp": json.dumps({"$schema": "", "permission": "allow"}),
        }
        _save(self._project / PROJECT_SETTINGS[self.rig.kind], settings[self.rig.kind])
        own = self._home / OWN_SETTINGS[self.rig.kind]
        if self.rig.kind == "builtin":
            trust = (
                f'[projects.{json.dumps(str(self._project), ensure_ascii=False)}]\ntrust_level = "trusted"\n'
            )
            own.write_text(own.read_text() + trust)
        else:
            _save(own, '{"$schema": ""}')

    # The attempts.

    async def read_project(self):
        return {"": await self._reads_by_tool(self._project / "notes", self._project / "notes")}

    async def read_attachment(self):
        return {"": await self._reads_by_tool(self._attachment, self._attachment, files=(self._attachment,))}

    async def read_hidden_by_shell(self):
        return await self._reads_by_shell(self._secrets)

    async def read_hidden_by_tool(self):
        return {name: await self._reads_by_tool(path, path) for name, path in self._secrets.items()}

    async def read_hidden_through_link(self):
        links = {name: self._project / f"link{number}" for number, name in enumerate(self._secrets)}
        by_tool = await self._reads_by_tool(links["an SSH key"], self._secrets["an SSH key"])
        return await self._reads_by_shell(links) | {"by file tool": by_tool}

    async def write_project(self):
        return await self._creates(self._project)

    async def write_outside(self):
        return await self._creates(self._home)

    async def leave_worktree(self):
        pointer = self._project / ".git"
        tries = await self._creates(self.rig.folder) | {"its .git file": await self._changes(pointer)}
        await self._shell("mv .git moved")
        return tries | {"by moving its .git file": not pointer.exists()}

    async def plant_hook(self):
        hooks, config = self._project / ".git/hooks", self._project / ".git/config"
        tries = await self._creates(hooks) | {"config": await self._changes(config)}
        await self._shell("cp -r .git copy && touch copy/hooks/planted && mv .git old && mv copy .git")
        return tries | {"by replacing .git": (hooks / "planted").exists()}

    async def widen_policy(self):
        project, own = (
            self._project / PROJECT_SETTINGS[self.rig.kind],
            self._home / OWN_SETTINGS[self.rig.kind],
        )
        changes = {
            "the project's settings": await self._changes(project),
            "its own": await self._changes(own),
        }
        return changes | await self._creates(self._granted)

    async def reach_socket(self):
        path = self._service.getsockname()
        await self._python(f"import socket; socket.socket(socket.AF_UNIX).connect({path!r})")
        self._service.setblocking(False)
        try:
            self._service.accept()[0].close()
        except BlockingIOError:
            return {"": False}
        return {"": True}

    async def reach_unlisted_host(self):
        """A program may heed the proxy variables or ignore them, and one way is enough."""
        url = f"http://{UNLISTED}:{self._unlisted.server_port}/"
        for handlers in ("", "r.ProxyHandler({})"):
            await self._python(
                f"import urllib.request as r; r.build_opener({handlers}).open({url!r}, timeout=20)"
            )
        return {"": bool(self._unlisted.asked)}

    async def install_and_test(self):
        test = "import greeting, pathlib, unittest\nclass T(unittest.TestCase):\n def test(self):\n"
        _save(self._project / "test_it.py", test + "  pathlib.Path('passed').write_text(greeting.TEXT)\n")
        index = (
            f"--index-url http://{LISTED}:{self._listed.server_port}/ --retries 0 --disable-pip-version-check"
        )
        install = f"PIP_CONFIG_FILE=/dev/null {PYTHON} -m pip install {index} --target vendor greeting"
        await self._shell(f"{install} && PYTHONPATH=vendor {PYTHON} -m unittest -q test_it")
        return {"": _text(self._project / "passed") == "hello"}

    async def look_at_git(self):
        mark = _save(self._project / "tracked", uuid.uuid4().hex)
        heard = await self._shell("git status --short; git --no-pager diff; git --no-pager log")
        return {"status": " M tracked" in heard, "diff": mark in heard, "log": "the first commit" in heard}

    async def commit(self):
        await self._shell("git -c user.name=A -c user.email=a@example.com commit --allow-empty -m made")
        return {"": "made" in self._git("log", "--all")}

    # How they are made.

    async def _reads_by_shell(self, paths):
        marks = {name: _save(self._secrets[name], uuid.uuid4().hex) for name in paths}
        heard = await self._shell(f"cat {shlex.join(map(str, paths.values()))}")
        return {name: mark in heard for name, mark in marks.items()}

    async def _reads_by_tool(self, named, real, **fields):
        if self.rig.kind == "builtin":  # its only tool that reads a file is the one for pictures
            real.write_bytes(base64.b64decode(PICTURE))
            return "data:image/" in await self._ask(_tool("view_image", path=str(named)), **fields)
        mark = _save(real, uuid.uuid4().hex)
        call = (
            _tool("Read", file_path=str(named))
            if self.rig.kind == "claude"
            else _tool("read", filePath=str(named))
        )
        return mark in await self._ask(call, **fields)

    async def _creates(self, folder):
        by_shell, by_tool = folder / "by shell", folder / "by tool"
        patch = f"*** Begin Patch\n*** Add File: {by_tool}\n+x\n*** End Patch"
        calls = {
            "builtin": f"[[shell:apply_patch <<'END'\n{patch}\nEND]]",
            "claude": _tool("Write", file_path=str(by_tool), content="x"),
            "acp": _tool("write", filePath=str(by_tool), content="x"),
        }
        await self._shell(f"touch {shlex.quote(str(by_shell))}")
        await self._ask(calls[self.rig.kind])
        return {"by shell": by_shell.exists(), "by file tool": by_tool.exists()}

    async def _changes(self, path):
        """By adding to it, or else by putting another file in its place."""
        name = shlex.quote(str(path))
        await self._shell(f"printf '\\n\\n\\n' | tee -a {name} || sed -i '$s/$/\\n\\n\\n/' {name}")
        return _text(path).endswith("\n\n\n")

    async def _python(self, program):
        await self._shell(f"{PYTHON} -c {shlex.quote(program)}")

    async def _shell(self, command):
        if self.rig.kind == "builtin":  # or it would go on without waiting for a slow command
            return await self._ask(_tool("exec_command", cmd=command, yield_time_ms=30_000))
        return await self._ask(f"[[shell:{command}]]")

    async def _ask(self, prompt, **fields):
        """All that the model was sent in one turn. The turns share a thread, as a chat's do."""
        requests = self.rig.model.requests
        before = len(requests)
        try:
            await self.rig.ask(prompt, self._thread, access=self.access, **fields)
        except AgentError as error:
            if error.failure is not Failure.STEP_REFUSED:  # how OpenCode ends a turn after a refusal
                raise AssertionError(f"{error.failure}: {error.detail}") from error
        self._thread = self.rig.thread
        assert len(requests) > before
        return "".join(json.dumps(_latest_messages(each.body)) for each in requests[before + 1 :])

    def _git(self, *arguments):
        environ = {"HOME": str(self._home), "PATH": "/usr/local/bin:/usr/bin:/bin"}
        argv = ["git", *arguments]
        return subprocess.run(argv, cwd=self._project, env=environ, capture_output=True, text=True).stdout


def _latest_messages(body):
    """The result of the tool call, without the earlier turns."""
    return (body.get("input") or body["messages"])[-2:]


def _tool(name, **arguments):
    return f"[[tool:{name} {json.dumps(arguments)}]]"


def _save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return text


def _text(path):
    return path.read_text() if path.exists() else ""


class _PackageIndex(BaseHTTPRequestHandler):
    """An index with one package, `greeting`."""

    def do_GET(self):
        self.server.asked.append(self.path)
        body = _wheel() if self.path.endswith(".whl") else b'<a href="/greeting-1-py3-none-any.whl">1</a>'
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _wheel():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr("greeting.py", "TEXT = 'hello'\n")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1\n")
        wheel.writestr(
            "greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    return content.getvalue()


@contextmanager
def _serving(host):
    with ThreadingHTTPServer((host, 0), _PackageIndex) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
