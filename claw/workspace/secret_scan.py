"""Noticing what looks like a secret in a file that is about to be committed. Nothing here does I/O."""

import re

from claw.workspace.owner_only import holds_private_key

MAX_SCANNED = 2 * 2**20  # bytes at a file's start

_TOKENS = (
    rb"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",  # AWS
    rb"\bLTAI[0-9A-Za-z]{12,24}\b|\bAKID[0-9A-Za-z]{32}\b",  # Alibaba Cloud, Tencent Cloud
    rb"\bAIza[\w-]{35}",  # Google
    rb"\bgh[pousr]_\w{36}|\bgithub_pat_\w{40}|\bglpat-[\w-]{20}",
    rb"\bsk-[\w-]{32}|\b[sr]k_live_\w{20}|\bhf_[A-Za-z]{34}\b",  # model services, Stripe
    rb"\bxox[abprs]-[\w-]{20}|\b\d{8,10}:AA[\w-]{33}",  # Slack, Telegram
    rb"\bnpm_\w{36}|\bpypi-Ag[\w-]{50}",
    # A password in an address, or a quoted value with letters and digits that is called one.
    rb"://[\w.-]{1,64}:(?=[^@\s]{0,64}\d)[^@\s/$<{%]{8,64}@",
    rb"""(?i:passw(?:or)?d|secret|token|api_?key)["']? ?[:=] ?["'](?=[^"']{0,99}\d)(?=[^"']{0,99}[A-Za-z])"""
    rb"""[^"'\s$<{]{12,200}["']""",
)
_TOKEN = re.compile(b"|".join(_TOKENS))
_PLACEHOLDER = re.compile(rb"(?i)example|dummy|changeme|your[_-]|xxxx")


def secret_lines(content: bytes) -> dict[int, bytes]:
    """By their numbers, the lines that look as if they held a key or a password."""
    content, found = content[:MAX_SCANNED], {}
    if not (_TOKEN.search(content) or holds_private_key(content)):
        return {}
    for number, line in enumerate(content.splitlines(keepends=True), start=1):
        if holds_private_key(line) or any(not _PLACEHOLDER.search(each[0]) for each in _TOKEN.finditer(line)):
            found[number] = line.strip()
    return found
