"""Letting a plain command read attached files.

Most programs can already. The well-known agents refuse a file outside their folder, since nobody is there to
ask, so each is told about the attachments in its own way.
"""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from claw.agents.attached import include_directories
from claw.agents.launch import program_of
from claw.config.profiles import Profile

_OPENCODE_RULES = "OPENCODE_PERMISSION"
_SPECIAL = re.compile(r"[][*?\\(),{}!]")  # in a pattern, or in a list of rules


def with_reading_arguments(args: Sequence[str], profile: Profile, folders: Sequence[Path]) -> list[str]:
    """The arguments, with the options that open those folders."""
    match program_of(profile):
        case "claude":  # not --add-dir, which `acceptEdits` would make writable
            options = [f"--allowedTools=Read(/{_pattern(folder.resolve())}/*)" for folder in folders]
        case "gemini":
            options = include_directories(folders)
        case "copilot":
            options = [f"--add-dir={folder}" for folder in folders]
        case _:
            options = []
    end = args.index("--") if "--" in args else len(args)
    return [*args[:end], *options, *args[end:]]


def with_reading_variables(
    env: Mapping[str, str], profile: Profile, folders: Sequence[Path]
) -> dict[str, str]:
    """The environment, with the rules that open those folders to OpenCode."""
    if folders and program_of(profile) == "opencode":
        paths = [each for folder in folders for each in (folder, folder.resolve())]
        # With the star, these add to the user's rules of the same names, and do not replace them.
        rules = {
            "external_directory*": {f"{_pattern(path)}/*": "allow" for path in paths},
            "edit*": {f"*{_pattern(Path(path.name))}/*": "deny" for path in paths},  # it has a relative path
        }
        with suppress(ValueError, TypeError):
            return {**env, _OPENCODE_RULES: json.dumps(json.loads(env.get(_OPENCODE_RULES) or "{}") | rules)}
    return dict(env)


def _pattern(path: Path) -> str:
    return _SPECIAL.sub("?", str(path))
