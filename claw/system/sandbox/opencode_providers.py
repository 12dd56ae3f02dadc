"""The addresses of the model services that OpenCode is set up to use. Everything here reads the disk.

Its settings mostly name only a provider. A turn can write the file of sign-ins, since tokens are renewed
there, so only providers' names are taken from it. Their addresses come from what no turn can write.
"""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from claw.net.proxy import is_loopback
from claw.system.sandbox.agent_homes import expand
from claw.system.sandbox.disk import read_text

MAX_CATALOGUE = 2**25  # bytes; it has a few million

T = TypeVar("T")

# For a provider whose address is in OpenCode's code, or if it has not fetched its catalogue yet:
# the variables that hold its key, and its hosts.
_USUAL = {
    "anthropic": ("ANTHROPIC_API_KEY", "api.anthropic.com console.anthropic.com platform.claude.com"),
    "openai": ("OPENAI_API_KEY", "api.openai.com auth.openai.com chatgpt.com"),
    "google": (
        "GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY",
        "generativelanguage.googleapis.com",
    ),
    "google-vertex": (
        "GOOGLE_VERTEX_PROJECT",
        "aiplatform.googleapis.com ${GOOGLE_VERTEX_LOCATION}-aiplatform.googleapis.com oauth2.googleapis.com",
    ),
    "amazon-bedrock": (
        "AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK",
        "bedrock-runtime.${AWS_REGION}.amazonaws.com",
    ),
    "azure": ("AZURE_API_KEY", "${AZURE_RESOURCE_NAME}.openai.azure.com"),
    "github-copilot": ("GITHUB_TOKEN", "api.githubcopilot.com"),
    "openrouter": ("OPENROUTER_API_KEY", "openrouter.ai"),
    "vercel": ("AI_GATEWAY_API_KEY", "ai-gateway.vercel.sh"),
    "groq": ("GROQ_API_KEY", "api.groq.com"),
    "xai": ("XAI_API_KEY", "api.x.ai"),
    "mistral": ("MISTRAL_API_KEY", "api.mistral.ai"),
    "cerebras": ("CEREBRAS_API_KEY", "api.cerebras.ai"),
    "cohere": ("COHERE_API_KEY", "api.cohere.com"),
    "deepinfra": ("DEEPINFRA_API_KEY", "api.deepinfra.com"),
    "perplexity": ("PERPLEXITY_API_KEY", "api.perplexity.ai"),
    "togetherai": ("TOGETHER_API_KEY", "api.together.xyz"),
    "deepseek": ("DEEPSEEK_API_KEY", "api.deepseek.com"),
    "moonshotai": ("MOONSHOT_API_KEY", "api.moonshot.ai"),
    "moonshotai-cn": ("MOONSHOT_API_KEY", "api.moonshot.cn"),
    "zhipuai": ("ZHIPU_API_KEY", "open.bigmodel.cn"),
    "zhipuai-coding-plan": ("ZHIPU_API_KEY", "open.bigmodel.cn"),
    "zai": ("ZHIPU_API_KEY", "api.z.ai"),
    "zai-coding-plan": ("ZHIPU_API_KEY", "api.z.ai"),
    "alibaba": ("DASHSCOPE_API_KEY", "dashscope-intl.aliyuncs.com"),
    "alibaba-cn": ("DASHSCOPE_API_KEY", "dashscope.aliyuncs.com"),
}


class _Provider(Struct, frozen=True):
    """One provider, as OpenCode's catalogue lists it."""

    env: list[str] = []  # the variables that set it up
    api: str | None = None


def provider_addresses(environ: Mapping[str, str], settings: str) -> Iterator[str]:
    """The URLs of the providers that have a sign-in or a key, or that the text of the settings names."""
    sign_ins = os.fsencode(read_text(expand("$XDG_DATA_HOME/opencode/auth.json", environ)))
    signed_in = _decoded(sign_ins, dict[str, msgspec.Raw]) or {}
    named = set(re.findall(r'"([\w.-]+)(?:/|"\s*:\s*\{)', settings))  # in "name/model", or in "name": {…}
    for name, provider in _providers(environ):
        is_chosen = name in named or any(map(environ.get, provider.env))
        if (is_chosen or name in signed_in) and (url := _filled(provider.api or "", environ)):
            with suppress(ValueError):
                if is_chosen or not is_loopback(urlsplit(url).hostname or ""):  # no turn may open a port here
                    yield url


def _providers(environ: Mapping[str, str]) -> Iterator[tuple[str, _Provider]]:
    for name, (variables, hosts) in _USUAL.items():
        yield from ((name, _Provider(variables.split(), f"https://{host}")) for host in hosts.split())
    yield from _catalogue(expand("$XDG_CACHE_HOME/opencode/models.json", environ)).items()


def _filled(url: str, environ: Mapping[str, str]) -> str:
    """With each `${NAME}` replaced, or empty if one is not set."""
    url = re.sub(r"\$\{(\w+)\}", lambda found: environ.get(found[1]) or found[0], url)
    return "" if "${" in url else url


def _catalogue(path: Path) -> dict[str, _Provider]:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_CATALOGUE:
            return _decoded(path.read_bytes(), dict[str, _Provider]) or {}
    return {}


def _decoded(content: bytes, shape: type[T]) -> T | None:
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(content, type=shape)
    return None
