"""Whether a profile would start: its command, folder and arguments, and for a saved one a real start."""

import os
from collections.abc import Mapping, Sequence

import trio
from msgspec import Struct
from msgspec.structs import replace

from claw.agents.arguments import doubts_about_arguments, fault_in_arguments
from claw.agents.confinement import Confinement
from claw.agents.kinds import KINDS
from claw.agents.launch import (
    environment_for,
    folder_within,
    open_agent_process,
    resolve_command,
    sandbox_for,
)
from claw.config.profile_edits import without_secrets
from claw.config.profiles import TYPES, Profile
from claw.config.settings import DEFAULT_PROJECT, Project
from claw.core.turns import AgentError, Failure, TurnRequest, Workspace
from claw.texts import Language, Phrase, failure_text, sentences
from claw.texts.profiles import CheckTexts

VERSION_DEADLINE = 10.0  # seconds
KEPT_BYTES = 4096  # of each output stream


class CheckResult(Struct, frozen=True):
    """What a check found. Missing variables and other warnings never count against `success`."""

    success: bool
    message: str
    resolved_command: str | None
    missing_env: tuple[str, ...]
    has_warnings: bool = False


async def check_profile(
    profile: Profile,
    environ: Mapping[str, str],
    *,
    saved: bool,
    workspace: Workspace | None = None,
    projects: Sequence[Project] = (),
    confinement: Confinement | None = None,
    language: Language = "en",
) -> CheckResult:
    """Check a profile. Only a `saved` one is started, since a check must not be a way to run any command.

    Given the default `workspace`, it is checked there and in the named `projects`, and started as a task
    would start it. Given a `confinement`, that is in the sandbox that a task would have.
    """
    missing = tuple(name for name in profile.inherit_env if not (environ.get(name) or profile.env.get(name)))
    check, faults = _Check(profile, environ, language), []
    try:
        check.find_program()
        # It looks at folders, which may be on a slow disk.
        place = await trio.to_thread.run_sync(check.find_place, workspace, projects, abandon_on_cancel=True)
        if saved:
            await check.start(place, confinement)
        check.warnings += doubts_about_arguments(profile, language)
        check.warnings += KINDS[profile.type].warnings(profile, language)
    except _CannotStart as fault:
        faults.append(str(fault))
    if missing and check.program:
        check.warnings.append(CheckTexts.NOT_SET.text(language, names=", ".join(missing)))
    message = sentences(*check.notes, *check.warnings, *faults)  # a fault may end in the agent's own lines
    message = without_secrets(message, profile, environ)
    return CheckResult(not faults, message, check.program, missing, bool(check.warnings))


class _CannotStart(Exception):
    """Why no task could start, in the check's language."""


