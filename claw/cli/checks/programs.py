"""Checks of the programs: the agent, and claw's own service."""

from claw.agents.codex.launch import find_codex
from claw.agents.codex.probe import probe
from claw.cli.checks.finding import Finding, Skipped, Subject, ok, warning
from claw.service.status import read_status


async def check_codex(subject: Subject) -> list[Finding]:
    if subject.settings.assistant:
        raise Skipped("The assistant is the main agent, so Codex is not needed.")
    binary = subject.settings.codex_bin
    version = await probe(binary, subject.environ)
    return [ok(f"Codex {version} at {find_codex(binary, subject.environ)} is ready.")]


async def check_service(subject: Subject) -> list[Finding]:
    status = read_status(subject.paths)
    if status["state"] == "stopped":
        return [ok("claw is not running. `claw start --daemon` starts it.")]
    if status["state"] == "running":
        return [ok("claw is running.")]
    problems = status["problems"] or ["`claw status` and `claw logs` say more."]
    return [warning(f"claw's state is {status['state']}. {problem}") for problem in problems]
