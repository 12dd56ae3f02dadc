"""Checks of the programs: the agent, and claw's own service."""

from claw.agents.codex.launch import find_codex
from claw.agents.codex.probe import probe
from claw.cli.checks.finding import Finding, Subject, ok, warning


async def check_codex(subject: Subject) -> list[Finding]:
    binary = subject.settings.codex_bin
    version = await probe(binary, subject.environ)
    return [ok(f"Codex {version} at {find_codex(binary, subject.environ)} is ready.")]


async def check_service(subject: Subject) -> list[Finding]:
    from claw.service.ownership import is_running
    from claw.service.status import read_status

    if not is_running(subject.paths):
        return [ok("claw is not running. `claw start --daemon` starts it.")]
    if (state := read_status(subject.paths)["state"]) == "running":
        return [ok("claw is running.")]
    return [warning(f"claw has a process, but its state is {state}. `claw status` and `claw logs` say more.")]
