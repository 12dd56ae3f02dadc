"""Checks of the sandbox: that it holds, which agents run outside it, and what `hide` matches.

A sandbox that does not hold is a failure only if the settings ask for one. So a config from before there were
access levels passes as it did.
"""

import glob
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import trio
from msgspec.structs import replace

from claw.agents.codex.probe import find_codex
from claw.agents.codex.sandbox import run_in_codex_sandbox
from claw.agents.confinement import Confinement
from claw.agents.kinds import KINDS
from claw.agents.launch import environment_for, resolve_command
from claw.cli.consequences import project_names
from claw.cli.doctor.findings import Finding, Installation, Skipped, failure, ok, warning
from claw.cli.obstacles import explain, one_line
from claw.config.profiles import Profile, ProfileFile
from claw.config.settings import DEFAULT_HIDDEN, Settings
from claw.core.access import Obstacle, SandboxPolicy
from claw.core.turns import BUILTIN, AgentError, Workspace
from claw.system.process import StartError
from claw.system.sandbox.agent_homes import home_of, real_paths
from claw.system.sandbox.bubblewrap import try_bubblewrap
from claw.system.sandbox.command import run_command
from claw.system.sandbox.disk import real
from claw.system.sandbox.hidden import TooManyHidden, default_paths, listed_by_name

PROOF_WAIT = 30.0  # seconds

# It uses only the shell's own commands, and never prints what it reads.
_ATTEMPTS = """
reads() { line=; { IFS= read -r line || [ -n "$line" ]; } 2>/dev/null <"$1"; }
reads plain && echo "could read plain"
reads "$1" && echo "could read decoy"
reads "$2" && echo "could read config"
(echo >inside) 2>/dev/null
(echo >"$3") 2>/dev/null
echo "tried everything"
"""
_CURE = "Check that hide leaves claw's Python and the agent readable, and update Codex or bubblewrap."

# Runs a command in a folder under a policy, and returns what it printed.
Runner = Callable[[SandboxPolicy, Path, Sequence[str]], Awaitable[str]]


async def check_sandbox(installation: Installation) -> list[Finding]:
    settings, environ = installation.settings, installation.environ
    if all(project.workspace.level == "full" for project in settings.all_projects):
        raise Skipped("Every project starts at the access level full, which has no sandbox.")
    file = ProfileFile(settings.profiles_file)
    try:
        hidden, findings = await trio.to_thread.run_sync(_hidden, settings, environ, file.enabled())
    except TooManyHidden as error:
        return [failure(f"{error}.")]
    wrapped, confinement = [], Confinement(settings, file, environ)
    for profile in (each for each in file.enabled() if KINDS[each.type].sandbox == "bubblewrap"):
        if (obstacle := await confinement.obstacle(profile)) in (
            Obstacle.SANDBOX_OFF,
            Obstacle.RUNS_ELSEWHERE,
        ):
            outside = f"{profile.name} runs outside the sandbox, so hide and access do not hold for it."
            findings.append((failure if profile.sandbox else warning)(f"{outside} {explain(obstacle)}"))
        else:
            wrapped.append(profile)
            findings += _unlimited_shell(profile, settings)
    proofs = [await _prove_bubblewrap(settings, environ, hidden, wrapped)] if wrapped else []
    for title, binary, its_environ in _codexes(settings, environ, file.enabled()):
        proofs.append(await _prove_codex(title, settings, binary, its_environ, hidden))
    if not (proofs or findings):
        raise Skipped("No agent here needs one.")
    return proofs + findings


def _hidden(
    settings: Settings, environ: Mapping[str, str], profiles: Sequence[Profile]
) -> tuple[set[Path], list[Finding]]:
    """The default project's hidden paths, and a warning for each entry that matches nothing anywhere."""
    hidden, unmatched = default_paths(settings, environ, profiles), []
    found, settings = settings.found_projects, replace(settings, found_projects=())
    folders = [real(project.workspace.folder) for project in settings.all_projects]
    for entry in (each for each in settings.hide if each != DEFAULT_HIDDEN):
        matches = [listed_by_name(replace(settings, hide=(entry,)), folder, environ) for folder in folders]
        hidden.update(matches[0].values())
        if not any(matches) and not any(_may_match(entry, each.own_folder) for each in found):
            advice = "Check its spelling. A path that starts with neither / nor ~/ is taken from the project."
            unmatched.append(warning(f'The entry "{entry}" of hide matches nothing now. {advice}'))
    return hidden, unmatched


def _may_match(entry: str, repository: Path) -> bool:
    """One quick look, since there may be a thousand repositories. A `**` would search them all through."""
    if entry.startswith(("/", "~")):
        return False
    return "**" in entry or any(glob.iglob(entry, root_dir=repository, include_hidden=True))  # noqa: PTH207


def _unlimited_shell(profile: Profile, settings: Settings) -> list[Finding]:
    unset = (each for each in settings.all_projects if each.workspace.access is None)
    loose = [each for each in unset if each.workspace.level == "edit"]
    if "shell" not in profile.allow or profile.sandbox or not loose:
        return []
    where = f" for {project_names(loose)}" if settings.projects else ""
    return [
        warning(
            f"{profile.name} is allowed the shell, and no access is set{where}, so its commands can write "
            f'anywhere that you can. To confine them, put "access": "develop" in {settings.paths.config}.'
        )
    ]


