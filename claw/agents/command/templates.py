"""The placeholders of `args`, `stdin_template` and `env`. Filling is one pass, so a value stays text."""

import re
from collections.abc import Mapping

from claw.config.profiles import Profile

PLACEHOLDERS = (
    *("prompt", "task", "working_dir", "workspace", "session_id", "mode"),
    *("context_files", "context_files_csv", "extra_instructions"),
)

_NAME = re.compile(r"\{(\w+)\}")
_NAME_OR_DOUBLED = re.compile(r"\{(\w+)\}|\{\{|\}\}")
_OPEN_ENDED = re.compile(r"-*\{(?!mode\})")  # a value decides how the argument, or an option's name, begins


def fill(template: str, values: Mapping[str, str]) -> str:
    """An unknown name stays as it is written."""
    return _syntax(template).sub(lambda m: values.get(m[1], m[0]) if m[1] else m[0][0], template)


def fill_argument(template: str, values: Mapping[str, str]) -> str:
    """Text that would be read as an option, or as an @file of options, gets a space in front."""
    argument = fill(template, values)
    return f" {argument}" if argument.startswith(("-", "@")) and _OPEN_ENDED.match(template) else argument


def unknown_placeholders(profile: Profile) -> list[str]:
    templates = (*profile.args, profile.stdin_template or "", *profile.env.values())
    names = {match[1] for template in templates for match in _syntax(template).finditer(template) if match[1]}
    return sorted(names.difference(PLACEHOLDERS))


def _syntax(template: str) -> re.Pattern[str]:
    """Doubled braces stand for single ones, unless the template has bare ones too, as plain JSON does."""
    rest = _NAME_OR_DOUBLED.sub("", template)
    return _NAME if "{" in rest or "}" in rest else _NAME_OR_DOUBLED
