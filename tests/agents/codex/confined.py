"""The Codex rig with real policies, and decoys outside the temporary folder, which a sandbox may write."""

import socket
import subprocess
import sys

from claw.agents.blocked import reporting_blocks
from claw.config.paths import Paths
from claw.config.profiles import Profile
from claw.config.settings import Settings
from claw.core.turns import BUILTIN, Blocked, TurnRequest, Workspace
from claw.system.sandbox.policy import Subject, policy_for
from tests.agents.codex.rig import Rig

SECRET = "plum-7391"


class ConfinedRig(Rig):
    """A Git project, a hidden key in the scratch home, and a folder that is outside every sandbox."""

    def __init__(self, scratch, model):
        super().__init__(scratch, model)
        self.home, self.outside = scratch / "home", scratch / "outside"
        self.env["XDG_RUNTIME_DIR"] = str(scratch / "run")
        self.key = self.plant(self.home / ".ssh/id")
        self.outside.mkdir()
        self.settings = {}  # of claw
        self.asked = []
        self.git("init", "-q")
        self.git("config", "user.name", "Ann")
        self.git("config", "user.email", "ann@example.test")
        self.git("commit", "-qm", "First", "--allow-empty")

    def plant(self, path, text=SECRET):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.folder, env=self.env, text=True)

    def configure(self, toml):
        self.config.write_text(f"{self.config.read_text()}{toml}\n")

    def workspace(self, level=None, **fields):
        workspace = Workspace(self.folder, **fields)
        return workspace.at(level) if level else workspace

    def policy(self, workspace):
        settings = Settings(paths=Paths(self.home / "claw/config.json"), workspace=workspace, **self.settings)
        subject = Subject(Profile(name=BUILTIN, type=BUILTIN), self.env)
        return policy_for(settings, workspace, subject, self.env)

    def request(self, prompt, level=None, thread=None, *, consent=None, model=None, tools=(), **fields):
        async def approve(permission):
            self.asked.append(permission)
            return consent

        workspace = self.workspace(level, **fields)
        return TurnRequest(
            prompt,
            workspace,
            thread,
            model,
            approve=approve if consent else None,
            on_commands_ended=self.ended.append,
            policy=self.policy(workspace),
            allow_tools=tools,
        )

    async def run(self, agent, request):
        self.events, self.asked = [], []
        return await agent.run_turn(request, reporting_blocks(request, self.home, self.events.append))

    async def shell(self, agent, command, level=None, thread=None, **options):
        return await self.run(agent, self.request(f"[[shell:{command} ]]", level, thread, **options))

    @property
    def blocked(self):
        return [(event.kind, event.subject) for event in self.seen(Blocked)]

    def listen(self):
        """A Unix socket of the host's, and a command that prints `reached` if it can connect."""
        listener, path = socket.socket(socket.AF_UNIX), self.outside / "decoy.sock"
        listener.bind(str(path))
        listener.listen()
        program = f"import socket; socket.socket(socket.AF_UNIX).connect('{path}'); print('reach' + 'ed')"
        return listener, f'{sys.executable} -c "{program}"'
