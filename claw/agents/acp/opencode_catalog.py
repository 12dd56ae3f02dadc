"""OpenCode's commands and models in one folder, and the prompts that its commands stand for.

Over ACP, OpenCode lists these only for a new session, which then stays in its history, and never notices a
new file. It would also run a command's shell lines unasked, and as whichever agent the command names, outside
claw's rules. So claw reads them from a short-lived process, and sends a command as an ordinary prompt.
"""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import trio
from msgspec import Struct

from claw.agents.acp.commands import MAX_COMMANDS, own_command
from claw.agents.acp.setup import Setup, command_line
from claw.agents.command_files import CommandFiles
from claw.agents.fingerprints import in_and_above
from claw.agents.jsonlines import UNREADABLE
from claw.agents.launch import failed_start, open_agent_process
from claw.config.profiles import Profile
from claw.core.errors import ungrouped
from claw.core.features import ModelOffer, OwnCommands
from claw.core.turns import AgentError, Failure, TurnRequest
from claw.system.process import Child
from claw.system.sandbox import agent_homes

MAX_OUTPUT = 2**25  # bytes; the largest part is the text of all skills
MAX_CONFIG = 2**20  # bytes of a project's config file

_PAGES = ("/command", "/config/providers", "/config")
_CONFIGS = ("opencode.json", "opencode.jsonc")
_IN_CONFIG_FOLDER = (*_CONFIGS, "config.json", "command", "commands", "skill", "skills", "plugin", "plugins")
_BORROWED = (".claude/skills", ".agents/skills")
_ABOUT_SETTINGS = "customize-opencode"
_SHELL_LINE = re.compile(r"!`([^`]+)`")
_PLACEHOLDER = re.compile(r"\$(ARGUMENTS|\d{1,4})")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")
# What its config files may have, and JSON may not. A string is matched too, so that it is left as it is.
_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
_LAST_COMMA = re.compile(r"""("(?:\\.|[^"\\])*"?)|,(?=\s*[}\]])""", re.DOTALL)


class _Command(Struct, frozen=True):
    """A command or a skill."""

    name: str
    description: str | None = None
    template: Any = None  # an MCP server's prompt has no text here


class _Model(Struct, frozen=True):
    """One of a provider's models."""

    name: str = ""
    variants: dict[str, msgspec.Raw] | None = None


class _Provider(Struct, frozen=True):
    """A service that OpenCode is set up for."""

    id: str
    models: dict[str, _Model] = {}


class _Providers(Struct, frozen=True):
    """The page that lists them."""

    providers: list[_Provider] = []


class _Skills(Struct, frozen=True):
    """Where its settings say that there are more skills."""

    paths: list[str] = []


class _Config(Struct, frozen=True):
    """OpenCode's settings, from one of its files or from all."""

    model: str | None = None
    skills: _Skills = _Skills()
    command: dict[str, msgspec.Raw] = {}


class Catalog(Struct, frozen=True):
    """What OpenCode offers in one folder."""

    commands: Sequence[_Command]
    models: Sequence[ModelOffer]
    default_model: str  # empty unless its settings name one
    skill_folders: Sequence[str] = ()  # that its settings name

    def own_commands(self) -> OwnCommands:
        runnable = [each for each in self.commands if self._template_of(each.name) is not None]
        return OwnCommands(
            tuple(own_command(each.name, each.description) for each in runnable if each.name != "review"),
            tuple(each.name for each in self.commands if each not in runnable),
            can_compact=all(each.name != "compact" for each in self.commands),  # which would take its place
            can_review=self._template_of("review") is not None,
        )

    def prompt_for(self, name: str, argument: str) -> str:
        """Raises `AgentError` for a command that is not offered."""
        if (template := self._template_of(name)) is None:
            raise AgentError(Failure.COMMAND_FAILED, f"/{name[:100]} cannot be run from a chat")
        return expand(template, argument)

    def _template_of(self, name: str) -> str | None:
        template = next((each.template for each in self.commands if each.name == name), None)
        return template if isinstance(template, str) and name != _ABOUT_SETTINGS else None


def expand(template: str, argument: str) -> str:
    """Fill in a command's text. Its shell lines are left to the model, so they need the usual permission."""
    words = ["".join(groups) for groups in _WORD.findall(argument)]
    names = _PLACEHOLDER.findall(template)
    last = max((int(name) for name in names if name.isdigit()), default=0)

    def value(found: re.Match[str]) -> str:
        if found[1] == "ARGUMENTS":
            return argument
        place = int(found[1])
        return " ".join(words[place - 1 : None if place == last else place]) if place else ""

    text = _PLACEHOLDER.sub(value, _SHELL_LINE.sub(r"[run `\1` first, and use its output here]", template))
    return (text if names else f"{text}\n\n{argument}").strip()


