"""The services that an agent itself must reach, even where its commands may reach no network.

They are looked for in its environment and in its own settings, which a sandbox keeps read-only, and never
in a project.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from msgspec import Struct

from claw.config.profiles import Profile
from claw.net.proxy import is_loopback
from claw.system.sandbox.agent_homes import agent_named_in, expand, home_of
from claw.system.sandbox.disk import read_text
from claw.system.sandbox.opencode_providers import provider_addresses

# A URL that a variable or a key of JSON, TOML or YAML names as an address, as in `"baseURL": "https://…"`.
_ADDRESS = re.compile(
    r"""(?:url|endpoint|api_base|"api)["']?\s*[:=]\s*["']?(https?://[^\s"'\\,]+)""", re.IGNORECASE
)
# The other providers of Claude Code and Gemini CLI, by the variable that chooses each.
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": ("*.amazonaws.com",),
    "CLAUDE_CODE_USE_VERTEX": ("*.googleapis.com",),
    "GOOGLE_GENAI_USE_VERTEXAI": ("*.googleapis.com",),
    "CLAUDE_CODE_USE_FOUNDRY": ("*.services.ai.azure.com",),
}


class ModelHosts(Struct, frozen=True):
    """Where an agent's services are."""

    names: tuple[str, ...] = ()  # patterns for `lists_host`
    loopback_ports: tuple[int, ...] = ()  # of those on this machine, whose other ports stay out of reach


def model_hosts(profile: Profile | None, environ: Mapping[str, str]) -> ModelHosts:
    """`environ` is the agent's. It reads the disk."""
    if profile is None:
        return ModelHosts()
    home = home_of(profile)
    texts = [f"{name}={value}" for name, value in environ.items()]
    texts += [read_text(expand(path, environ)) for path in home.settings if not path.endswith(("/", ".md"))]
    names, ports = set(home.hosts), set[int]()
    urls = [url for text in texts for url in _ADDRESS.findall(text)]
    urls += [url for argument in profile.args for url in re.findall(r"""https?://[^\s"'\\,]+""", argument)]
    if agent_named_in(profile) == "opencode":
        urls += provider_addresses(environ, "\n".join(texts))
    for host, port in _addresses(urls):
        if is_loopback(host):
            ports.add(port)
        else:
            names.add(host)
    for variable, hosts in _CLOUDS.items():
        if any(re.search(rf"""{variable}["']?\s*[:=]\s*["']?(1|true)""", text) for text in texts):
            names.update(hosts)
    return ModelHosts(tuple(sorted(names)), tuple(sorted(ports)))


def _addresses(urls: list[str]) -> Iterator[tuple[str, int]]:
    for url in urls:
        with suppress(ValueError):
            if host := (parts := urlsplit(url)).hostname:
                yield host, parts.port or (443 if parts.scheme == "https" else 80)