class _Check:
    """The steps of one check, and what they have found. Each may raise `_CannotStart`."""

    def __init__(self, profile: Profile, environ: Mapping[str, str], language: Language) -> None:
        self._profile = profile
        self._environ = environ
        self._language = language
        self.program: str | None = None
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def _text(self, phrase: Phrase, **values: object) -> str:
        return phrase.text(self._language, **values)

    def find_program(self) -> None:
        command = self._profile.command
        if not command:
            raise _CannotStart(self._text(CheckTexts.NO_COMMAND))
        try:
            self.program = str(resolve_command(self._profile, self._environ))
        except (AgentError, ValueError):
            advice = self._text(CheckTexts.SPLIT_COMMAND if " " in command else CheckTexts.INSTALL_IT)
            raise _CannotStart(sentences(self._text(CheckTexts.NOT_FOUND, command=command), advice)) from None
        self.notes.append(self._text(CheckTexts.FOUND, program=self.program))
        if self._profile.type not in TYPES:  # a disabled profile may have any
            raise _CannotStart(self._text(CheckTexts.UNKNOWN_TYPE, type=self._profile.type))

    def find_place(self, default: Workspace | None, projects: Sequence[Project]) -> Workspace | None:
        """The first workspace that has the profile's folder and script. Its own projects must have them."""
        if default is None:
            if fault := fault_in_arguments(self._profile, None, self._language):
                raise _CannotStart(fault)
            return None
        own = [each for each in projects if self._profile.is_called(each.profile)]
        places = {each.name: each.workspace for each in own} | {DEFAULT_PROJECT: default}
        places |= {each.name: each.workspace for each in projects}
        faults = {name: fault for name, place in places.items() if (fault := self._fault_in(place))}
        for name, fault in faults.items():
            if len(faults) == len(places) or any(each.name == name for each in own):
                raise _CannotStart(fault)
        if faults:
            self.warnings.append(self._text(CheckTexts.NOT_IN_PROJECTS, projects=", ".join(faults)))
        return next(place for name, place in places.items() if name not in faults)

    def _fault_in(self, workspace: Workspace) -> str | None:
        named = self._profile.working_dir
        try:
            folder = folder_within(workspace.folder, named)
        except AgentError as error:
            phrase = CheckTexts.BAD_FOLDER if error.failure is Failure.BAD_FOLDER else CheckTexts.NO_WORKSPACE
            return self._text(phrase, named=named, folder=workspace.folder)
        return fault_in_arguments(self._profile, folder, self._language)

    async def start(self, workspace: Workspace | None, confinement: Confinement | None) -> None:
        """Start it, and get it ready for a task where its kind can be. No model is called."""
        self.notes += await self._ask_version()
        if workspace is None:
            return
        profile, request, refusal = self._profile, TurnRequest("", workspace), None
        try:
            folder = folder_within(workspace.folder, profile.working_dir)
            if confinement:
                request, refusal = await confinement.prepare(profile, request)
            request = replace(request, workspace=replace(request.workspace, folder=folder))
            if try_start := KINDS[profile.type].try_start:
                await try_start(profile, self._environ, request)
            elif request.policy:  # the sandbox may hide the program or its interpreter
                await self._ask_version(request)
        except AgentError as error:
            raise _CannotStart(self._explain(error, request)) from error
        if refusal:
            self.warnings.append(self._text(CheckTexts.NO_SANDBOX, level=workspace.level))

    def _explain(self, error: AgentError, request: TurnRequest) -> str:
        if error.failure is not Failure.CANNOT_START:  # whose usual advice is to run this check
            return failure_text(error.failure, self._profile.name, self._language, error.detail)
        cause, _, output = error.detail.partition("\n")
        is_sandboxed = request.policy and KINDS[self._profile.type].sandbox == "bubblewrap"
        advice = self._text(CheckTexts.RAN_IN_SANDBOX) if is_sandboxed else ""
        return sentences(self._text(CheckTexts.DOES_NOT_START, cause=cause), advice, output)

    async def _ask_version(self, request: TurnRequest | None = None) -> list[str]:
        """The note of its version, if any. Many working scripts do not know the option."""
        output, errors, status = bytearray(), bytearray(), None
        sandbox = await sandbox_for(request, self._profile, self._environ) if request else None
        try:
            async with open_agent_process(
                [str(self.program), "--version"],
                environment_for(self._profile, self._environ),
                cwd=str(request.workspace.folder) if request else os.sep,
                server=False,
                pipe_stdin=False,
                sandbox=sandbox,
            ) as child:
                with trio.move_on_after(VERSION_DEADLINE):
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(_keep_start, child.stdout, output)
                        nursery.start_soon(_keep_start, child.stderr, errors)
                        status = await child.wait()
        except AgentError as error:
            if request:
                raise
            raise _CannotStart(self._text(CheckTexts.CANNOT_EXECUTE, cause=error.detail)) from error
        line = _first_line((output or errors) if status == 0 else (errors or output))
        line = line or self._text(CheckTexts.NO_OUTPUT)
        if status == 0:
            return [self._text(CheckTexts.VERSION, line=line)]
        if status in (126, 127):  # how `env` and shells report a missing interpreter or library
            advice = self._text(CheckTexts.RAN_IN_SANDBOX) if request else ""
            raise _CannotStart(sentences(self._text(CheckTexts.CANNOT_RUN, status=status, line=line), advice))
        phrase = CheckTexts.NO_VERSION if status is None else CheckTexts.VERSION_FAILED
        warning = self._text(phrase, seconds=VERSION_DEADLINE, status=status, line=line)
        if warning not in self.warnings:
            self.warnings.append(warning)
        return []


async def _keep_start(stream: trio.abc.ReceiveStream, kept: bytearray) -> None:
    async for chunk in stream:
        kept += chunk[: KEPT_BYTES - len(kept)]


def _first_line(output: bytearray) -> str:
    line = output.decode(errors="replace").strip().partition("\n")[0]
    return "".join(filter(str.isprintable, line))[:200].rstrip(".")
