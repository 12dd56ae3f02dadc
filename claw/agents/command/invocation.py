"""From a profile and a turn to the arguments, variables and input of one run."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from claw.agents.command.templates import fill, fill_argument
from claw.agents.launch import additions
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Brief, Failure, TurnRequest
from claw.store.thread_history import Said

MAX_ARGUMENT = 128 * 1024 - 1  # bytes; Linux's limit for one argument or variable


class Invocation(Struct, frozen=True):
    args: list[str]
    env: dict[str, str]
    stdin: bytes | None  # None is the null device


def invocation_for(
    profile: Profile, request: TurnRequest, *, folder: Path, session: str, history: Sequence[Said] = ()
) -> Invocation:
    """The oldest history gives way if an argument would be too long. Without any, that is an `AgentError`."""
    templates = list(profile.args)
    if profile.resumes_natively:
        templates = _naming_session(templates, resume=request.thread is not None)
    for oldest in range(len(history) + 1):
        values = _values(request, folder, session, history[oldest:])
        args = [_passable(fill_argument(template, values)) for template in templates]
        env = {name: _passable(fill(template, values)) for name, template in profile.env.items()}
        if all(len(text.encode()) <= MAX_ARGUMENT for text in (*args, *map("=".join, env.items()))):
            stdin = profile.stdin_template
            return Invocation(args, env, None if stdin is None else _utf8(fill(stdin, values)))
    raise AgentError(Failure.ARGUMENT_TOO_LONG, "stdin_template")


def _naming_session(args: list[str], *, resume: bool) -> list[str]:
    """Claude Code refuses to create a session twice, so from the second turn on it is resumed."""
    if not any(arg.partition("=")[0] == "--session-id" for arg in args):
        args = ["--session-id", "{session_id}", *args]
    flag = "--resume" if resume else "--session-id"
    parts = (arg.partition("=") for arg in args)
    return [(flag if name == "--session-id" else name) + equals + value for name, equals, value in parts]


def _values(request: TurnRequest, folder: Path, session: str, history: Sequence[Said]) -> dict[str, str]:
    brief, task = request.brief or Brief(), request.prompt
    if history:
        earlier = "\n".join(f"[{said.role}] {said.text}" for said in history)
        task = f"This continues a conversation.\nEarlier messages:\n{earlier}\n\nLatest request:\n{task}"
    paragraphs = [
        "You were invoked by claw, on behalf of a user in a chat.\n"
        f"Mode: {brief.mode}\nWorkspace: {request.workspace.folder}\nWorking directory: {folder}",
        f"Task:\n{task}",
        *additions(brief),
        "Answer briefly, in the language of the task, and name any files that you changed.",
    ]
    return {
        "prompt": "\n\n".join(paragraphs),
        "task": task,
        "working_dir": str(folder),
        "workspace": str(request.workspace.folder),
        "session_id": session,
        "mode": brief.mode,
        "context_files": "\n".join(brief.context_files),
        "context_files_csv": ", ".join(brief.context_files),
        "extra_instructions": brief.extra_instructions,
    }


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")  # half an emoji


def _passable(text: str) -> str:
    return _utf8(text).decode().replace("\0", "\ufffd")
