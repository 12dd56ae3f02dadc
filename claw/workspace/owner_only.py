"""Which files of a project usually hold secrets, and so go to the owner alone. Nothing here does I/O."""

import re
from collections.abc import Sequence
from fnmatch import translate

KEY_SAMPLE = 64 * 1024  # bytes at a file's start that are searched for a private key

_FOLDERS = frozenset({".git", ".ssh", ".gnupg", ".aws", ".azure", ".kube"})
_PATHS = frozenset({(".docker", "config.json"), (".gem", "credentials"), (".m2", "settings.xml")})
_FILES = (
    *(".env", ".env[._~-]*", "*.env", ".envrc", ".dev.vars"),
    *(".npmrc", ".yarnrc.yml", ".pypirc", ".netrc", "_netrc", ".git-credentials", ".vault-token"),
    *(".pgpass", ".my.cnf", ".htpasswd", "credentials.json", "credentials.toml"),
    *("secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
    *("*.tfvars", "*.tfstate", "*.tfstate.backup"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx"),
)
_FILE = re.compile("|".join(map(translate, _FILES)))
_FOR_SHARING = re.compile(r".*\.(pub|example|sample|template|dist)|(example|sample|template)\.env", re.DOTALL)
# In a PEM file, or in a JSON string as a cloud service account has it.
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\r?\n|\\n)")


def is_owner_only(parts: Sequence[str]) -> bool:
    """Whether the parts of a file's path, in any letter case, mark it as one of these."""
    folded = tuple(part.casefold() for part in parts)
    if _FOLDERS.intersection(folded) or folded[-2:] in _PATHS:
        return True
    return any(_FILE.match(name) and not _FOR_SHARING.fullmatch(name) for name in folded[-1:])


def holds_private_key(content: bytes) -> bool:
    return _PRIVATE_KEY.search(content) is not None
