"""Who may talk to an account."""

from msgspec import Struct

from claw.core.inbound import Event
from claw.store.store import Store

EVERYONE = "*"


class Policy(Struct, frozen=True):
    """What the settings say about one account."""

    allow_from: tuple[str, ...] = ()
    coordinator: str | None = None  # the IM service's own account
    owner: str | None = None  # if the IM service names one; allowed without pairing


class Roster:
    """Reads the store each time, so that `claw pair` takes effect in a running service."""

    def __init__(self, account: str, policy: Policy, store: Store) -> None:
        self._account = account
        self._policy = policy
        self._store = store

    def allows(self, user: str) -> bool:
        listed = (self._policy.owner, *self._policy.allow_from)
        return user in listed or EVERYONE in listed or self._store.access.is_paired(self._account, user)

    def admits(self, event: Event) -> bool:
        """A bot must be listed by its id: neither `*` nor a pairing counts."""
        sender = event.ref.sender
        return sender in self._policy.allow_from if event.from_bot else self.allows(sender)

    def note_bot(self, user: str) -> None:
        """Only its messages show that a listed id is a bot's. It is then never the owner."""
        if user in self._policy.allow_from and not self._is_bot(user):
            self._store.notes.write(self._account, f"bot:{user}", "")

    def _is_bot(self, user: str) -> bool:
        return self._store.notes.get(self._account, f"bot:{user}") is not None

    def is_coordinator(self, user: str) -> bool:
        return user == self._policy.coordinator

    def may_convene(self, user: str) -> bool:
        """Whether their invitations and discussion frames are looked at."""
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
        paired = (pairing.user for pairing in self._store.access.pairings(self._account))
        return self._policy.owner or next(listed, None) or next(paired, None)
