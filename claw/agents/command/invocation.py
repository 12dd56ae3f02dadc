"""From a profile's templates and a turn to the arguments, variables and input of one run."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from claw.agents.launch import brief_paragraphs
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Brief, Failure, TurnRequest
from claw.store.thread_history import Said
from claw.texts import Language
from claw.texts.profiles import CheckTexts

MAX_ARGUMENT = 128 * 1024 - 1  # bytes; Linux's limit for one argument or variable

PLACEHOLDERS = (
    *("prompt", "task", "working_dir", "workspace", "session_id", "mode"),
    *("context_files", "context_files_csv", "extra_instructions"),
)

_NAME = re.compile(r"\{(\w+)\}")
_NAME_OR_DOUBLED = re.compile(r"\{(\w+)\}|\{\{|\}\}")
_OPEN_ENDED = re.compile(r"-*\{(?!mode\})")  # a value decides how the argument, or an option's name, begins


class Invocation(Struct, frozen=True):
    """What one run of a profile's command is given."""

    args: list[str]
    env: dict[str, str]
    stdin: bytes | None  # None is the null device


def invocation_for(
    profile: Profile, request: TurnRequest, *, folder: Path, session: str, history: Sequence[Said] = ()
) -> Invocation:
    """Fill the templates, dropping the oldest history until every argument fits. May raise `AgentError`."""
    templates = list(profile.args)
    if profile.resumes_natively:
        templates = _with_session_flag(templates, resume=request.thread is not None)
    for oldest in range(len(history) + 1):
        values = _values(request, folder, session, history[oldest:])
        args = [_passable(fill_argument(template, values)) for template in templates]
        env = {name: _passable(fill(template, values)) for name, template in profile.env.items()}
        if all(len(text.encode()) <= MAX_ARGUMENT for text in (*args, *map("=".join, env.items()))):
            return Invocation(args, env, _stdin(profile, values))
    raise AgentError(Failure.ARGUMENT_TOO_LONG, "stdin_template")


def warnings_about(profile: Profile, language: Language) -> list[str]:
    """What in the profile may not do what its author meant."""
    warnings = []
    if unknown := unknown_placeholders(profile):
        names = ", ".join(f"{{{name}}}" for name in unknown)
        warnings.append(CheckTexts.NOT_PLACEHOLDERS.text(language, names=names))
    if not _names_in_braces(profile) & {"prompt", "task"}:
        warnings.append(CheckTexts.GETS_NO_TASK.text(language))
    if profile.falls_back_to_history:
        warnings.append(CheckTexts.NO_OWN_SESSIONS.text(language))
    if not profile.sandbox and (profile.state_dirs or profile.hosts):
        warnings.append(CheckTexts.NOT_CONFINED.text(language))
    return warnings


def fill(template: str, values: Mapping[str, str]) -> str:
    """Fill placeholders in one pass, so a value is never read as one. An unknown name stays as written."""
    return _syntax(template).sub(lambda m: values.get(m[1], m[0]) if m[1] else m[0][0], template)


def fill_argument(template: str, values: Mapping[str, str]) -> str:
    """Like `fill`, but text that would be read as an option, or an @file of them, gets a space in front."""
    argument = fill(template, values)
    return f" {argument}" if argument.startswith(("-", "@")) and _OPEN_ENDED.match(template) else argument


def unknown_placeholders(profile: Profile) -> list[str]:
    return sorted(_names_in_braces(profile).difference(PLACEHOLDERS))


def _names_in_braces(profile: Profile) -> set[str]:
    templates = (*profile.args, profile.stdin_template or "", *profile.env.values())
    return {match[1] for template in templates for match in _syntax(template).finditer(template) if match[1]}


def _syntax(template: str) -> re.Pattern[str]:
    """Doubled braces stand for single ones, unless the template has bare ones too, as plain JSON does."""
    rest = _NAME_OR_DOUBLED.sub("", template)
    return _NAME if "{" in rest or "}" in rest else _NAME_OR_DOUBLED


def _with_session_flag(args: list[str], *, resume: bool) -> list[str]:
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
        *brief_paragraphs(brief),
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


def _stdin(profile: Profile, values: Mapping[str, str]) -> bytes | None:
    """A character that the encoding lacks is spelt out by its name, which a model can still read."""
    if profile.stdin_template is None:
        return None
    return _whole(fill(profile.stdin_template, values)).encode(profile.encoding, "namereplace")


def _whole(text: str) -> str:
    return text.encode(errors="replace").decode()  # half an emoji


def _passable(text: str) -> str:
    """Without the characters that an argument or a variable cannot hold."""
    return _whole(text).replace("\0", "\ufffd")
