"""The services that an agent itself must reach, even where its commands may reach no network.

They are looked for in its environment and in its own settings, which a sandbox keeps read-only, and never
in a project.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from msgspec import Struct

from claw.config.profiles import Profile
from claw.net.proxy import is_loopback
from claw.system.sandbox.agent_homes import agent_named_in, claude_mcp_servers, expand, home_of
from claw.system.sandbox.disk import read_text
from claw.system.sandbox.opencode_providers import provider_addresses

# A URL that a variable or a key of JSON, TOML or YAML names as an address, as in `"baseURL": "https://…"`.
_ADDRESS = re.compile(
    r"""(?:url|endpoint|api_base|"api)["']?\s*[:=]\s*["']?(https?://[^\s"'\\,]+)""", re.IGNORECASE
)


class _Cloud(NamedTuple):
    """A provider that an agent uses in place of its maker's service, and the login that it needs there."""

    agent: str
    hosts: str
    login: str


# By the variable that chooses each.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": _Cloud("claude", "*.amazonaws.com", "~/.aws"),
    "CLAUDE_CODE_USE_VERTEX": _Cloud("claude", "*.googleapis.com", "$XDG_CONFIG_HOME/gcloud"),
    "CLAUDE_CODE_USE_FOUNDRY": _Cloud("claude", "*.services.ai.azure.com", "~/.azure"),
    "GOOGLE_GENAI_USE_VERTEXAI": _Cloud("gemini", "*.googleapis.com", "$XDG_CONFIG_HOME/gcloud"),
}

# No mount protects a file that is missing, so a background command may have written one that has appeared
# since. Such a file is not believed until claw restarts. There are a few for each agent's home.
_once_missing: set[Path] = set()


class ModelHosts(Struct, frozen=True):
    """Where an agent's services are."""

    names: tuple[str, ...] = ()  # patterns for `lists_host`
    loopback_ports: tuple[int, ...] = ()  # of those on this machine, whose other ports stay out of reach


def model_hosts(profile: Profile | None, environ: Mapping[str, str]) -> ModelHosts:
    """`environ` is the agent's. It reads the disk."""
    if profile is None:
        return ModelHosts()
    texts = _settings_of(profile, environ)
    names, ports = (
        {*home_of(profile).hosts, *(cloud.hosts for cloud in _clouds_in(profile, texts))},
        set[int](),
    )
    if agent_named_in(profile) == "claude":
        texts.append(repr(claude_mcp_servers(environ)))
    urls = [url for text in texts for url in _ADDRESS.findall(text)]
    urls += [url for argument in profile.args for url in re.findall(r"""https?://[^\s"'\\,]+""", argument)]
    if agent_named_in(profile) == "opencode":
        urls += provider_addresses(environ, "\n".join(texts))
    for host, port in _addresses(urls):
        if is_loopback(host):
            ports.add(port)
        else:
            names.add(host)
    return ModelHosts(tuple(sorted(names)), tuple(sorted(ports)))


def cloud_logins(profile: Profile | None, environ: Mapping[str, str]) -> list[str]:
    """The paths, for `expand`, of the cloud logins with which an agent calls its model. It reads the disk."""
    if profile is None or agent_named_in(profile) not in {cloud.agent for cloud in _CLOUDS.values()}:
        return []
    return [cloud.login for cloud in _clouds_in(profile, _settings_of(profile, environ))]


def _settings_of(profile: Profile, environ: Mapping[str, str]) -> list[str]:
    """The agent's variables and settings files, as texts. Claude Code's state holds unrelated addresses."""
    skipped = ("/", ".md", ".sh", "/.claude.json")
    files = [expand(path, environ) for path in home_of(profile).settings if not path.endswith(skipped)]
    _once_missing.update(path for path in files if not os.access(path, os.F_OK))
    texts = [read_text(path) for path in files if path not in _once_missing]
    return [*(f"{name}={value}" for name, value in environ.items()), *texts]


def _clouds_in(profile: Profile, texts: list[str]) -> list[_Cloud]:
    return [
        cloud
        for variable, cloud in _CLOUDS.items()
        if cloud.agent == agent_named_in(profile)
        and any(re.search(rf"""{variable}["']?\s*[:=]\s*["']?(1|true)""", text) for text in texts)
    ]


def _addresses(urls: list[str]) -> Iterator[tuple[str, int]]:
    for url in urls:
        with suppress(ValueError):
            if host := (parts := urlsplit(url)).hostname:
                yield host, parts.port or (443 if parts.scheme == "https" else 80)