def has_catalog(profile: Profile) -> bool:
    """Whether it is OpenCode, and is started in such a way that claw can also start its HTTP server."""
    return agent_homes.agent_named_in(profile) == "opencode" and "acp" in profile.args


def sources_of(last: Catalog | None, folder: Path, env: Mapping[str, str]) -> list[Path]:
    """The files and folders that a catalog is made from. `env` is OpenCode's."""
    homes = [agent_homes.expand(each, env) for each in ("$XDG_CONFIG_HOME/opencode", "~/.opencode")]
    homes += in_and_above(folder, [".opencode"])
    homes += [folder / named] if (named := env.get("OPENCODE_CONFIG_DIR")) else []
    others = [env.get("OPENCODE_CONFIG"), *(f"~/{name}" for name in _BORROWED)]
    others += last.skill_folders if last else ()
    home = agent_homes.expand("~", env)
    return [
        *(each / name for each in homes for name in _IN_CONFIG_FOLDER),
        *in_and_above(folder, (*_CONFIGS, *_BORROWED)),
        *(home / each[2:] if each.startswith("~/") else folder / each for each in others if each),
    ]


def project_names(request: TurnRequest) -> list[str]:
    """The commands and skills in the project's OpenCode configuration, by its files. It reads the disk."""
    folder, files, names = request.workspace.folder, CommandFiles(request.policy), list[str]()
    homes = in_and_above(folder, [".opencode"])
    for place in (home / name for home in homes for name in ("command", "commands")):
        for file in files.commands(place):
            names.append(files.name_in(file) or str(file.relative_to(place).with_suffix("")))
    skills = [home / name for home in homes for name in ("skill", "skills")]
    for file in in_and_above(folder, [*_CONFIGS, *(f".opencode/{name}" for name in _CONFIGS)]):
        text = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", files.read(file, MAX_CONFIG)))
        with suppress(*UNREADABLE):
            config = msgspec.json.decode(text, type=_Config)
            names += config.command
            skills += (folder / path for path in config.skills.paths[:MAX_COMMANDS])
    return [*names, *(name for place in skills for name in files.skill_names(place))]


async def read_catalog(profile: Profile, environ: Mapping[str, str], setup: Setup, folder: Path) -> Catalog:
    """Raises `AgentError`."""
    pages = await fetch_pages(_PAGES, profile, environ, setup, folder)
    try:
        commands = msgspec.json.decode(pages[0], type=list[_Command])
        providers = msgspec.json.decode(pages[1], type=_Providers).providers
        config = msgspec.json.decode(pages[2], type=_Config)
    except UNREADABLE as error:
        raise AgentError(Failure.CANNOT_START, "claw cannot read its commands and models") from error
    models = [
        ModelOffer(f"{each.id}/{name}", model.name, tuple(model.variants or ()))
        for each in providers
        for name, model in each.models.items()
    ]
    return Catalog(commands[:MAX_COMMANDS], models, config.model or "", config.skills.paths)


async def fetch_pages(
    pages: Sequence[str], profile: Profile, environ: Mapping[str, str], setup: Setup, folder: Path
) -> list[str]:
    """Pages of OpenCode's HTTP API, from a process that is started as that of a turn would be."""
    argv, env = command_line(profile, environ, setup, "claw")
    options = ["--hostname=127.0.0.1", "--port=0", *(["--pure"] if "--pure" in argv else [])]
    source = await trio.Path(__file__).with_name("opencode_query.py").read_text(encoding="utf-8")
    python = await trio.to_thread.run_sync(os.path.realpath, sys.executable)
    argv = [python, "-IS", "-c", source, ",".join(pages), *argv[: argv.index("acp")], "serve", *options]
    async with open_agent_process(argv, env, cwd=str(folder), sandbox=setup.sandbox) as child:
        with ungrouped(AgentError):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(child.drain_errors)
                found = await _read_pages(child, len(pages))
                nursery.cancel_scope.cancel()
    return found


async def _read_pages(child: Child, count: int) -> list[str]:
    output, lines = bytearray(), 0
    async for chunk in child.stdout:
        output += chunk
        if (lines := lines + chunk.count(b"\n")) >= count or len(output) > MAX_OUTPUT:
            break
    with suppress(*UNREADABLE):
        if lines == count:
            return [msgspec.json.decode(line, type=str) for line in output.splitlines()]
    raise await failed_start(child, "it could not be asked what it offers")
