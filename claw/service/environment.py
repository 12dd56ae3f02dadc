"""The unit's environment file: what the service needs of the shell that installs it."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path

from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.errors import ConfigError
from claw.service.unit import HEADER, UNWRITABLE

_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_CARRIED = re.compile(
    r"(CLAW|OPENAI|AZURE_OPENAI|ANTHROPIC)_.+|.+_API_KEY|DM_APP_KEY|(?i:(https?|all|no)_proxy)"
    r"|LANG|LC_ALL|LC_CTYPE|TZ|XDG_(CONFIG|DATA|STATE|CACHE)_HOME"
)
_PLACES = ("CODEX_HOME", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS")
_SET_BY_THE_UNIT = ("CLAW_UNIT", "PATH", "HOME")


def carried_variables(environ: Mapping[str, str], extra: Collection[str] = ()) -> dict[str, str]:
    """claw's settings, proxies, the agents' keys and homes, and the `extra` names."""
    for name in extra:
        if not (re.fullmatch(_NAME, name) and environ.get(name)):
            raise ConfigError(
                f"--env takes the bare name of a variable that is set. Export {name.partition('=')[0]} first."
            )
    named = {*extra, *_PLACES, *_provider_keys(environ)}
    return {
        name: str(Path(value.strip()).absolute()) if _is_place(name, value) else value
        for name, value in sorted(environ.items())
        if value and re.fullmatch(_NAME, name) and name not in _SET_BY_THE_UNIT
        if name in named or _CARRIED.fullmatch(name)
    }


def needed_by_agents(settings: Settings, environ: Mapping[str, str]) -> list[str]:
    """The variables that are set, of the assistant's `apiKeyEnv` and the enabled profiles' `inherit_env`."""
    names = [
        name for profile in ProfileFile(settings.profiles_file).enabled() for name in profile.inherit_env
    ]
    if settings.assistant:
        names.append(settings.assistant.api_key_env)
    return [name for name in names if re.fullmatch(_NAME, name) and environ.get(name)]


def left_behind(
    old: Mapping[str, str], new: Mapping[str, str], extra: Collection[str] = ()
) -> dict[str, str]:
    """The carried variables of `old` that `new` says nothing about, in either letter case."""
    named = {name.upper() for name in new}
    return {name: old[name] for name in carried_variables(old, extra) if name.upper() not in named}


def environment_text(variables: Mapping[str, str]) -> str:
    lines = [HEADER]
    for name, value in variables.items():
        value = value.strip()  # the CR of a variable that came from a CRLF file
        if UNWRITABLE.search(value.replace("\t", "")):
            raise ConfigError(f"{name} holds a control character or is not UTF-8. Correct it, or unset it.")
        escaped = re.sub(r'["\\`$]', r"\\\g<0>", value)
        lines.append(f'{name}="{escaped}"')
    return "\n".join(lines) + "\n"


def names_in(text: str) -> list[str]:
    return re.findall(rf"^({_NAME})=", text, re.MULTILINE)


def _is_place(name: str, value: str) -> bool:
    """Whether it may be relative to the current folder, which the service does not share."""
    return not value.strip().startswith(("/", "~")) and (
        name in _PLACES or (name == "CLAW_CODEX_BIN" and os.sep in value)
    )


def _provider_keys(environ: Mapping[str, str]) -> list[str]:
    """The variables that Codex's own model providers take their keys from."""
    home = Path(environ.get("CODEX_HOME") or Path.home() / ".codex")
    try:
        providers = tomllib.loads((home / "config.toml").read_text("utf-8-sig"))["model_providers"]
        return [str(provider["env_key"]) for provider in providers.values() if "env_key" in provider]
    except (OSError, ValueError, KeyError, AttributeError, TypeError):  # Codex reports a broken file itself
        return []
