"""Who may talk to an account, and the one-time codes that let a stranger in."""

import hashlib
import secrets
from collections.abc import Mapping

from msgspec import Struct

from claw.core.inbound import Event
from claw.core.width import MAX_FOLDED, ordinary_width
from claw.store.access import CODE_LIFETIME
from claw.store.store import Store

EVERYONE = "*"

_ALPHABET = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # no 0, 1, I or O
_GROUPS, _GROUP_SIZE = 3, 4  # 60 bits: an agent that reads the store's hash cannot undo it in time


class Policy(Struct, frozen=True):
    """What the settings say about one account."""

    allow_from: tuple[str, ...] = ()
    coordinator: str | None = None  # the IM service's own account
    owner: str | None = None  # if the IM service names one; allowed without pairing
    approvers: tuple[str, ...] = ()  # `App` adds those of the settings


class Roster:
    """The users of one account: who is allowed, who owns it, and who answers its approvals.

    It reads the policies and the store each time, so that a change of either reaches work that is waiting.
    An account without a policy has been removed, and allows nobody.
    """

    def __init__(self, account: str, policies: Mapping[str, Policy], store: Store) -> None:
        self._account = account
        self._policies = policies
        self._store = store

    @property
    def _policy(self) -> Policy:
        return self._policies.get(self._account, Policy())

    def _paired(self) -> list[str]:
        pairings = self._store.access.pairings(self._account) if self._account in self._policies else []
        return [pairing.user for pairing in pairings]

    def allows(self, user: str) -> bool:
        listed = (self._policy.owner, *self._policy.allow_from)
        if user in listed or EVERYONE in listed:
            return True
        return self._account in self._policies and self._store.access.is_paired(self._account, user)

    def users(self) -> set[str]:
        """Everyone who is allowed by name or by a pairing."""
        return {*filter(None, (self._policy.owner, *self._policy.allow_from)), *self._paired()} - {EVERYONE}

    def admits(self, event: Event) -> bool:
        """Whether the sender is allowed. A bot must be listed by its id: neither `*` nor a pairing counts."""
        sender = event.ref.sender
        return sender in self._policy.allow_from if event.from_bot else self.allows(sender)

    def note_bot(self, user: str) -> None:
        """Remember that a listed id is a bot's, which only its messages show. It is no owner or approver."""
        if user in (*self._policy.allow_from, *self._policy.approvers) and not self._is_bot(user):
            self._store.notes.write(self._account, f"bot:{user}", "")

    def _is_bot(self, user: str) -> bool:
        return self._store.notes.get(self._account, f"bot:{user}") is not None

    def is_coordinator(self, user: str) -> bool:
        return user == self._policy.coordinator

    def may_discuss(self, user: str) -> bool:
        """Whether this user's invitations and discussion frames are looked at."""
        return self.is_coordinator(user) or self.allows(user)

    def is_forged(self, event: Event) -> bool:
        """Whether someone other than the coordinator sent it in another's name."""
        return bool(event.relayed_by) and not self.is_coordinator(event.relayed_by)

    def is_owner(self, user: str) -> bool:
        return user == self.owner

    @property
    def owner(self) -> str | None:
        """The one whom the service names, else the first person in `allowFrom`, else the first to pair."""
        listed = (name for name in self._policy.allow_from if name != EVERYONE and not self._is_bot(name))
        return self._policy.owner or next(listed, None) or next(iter(self._paired()), None)

    def is_approver(self, user: str) -> bool:
        """Whether `approvers` lists this person. They may answer approvals, commit, merge and push."""
        is_listed = user in self._policy.approvers and user not in (EVERYONE, self._policy.coordinator)
        return is_listed and not self._is_bot(user)

    @property
    def answerers(self) -> list[str]:
        """Everyone who may answer an approval, the owner first."""
        return list(
            dict.fromkeys(filter(None, (self.owner, *filter(self.is_approver, self._policy.approvers))))
        )


def issue_code(store: Store, account: str) -> str:
    """Make a pairing code. The store keeps only its hash."""
    groups = ("".join(secrets.choice(_ALPHABET) for _ in range(_GROUP_SIZE)) for _ in range(_GROUPS))
    code = "-".join(groups)
    store.access.add_code(account, _digest(code), CODE_LIFETIME)
    return code


def redeem_code(store: Store, account: str, user: str, typed: str) -> bool:
    """Pair the user if the code is valid. A code works once."""
    with store.transaction():
        if valid := store.access.spend_code(account, _digest(typed)):
            store.access.pair(account, user)
        return valid


def cancel_code(store: Store, account: str, typed: str) -> None:
    """Make a code useless, because others have seen it."""
    store.access.spend_code(account, _digest(typed))


def _digest(code: str) -> str:
    bare = "".join(filter(str.isalnum, ordinary_width(code[:MAX_FOLDED]))).upper()
    return hashlib.sha256(bare.encode()).hexdigest()
