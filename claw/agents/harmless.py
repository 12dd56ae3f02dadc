"""Which commands only look, and so need no question while they run in a sandbox.

The list is short on purpose. No program is on it that runs what the project says, as `npm test` does, since
the agent can write that.
"""

import os
import re
from pathlib import Path

from claw.core.access import SandboxPolicy
from claw.system.sandbox.git import may_run_project_files

# Only plain words and quoted text, joined by `&&`, `;` or `|`. So nothing is substituted or redirected.
_WORD = r"""(?:[\w./:=,@%+^-]|(?<=\w)~|'[^'"\n\0]*'|"[^'"$`\\!\n\0]*")++"""
_SIMPLE = re.compile(rf" *+{_WORD}(?: ++(?!2>){_WORD})*+(?: ++2>(?:&1|/dev/null))? *+(?:&&|\|\||[;|]|$)")

_LOOKERS = ("ls", "pwd", "cat", "head", "tail", "wc", "grep", "stat", "du", "echo", "which", "whoami", "true")
_GIT_LOOKERS = ("status", "diff", "log", "show", "blame", "ls-files", "rev-parse", "shortlog", "describe")
_GIT_LISTINGS = (
    ["branch"],
    ["branch", "-a"],
    ["branch", "--show-current"],
    ["remote", "-v"],
    ["stash", "list"],
)
# Git takes any unambiguous start of an option, and these write a file or run a program.
_GIT_ACTS = re.compile(r"--(ou|ext|textc|show-sig|he).*|.*%G.*")
MAX_LENGTH = 2000  # characters


def only_looks(command: str, folder: Path, policy: SandboxPolicy) -> bool:
    """Whether a shell command that runs in `folder` changes nothing and starts nothing else."""
    command, position = command.strip(), 0
    if not 0 < len(command) <= MAX_LENGTH:
        return False
    while position < len(command):
        if not (simple := _SIMPLE.match(command, position)):
            return False
        words = re.findall(_WORD, re.sub(r" 2>(&1|/dev/null)(?= *(&&|\|\||[;|]|$))", "", simple[0]))
        if not _is_a_look([re.sub("['\"]", "", word) for word in words], folder, policy):
            return False
        position = simple.end()
    return True


def _is_a_look(words: list[str], folder: Path, policy: SandboxPolicy) -> bool:
    if any(_leads_outside(word, folder) for word in words[1:]):
        return False
    match words:
        case ["git", *arguments]:
            # Elsewhere, files that the agent wrote could pass for a repository, and its config runs programs.
            if not (folder / ".git").exists() or any(map(_GIT_ACTS.fullmatch, arguments)):
                return False
            # Under a level, whatever Git runs is confined. Without one, it would be a shell that nobody gave.
            if policy.only_hides and may_run_project_files(folder, os.environ):
                return False
            return arguments in _GIT_LISTINGS or (bool(arguments) and arguments[0] in _GIT_LOOKERS)
        case [program, *_]:
            return program in _LOOKERS
    return False


def _leads_outside(word: str, folder: Path) -> bool:
    """Whether an argument may name a file outside the project. Reading those is still asked about."""
    if word.startswith("-"):
        return "/" in word or word.startswith("--files")  # such a list of files could name any
    path = os.path.realpath(folder / word)
    return os.path.lexists(path) and not Path(path).is_relative_to(os.path.realpath(folder))