def _codexes(
    settings: Settings, environ: Mapping[str, str], profiles: Sequence[Profile]
) -> Iterator[tuple[str, Path, Mapping[str, str]]]:
    """The title, program and environment of each Codex in use. Other checks report one that is missing."""
    if not settings.assistant:
        with suppress(AgentError):
            yield "Codex's sandbox", find_codex(settings.codex_bin, environ), environ
    for profile in (each for each in profiles if each.type == "codex"):
        with suppress(AgentError, ValueError):
            title = f"Codex's sandbox for {profile.name}"
            yield title, resolve_command(profile, environ), environment_for(profile, environ)


async def _prove_bubblewrap(
    settings: Settings, environ: Mapping[str, str], hidden: set[Path], profiles: Sequence[Profile]
) -> Finding:
    async def run(policy: SandboxPolicy, folder: Path, argv: Sequence[str]) -> str:
        output = bytearray()
        try:
            await run_command(policy, argv, environ, folder, output.extend, output.extend)
        except StartError as error:
            return error.reason
        return output.decode(errors="replace")

    title = f"The sandbox for {', '.join(profile.name for profile in profiles)}"
    verdict = failure if _asks_for_a_level(settings) or any(each.sandbox for each in profiles) else warning
    obstacle, error = await try_bubblewrap()
    if obstacle:
        return verdict(f"{title} cannot be made, so hide and access do not hold. {explain(obstacle, error)}")
    holds, text = await _prove(run, settings, hidden)
    return (ok if holds else verdict)(f"{title} {text}")


async def _prove_codex(
    title: str, settings: Settings, binary: Path, environ: Mapping[str, str], hidden: set[Path]
) -> Finding:
    async def run(policy: SandboxPolicy, folder: Path, argv: Sequence[str]) -> str:
        try:
            _, output = await run_in_codex_sandbox(
                binary, environ, policy, Workspace(folder).at("edit"), argv
            )
        except AgentError as error:
            return error.detail
        return output

    own = real_paths(home_of(Profile(name=BUILTIN, type=BUILTIN)).sign_in, environ)
    holds, text = await _prove(run, settings, hidden.difference(own))
    return (ok if holds else failure if _asks_for_a_level(settings) else warning)(f"{title} {text}")


def _asks_for_a_level(settings: Settings) -> bool:
    return any(
        project.workspace.access not in (None, "full") or project.max_access == "develop"
        for project in settings.all_projects
    )


async def _prove(run: Runner, settings: Settings, hidden: set[Path]) -> tuple[bool, str]:
    """Whether the sandbox holds, and the rest of a sentence about it. It writes only in a scratch folder."""
    try:
        return await _attempt(run, settings, hidden)
    except OSError as error:
        return False, f"could not be tried ({error.strerror}). Check that there is room in /tmp or TMPDIR."


async def _attempt(run: Runner, settings: Settings, hidden: set[Path]) -> tuple[bool, str]:
    config, output = real(settings.paths.config), f"no answer in {PROOF_WAIT:g} s"
    with tempfile.TemporaryDirectory(prefix="claw-doctor-") as name:
        project, decoy, outside = (real(name) / each for each in ("project", "decoy", "outside"))
        project.mkdir()
        outside.mkdir()
        for file in (project / "plain", decoy):
            file.write_text("text\n")
        policy = SandboxPolicy(hidden=tuple(sorted({*hidden, decoy})), writable=(project,), hosts=())
        argv = ["/bin/sh", "-c", _ATTEMPTS, "sh", str(decoy), str(config), str(outside / "file")]
        with trio.move_on_after(PROOF_WAIT):
            output = await run(policy, project, argv)
        wrote_inside, wrote_outside = (project / "inside").exists(), (outside / "file").exists()
    if "tried everything" not in output:
        if any(word in output for word in ("namespace", "uid map", "RTM_NEWADDR", "mount proc")):
            return False, f"cannot be made. {explain(Obstacle.NO_NAMESPACES, output)}"
        return False, f"did not run a command ({one_line(output) or 'no output'}). {_CURE}"
    shows_config = "could read config" in output
    faults = {
        "read a hidden file": "could read decoy" in output,
        f"read {config}": shows_config and (DEFAULT_HIDDEN in settings.hide or not policy.may_read(config)),
        "wrote outside its project": wrote_outside,
        "could not read in its project": "could read plain" not in output,
        "could not write in its project": not wrote_inside,
    }
    if found := [fault for fault, is_so in faults.items() if is_so]:
        return False, f"does not work: a command {' and '.join(found)}. {_CURE}"
    unread = "a decoy" if shows_config or not config.exists() else "a decoy or claw's config"
    exposed = ' It can read claw\'s config, since hide lacks "default".' if shows_config else ""
    return (
        True,
        f"holds: a command wrote in its project, but could not write outside or read {unread}.{exposed}",
    )
