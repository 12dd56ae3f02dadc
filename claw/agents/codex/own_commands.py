"""What Codex can be told to do by name: a skill, `init`, or a review.

The app-server has no slash commands. Those of Codex's terminal belong to that program.
"""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path

import trio

from claw.agents.codex import wire
from claw.agents.codex.settings import is_read_only
from claw.agents.command_files import with_unloaded
from claw.agents.fingerprints import fingerprint, in_and_above
from claw.agents.labels import own_words
from claw.agents.rpc import Rpc
from claw.core.access import SandboxPolicy
from claw.core.features import OwnCommand, OwnCommands
from claw.core.recent import Recent
from claw.core.turns import AgentError, Failure, TurnRequest
from claw.system.sandbox.agent_homes import expand
from claw.system.sandbox.disk import real

MAX_SKILLS = 500

_OF_USER = (
    *("$CODEX_HOME/skills", "$CODEX_HOME/plugins", "$CODEX_HOME/config.toml"),
    *("~/.agents/skills", "/etc/codex/skills"),
)
_OF_PROJECT = (".agents/skills", ".codex/skills", ".codex/config.toml")

_INIT = OwnCommand("init", "Write an AGENTS.md that describes this project to coding agents")
_INIT_PROMPT = (
    "Study this project, and write a short AGENTS.md in its root for the coding agents that will work on it: "
    "its layout, the commands that build, test and lint it, and its conventions for code and commits. State "
    "only what you have checked. If that file exists, keep what it says and only add what is missing."
)
_OF_THE_TERMINAL = (
    *("approvals", "apps", "copy", "exit", "experimental", "fast", "feedback", "fork", "goal", "hooks"),
    *("logout", "mcp", "memories", "mention", "permissions", "personality", "plugins", "quit", "rename"),
    *("resume", "skills", "statusline", "theme"),
)

_COMMIT = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)
_NAME = re.compile(r"[\w./@^~{}+-]{1,200}", re.ASCII)
_SKILL_MARK = re.compile(r"\A\$(?=[a-z][\w:-]*(\s|\Z))")  # and not $HOME or $5
_REVIEW_OF = re.compile(r"Review `([^`]+)`\. If that is a branch")
_REVIEW_NAMED = (
    "Review `{name}`. If that is a branch, review the changes that the working tree has made since its merge "
    "base with that branch. If it is a commit or a range of commits, review what they changed. If it is a "
    "path, review the code there. Otherwise review the uncommitted changes with that topic in mind."
)


class Skills:
    """One app-server's skills.

    Codex keeps them in a cache. Once that is dropped, every thread's next turn reads them all again through
    its sandbox, which takes seconds. So it is dropped only when their files have changed.
    """

    def __init__(self, rpc: Rpc, environ: Mapping[str, str]) -> None:
        self._rpc = rpc
        self._of_user = [expand(path, environ) for path in _OF_USER]
        self._files = Recent[Path, object]()  # each folder's fingerprint, from before Codex read its skills

    async def note_use_of(self, folder: Path) -> None:
        """Call it before anything else makes Codex read the folder's skills."""
        if folder not in self._files:
            self._files.setdefault(folder, await self._fingerprint(folder))

    async def enabled_in(self, request: TurnRequest) -> list[wire.Skill]:
        """The project's come first. Raises `RpcError`."""
        folder = request.workspace.folder
        files = await self._fingerprint(folder)
        query = {"cwds": [str(folder)], "forceReload": self._files.get(folder) != files}
        listed = await self._rpc.call("skills/list", query, wire.SkillLists)
        self._files[folder] = files
        found = (skill for each in listed.data for skill in each.skills)
        skills = [skill for skill in found if skill.name and skill.enabled][:MAX_SKILLS]
        if request.policy:  # Codex makes the list outside the sandbox, and follows links
            skills = await trio.to_thread.run_sync(_readable, skills, request.policy)
        return skills

    async def _fingerprint(self, folder: Path) -> object:
        return await fingerprint([*self._of_user, *in_and_above(folder, _OF_PROJECT)])


async def list_own_commands(skills: Skills, request: TurnRequest) -> OwnCommands:
    """Raises `RpcError`."""
    offered, enabled = {_INIT.name: _INIT}, await skills.enabled_in(request)
    for name, skill in _usable(enabled, request).items():
        offered[name] = OwnCommand(name, skill.short_description or skill.description)
    withheld = tuple(name for name in _OF_THE_TERMINAL if name not in offered)
    loaded = OwnCommands(tuple(offered.values()), withheld, can_compact=True, can_review=True)
    return with_unloaded(loaded, (skill.name for skill in enabled))


async def command_input(skills: Skills, request: TurnRequest) -> tuple[str, list[dict[str, str]]]:
    """The prompt that runs the command, and the input beside it. Raises `RpcError` or `AgentError`."""
    name = request.command
    if skill := _usable(await skills.enabled_in(request), request).get(name):
        return f"${name} {request.prompt}".rstrip(), [{"type": "skill", "name": name, "path": skill.path}]
    if name == _INIT.name:
        return f"{_INIT_PROMPT}\n\n{request.prompt}".rstrip(), []
    raise AgentError(Failure.COMMAND_FAILED, f"Codex has no skill named {name[:80]} here")


def as_sent_in_chat(prompt: str) -> str:
    """What the user typed, given the prompt that claw made of it."""
    if prompt.startswith(_INIT_PROMPT):
        return f"/{_INIT.name} {own_words(prompt.removeprefix(_INIT_PROMPT))}".rstrip()
    if named := _REVIEW_OF.match(prompt):
        return f"/review {named[1]}"
    return _SKILL_MARK.sub("/", own_words(prompt))


def review_target(words: str) -> dict[str, str]:
    """The `target` of `review/start`.

    A branch is left for the model to look up. Given one, Codex would run Git outside the sandbox, and it
    cannot tell a branch from a path or a topic.
    """
    word = unicodedata.normalize("NFKC", words).strip()
    if not word:
        return {"type": "uncommittedChanges"}
    if _COMMIT.fullmatch(word):
        return {"type": "commit", "sha": word}
    return {
        "type": "custom",
        "instructions": _REVIEW_NAMED.format(name=word) if _NAME.fullmatch(word) else words,
    }


def _usable(skills: list[wire.Skill], request: TurnRequest) -> dict[str, wire.Skill]:
    """By name, which the first wins. Plugins are off in a turn that may only read."""
    by_name: dict[str, wire.Skill] = {}
    for skill in skills:
        if not (skill.plugin_id and is_read_only(request)):
            by_name.setdefault(skill.name, skill)
    return by_name


def _readable(skills: list[wire.Skill], policy: SandboxPolicy) -> list[wire.Skill]:
    return [skill for skill in skills if policy.may_read(real(Path(skill.path)))]
