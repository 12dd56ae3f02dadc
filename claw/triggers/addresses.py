"""The chats that scripts and webhooks may reach, and the addresses that name them.

An address is `ACCOUNT/CHAT` or `ACCOUNT/CHAT/TOPIC`, such as `telegram:work/group:-100123/7`. An account
alone stands for its owner's private chat.
"""

import re
from collections.abc import Mapping
from typing import Protocol
from urllib.parse import quote, unquote

from msgspec import Struct

from claw.config.accounts import accounts_called
from claw.config.file import folded
from claw.config.settings import WEB
from claw.core.errors import ConfigError
from claw.core.keys import ChatKey
from claw.store.store import Store

# The web chat has no one private chat, so scripts get their own there. It is made when it is first used.
SCRIPTS_CHAT = ChatKey(WEB, "private", "scripts")
SCRIPTS_TITLE = "Scripts"


class Users(Protocol):
    """Who may use one account."""

    @property
    def owner(self) -> str | None: ...

    def allows(self, user: str) -> bool: ...

    def users(self) -> set[str]: ...


class UnknownChat(ConfigError):
    """An address names no known chat, or several."""


class ListedChat(Struct, frozen=True, kw_only=True):
    """One line of `claw chats`."""

    address: str
    account: str
    kind: str
    title: str  # only a web chat has one: claw stores no other chat's name
    owner: bool  # whether it is the private chat of the account's owner
    default: bool


def address_of(chat: ChatKey) -> str:
    """No shell needs it quoted. The kind is in it, since a group and a person may have the same id."""
    kind = "" if chat.kind == "private" else f"{chat.kind}:"
    topic = f"/{quote(chat.topic, safe='')}" if chat.topic else ""
    return f"{chat.account}/{kind}{quote(chat.peer, safe='')}{topic}"


def is_reachable(chat: ChatKey, users: Users) -> bool:
    """Whether a chat that was known may still be written to. A person who has lost access is a stranger."""
    return chat.account == WEB or chat.kind != "private" or users.allows(chat.peer)


class AddressBook:
    """The known chats: those of allowed people, the groups where they have used claw, and the web chats.

    `accounts` are those at chat services. The web chat is always there.
    """

    def __init__(self, store: Store, accounts: Mapping[str, Users]) -> None:
        self._store = store
        self._accounts = {name: users for name, users in accounts.items() if name != WEB}

    def listing(self) -> list[ListedChat]:
        """The default comes first."""
        default, owners = next(iter(self._defaults()), None), self._owners_chats()
        chats = [
            ListedChat(
                address=address_of(key),
                account=key.account,
                kind=key.kind,
                title=title,
                owner=key in owners,
                default=key == default,
            )
            for key, title in self._known().items()
        ]
        return sorted(chats, key=lambda chat: not chat.default)

    def find(self, typed: str | None) -> ChatKey:
        """The chat that an address names, or without one the default. Raises `UnknownChat`."""
        if typed is None:
            return self._default()
        account, has_chat, rest = typed.replace("／", "/").strip("\ufeff \t\r\n\u3000/").partition("/")
        account = self._account_called(account)
        if not has_chat:
            return self._owners_chat_in(account)
        known = {key: title for key, title in self._known().items() if key.account == account}
        found = [key for key in known if address_of(key) == f"{account}/{rest}"]
        found = found or [key for key, title in known.items() if _bare(rest) in _spellings(key, title)]
        if len(found) > 1:
            raise UnknownChat(f"Several chats fit. Name one of them: {', '.join(map(address_of, found))}.")
        if not found:
            raise UnknownChat(
                f"{account} has no such chat. `claw chats` lists the known ones. "
                "A group or a topic is known once an allowed person has written to the bot there."
            )
        return found[0]

    def _known(self) -> dict[ChatKey, str]:
        """Each chat with its title."""
        in_use = self._store.script_requests.chats_in_use()
        known: dict[ChatKey, str] = {}
        for account, users in self._accounts.items():
            people = (ChatKey(account, "private", user) for user in users.users())
            used = (key for key in in_use if key.account == account and is_reachable(key, users))
            known |= dict.fromkeys(sorted({*people, *used}, key=address_of), "")
        known[SCRIPTS_CHAT] = SCRIPTS_TITLE
        return known | {
            ChatKey(WEB, "private", each.id): each.title for each in self._store.web_chats.chats()
        }

    def _owners_chats(self) -> list[ChatKey]:
        """Whoever paired first comes first, so that pairing with a further bot does not move the default."""

        def paired_at(chat: ChatKey) -> float:
            return dict(self._store.access.pairings(chat.account)).get(chat.peer, 0)

        owners = {account: users.owner for account, users in self._accounts.items()}
        return sorted(
            (ChatKey(name, "private", owner) for name, owner in owners.items() if owner), key=paired_at
        )

    def _defaults(self) -> list[ChatKey]:
        """With a bot that has no owner yet there is none: a message in the web chat would go unseen."""
        return self._owners_chats() if self._accounts else [SCRIPTS_CHAT]

    def _default(self) -> ChatKey:
        if defaults := self._defaults():
            return defaults[0]
        raise UnknownChat(
            "No account has an owner yet. Pair with the bot (`claw pair`), "
            "or name a chat from `claw chats`, such as web."
        )

    def _owners_chat_in(self, account: str) -> ChatKey:
        if account == WEB:
            return SCRIPTS_CHAT
        return ChatKey(account, "private", owner_of(account, self._accounts[account]))

    def _account_called(self, typed: str) -> str:
        """By its whole name, or by either half if only one fits."""
        accounts = [*self._accounts, WEB]
        found = accounts_called(typed, accounts)
        if len(found) > 1:
            raise UnknownChat(f"Several accounts fit. Name one of them: {', '.join(found)}.")
        if not found:
            raise UnknownChat(
                f"An address begins with an account, and these are: {', '.join(accounts)}. "
                "`claw chats` lists the addresses."
            )
        return found[0]

    def check_has_owner(self, chat: ChatKey) -> None:
        """A task there has the owner's rights, so it needs one. Raises `UnknownChat`."""
        self._owners_chat_in(chat.account)


def owner_of(account: str, users: Users) -> str:
    if users.owner is None:
        raise UnknownChat(f"{account} has no owner yet. Pair with the bot first: `claw pair {account}`.")
    return users.owner


def _bare(typed: str) -> str:
    return re.sub(r"\s*([:/])\s*", r"\1", folded(typed))


def _spellings(chat: ChatKey, title: str) -> set[str]:
    """What else may follow the account: the title, or the address unescaped or without its kind."""
    rest = address_of(chat).partition("/")[2]
    short = rest.removeprefix(f"{chat.kind}:")
    return {_bare(each) for each in (rest, short, unquote(rest), unquote(short), title) if each}
