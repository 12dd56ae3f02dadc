"""One-time codes that turn a stranger into an allowed user."""

import hashlib
import secrets
import unicodedata

from claw.store.store import Store

CODE_LIFETIME = 1800
_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # no 0, 1, I or O
_GROUPS, _GROUP_SIZE = 3, 4  # 60 bits: an agent that reads the store's hash cannot undo it in time


def issue_code(store: Store, account: str) -> str:
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(_GROUP_SIZE)) for _ in range(_GROUPS))
    code = "-".join(groups)
    store.access.add_code(account, _digest(code), CODE_LIFETIME)
    return code


def redeem_code(store: Store, account: str, user: str, typed: str) -> bool:
    with store.transaction():
        if valid := store.access.spend_code(account, _digest(typed)):
            store.access.pair(account, user)
        return valid


def burn_code(store: Store, account: str, typed: str) -> None:
    """For a code that others have seen, and that must now admit nobody."""
    store.access.spend_code(account, _digest(typed))


def _digest(code: str) -> str:
    bare = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", code))).upper()
    return hashlib.sha256(bare.encode()).hexdigest()
