"""What a description of a chat service holds. Each service has one, in `claw/links/<kind>/kind.py`.

Every command that reads the settings imports all the descriptions. So a description imports its service's
real code only inside its functions, and a service that is not configured is never imported.
"""

from collections.abc import Awaitable, Callable, Sequence
from importlib import import_module
from typing import Any, Protocol

from msgspec import Struct
from msgspec.structs import replace

from claw.config.channels import Channel, ChannelFormat
from claw.config.settings import Settings
from claw.core.errors import ClawError
from claw.core.files import Download
from claw.core.link import Abilities, Link
from claw.texts import Phrase

# The account's note that holds its bot's name, as `ChannelKind.verify` gives it, for `pairing_link`.
BOT_NAME_NOTE = "bot.name"
# The note that exists after a scan that named its scanner. On WeChat, no other program has had that bot.
SCANNED_NOTE = "bot.scanned"


def on_demand(module: str, name: str) -> Callable[..., Any]:
    """A function or class of a module in `claw.links`, which is imported when it is first called."""
    return lambda *arguments: getattr(import_module(f"claw.links.{module}"), name)(*arguments)


class BadCredentials(ClawError):
    """The service has rejected a bot's credentials."""


class BotUnfit(ClawError):
    """The credentials are right, but the bot is set up in a way that claw cannot work with."""

    def __init__(self, why: Phrase) -> None:
        super().__init__(why.english)
        self.why = why


class ScanScreen(Protocol):
    """Where a person sets a bot up with a scan: a terminal or the web page."""

    def show_code(self, url: str) -> None:
        """Show this as a QR code, in place of any earlier one."""

    def note_scanned(self) -> None:
        """Say that the phone has read the code, and waits for a confirmation."""

    async def ask_for_digits(self, *, were_wrong: bool) -> str:
        """Ask for the number that the phone shows."""


class Scanned(Struct, frozen=True):
    """The bot that a scan has created or bound."""

    channel: Channel
    owner: str = ""  # the user id of whoever scanned, if the service tells it; they need not pair


class ScanFailed(ClawError):
    """A scan was declined, has expired, or is not allowed."""

    def __init__(self, why: Phrase) -> None:
        super().__init__(why.english)
        self.why = why


class AccountLink(Struct, frozen=True, kw_only=True):
    """One configured account's link, not yet connected, with all that the app needs to serve it."""

    account: str
    link: Link
    allow_from: tuple[str, ...]
    coordinator: str | None = None  # the service's own user, if it sends requests
    owner: str | None = None  # if the service names one
    download: Download | None = None  # for a service whose files have no public URL
    node_id: Callable[[], str] | None = None  # for a service that carries discussions: who we are in them
    warning: Callable[[], str | None] | None = None  # what may be wrong even while the link is connected


class LinkKind(Protocol):
    """The description of a chat service, wherever its accounts stand in the config file."""

    def make_links(self, settings: Settings) -> list[AccountLink]:
        """A link for each account of this kind in the settings."""


class ChannelLink(Link, Protocol):
    """A bot's link. It downloads files itself, because that takes the bot's credentials."""

    @property
    def download(self) -> Download: ...

    def warning(self) -> str | None:
        """A problem for `claw status` to report although the link is connected."""


class ChannelKind(ChannelFormat, frozen=True, kw_only=True):
    """The description of a chat service whose accounts are bots under `channels`: the usual `LinkKind`."""

    abilities: Abilities
    make_link: Callable[[Channel], ChannelLink]
    # Checks the credentials without disturbing a running claw. Returns the bot's name, or raises `ClawError`:
    # `BadCredentials` or `BotUnfit` where one fits, so that the web page can say it in either language.
    verify: Callable[[Channel], Awaitable[str]]
    # True if `verify` has to open the bot's only connection. It is not called while claw serves the bot.
    verify_evicts: bool = False
    # For a bot that signs in. Given what was typed, such as a password and perhaps no server, it returns the
    # channel to save, with a token and a server. It comes before `verify`, and raises what that does.
    sign_in: Callable[[Channel], Awaitable[Channel]] | None = None
    # For a service whose QR code creates or binds a bot. It is given the account as it is saved, or else with
    # empty credentials. Where its `api_url` is none of the service's own, the scan's requests go there too.
    # It ends in bounded time, comes before `verify`, and raises `ScanFailed` or another `ClawError`.
    scan: Callable[[Channel, ScanScreen], Awaitable[Scanned]] | None = None
    # A warning for each setting of the bot's that keeps some feature from working, such as a missing scope.
    # Each names its cure. Raises `ClawError`.
    check_setup: Callable[[Channel], Awaitable[list[Phrase]]] | None = None
    # For a service that may keep a group's messages from a bot. Given the ids of the groups where `/listen`
    # is on, it returns a warning for each where that cannot work, or raises `ClawError`.
    check_listening: Callable[[Channel, Sequence[str]], Awaitable[list[str]]] | None = None
    # Given the bot's name (empty if unknown) and a pairing code: a link that opens its chat, or None.
    pairing_link: Callable[[Channel, str, str], str | None] | None = None
    link_pairs: bool = False  # whether that link also sends the code, so that nobody has to type it
    link_heading: Phrase | None = None  # ends in a colon; for a link that does more than open the chat
    creation_link: Callable[[], str] | None = None  # opens the service's form for a new bot, filled in
    # What claw says before it asks for the credentials, and then before it shows the code.
    how_to_create: str = ""
    before_pairing: str = ""
    how_to_create_zh: str = ""
    before_pairing_zh: str = ""
    other_servers: tuple[tuple[str, str], ...] = ()  # another brand's name, and its `apiUrl`

    def abilities_of(self, channel: Channel) -> Abilities:
        """The service's abilities, without those that the account has turned off."""
        if channel.previews:
            return self.abilities
        return replace(self.abilities, preview_every=None, group_preview_every=None, edits_previews=False)

    def make_links(self, settings: Settings) -> list[AccountLink]:
        own = (each for each in settings.channels if each.kind == self.name and not each.disabled)
        links = {each: self.make_link(each) for each in own}
        return [
            AccountLink(
                account=each.account,
                link=link,
                allow_from=each.allow_from,
                download=link.download,
                warning=link.warning,
            )
            for each, link in links.items()
        ]
