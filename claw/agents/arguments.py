"""Mistakes in a profile's arguments that show without starting it. Most come from expecting a shell."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from claw.agents.confinement import LAUNCHERS
from claw.agents.launch import program_of
from claw.config.profiles import Profile
from claw.texts import Language
from claw.texts.profiles import CheckTexts

_INTERPRETER = re.compile(r"(python|pypy|ruby|perl|php|lua)[\d.]*|node(js)?|tsx|(ba|da|z|k|fi)?sh")
_INLINE_CODE = re.compile(r"-\w?[cemp]|--(eval|print)")  # an interpreter's option that stands for a script
_SCRIPT = re.compile(r"[^-].*\.(py|[cm]?[jt]s|sh|rb|pl|php|lua|jar)")
_FROM_HOME = re.compile(r"([~\uff5e]\w*|\$HOME|\$\{HOME\})/")
_SHELL_SYNTAX = re.compile(
    r"""
      (--?[\w-]+=)? (~|~/.*|\$\{?[A-Z_]+.*)  # a home folder or a variable
    | ".*" | '.*'
    | \|\|? | && | 2?>>? | < | 2>&1
    | --?[a-zA-Z][\w-]*\ .*                  # an option and its value on one line
    """,
    re.VERBOSE,
)


def fault_in_arguments(profile: Profile, folder: Path | None, language: Language) -> str | None:
    """Why the program could not start with its arguments. `folder` is where it would run, if known."""
    is_interpreter = bool(_INTERPRETER.fullmatch(program_of(profile)))
    for position, (previous, argument) in enumerate(_own_arguments(profile)):
        # A program may expand an option's value itself, or make the file that it names.
        may_be_value = previous.startswith("-")
        is_script = bool(_SCRIPT.fullmatch(argument)) and (is_interpreter or not may_be_value)
        if _FROM_HOME.match(argument) and (is_script or not may_be_value):
            return CheckTexts.NOT_EXPANDED.text(language, argument=argument)
        is_first_operand = is_interpreter and position == 0 and not argument.startswith("-")
        is_file = is_first_operand or (is_script and (is_interpreter or argument.startswith(("/", "./"))))
        if folder and is_file and "{" not in argument and not _exists(folder / argument, profile):
            return CheckTexts.NO_SCRIPT.text(language, path=folder / argument, argument=argument)
        if is_file:
            break  # the rest is the script's business
    return None


def doubts_about_arguments(profile: Profile, language: Language) -> list[str]:
    """Warnings for what only a shell would understand. The program may still want it so."""
    doubtful = (argument for _, argument in _own_arguments(profile) if _SHELL_SYNTAX.fullmatch(argument))
    return [CheckTexts.SHELL_SYNTAX.text(language, argument=argument) for argument in doubtful]


def _own_arguments(profile: Profile) -> Iterator[tuple[str, str]]:
    """Each with the one before it, without those that are ignored, are code, or are for another machine."""
    program = program_of(profile)
    if profile.type == "codex" or program in LAUNCHERS:
        return
    for previous, argument in zip(("", *profile.args), profile.args, strict=False):
        if _INTERPRETER.fullmatch(program) and _INLINE_CODE.fullmatch(argument):
            return
        yield previous, argument


def _exists(script: Path, profile: Profile) -> bool:
    """Node adds a missing .js itself. Unlike `Path.exists`, this never raises."""
    endings = ("", ".js") if program_of(profile).startswith("node") else ("",)
    return any(os.access(f"{script}{ending}", os.R_OK) for ending in endings)
