"""Adding a bot and pairing with it: the steps that the terminal and the web page share."""

from collections.abc import Collection, Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from claw.config import accounts
from claw.config.channels import Channel
from claw.config.dotted import Document
from claw.config.file import folded, normalized_key
from claw.config.settings import Routing
from claw.core.errors import ClawError
from claw.links.description import BOT_NAME_NOTE, SCANNED_NOTE, ChannelKind, Scanned
from claw.links.kinds import bot_of, channel_kind, setup_warnings, verify
from claw.store.store import Store
from claw.texts import Phrase
from claw.texts.scanning import NOT_WORKING_YET, STILL_DISABLED

MAX_DIGITS = 16  # of the number that a phone shows during a scan


class VerifiedBot(Struct, frozen=True):
    """A bot whose credentials its service has accepted or given, and that has yet to be saved."""

    channel: Channel
    name: str = ""  # as its service shows it; empty if the service was not asked
    warnings: tuple[Phrase, ...] = ()  # what will not work until its settings at the service change
    scanner: str = ""  # the user id of whoever set it up with a scan, if the service tells it


async def verified(typed: Channel, *, may_be_served: bool = False) -> VerifiedBot:
    """Check typed credentials, after signing in where the service needs that. Raises `ClawError`.

    They are taken on trust if a check could cost a running claw its connection.
    """
    kind = channel_kind(typed.kind)
    if may_be_served and kind.verify_evicts:
        return VerifiedBot(typed)
    channel = await kind.sign_in(typed) if kind.sign_in else typed
    name = await verify(channel)
    try:
        return VerifiedBot(channel, name, tuple(await setup_warnings(channel)))
    except ClawError:  # the credentials are good, and `claw doctor` checks the rest again
        return VerifiedBot(channel, name)


async def scanned_bot(scanned: Scanned) -> VerifiedBot:
    """A failed check is only a warning, since the bot exists now and the service gives its secret once."""
    try:
        bot = await verified(scanned.channel, may_be_served=True)
    except ClawError as error:
        bot = VerifiedBot(scanned.channel, warnings=(NOT_WORKING_YET.filled(why=error),))
    return replace(bot, scanner=scanned.owner)


def to_scan(kind: ChannelKind, name: str, api_url: str, saved: Channel | None) -> Channel:
    """What `ChannelKind.scan` is given. A saved credential goes to no other server."""
    if saved and saved.api_url == api_url:
        return saved
    return kind.channel(name, {each.name: "" for each in kind.credentials}, api_url).with_settings_of(saved)


def digits_in(typed: str) -> str:
    """The number that a phone shows during a scan, however it was typed. Empty if this is none."""
    digits = "".join(folded(typed).split())
    return digits if digits.isascii() and digits.isdecimal() and len(digits) <= MAX_DIGITS else ""


def in_its_account(bot: VerifiedBot, saved: Sequence[Channel], taken: Collection[str]) -> VerifiedBot:
    """Nobody knows beforehand which bot a scan will give, and none may inherit another's users and chats.

    So it renews the saved account that is the same bot. Any other gets a name that is not `taken`.
    """
    channel = bot.channel
    if same := next((each for each in saved if bot_of(each) == bot_of(channel)), None):
        channel = channel.with_settings_of(same)
    elif normalized_key(channel.account) in map(normalized_key, taken):
        defaults = channel_kind(channel.kind).channel(free_name(channel.kind, taken), {})
        channel = channel.with_settings_of(defaults)
    off = [STILL_DISABLED.filled(key=".".join(accounts.path_of(channel.account)))] if channel.disabled else []
    return replace(bot, channel=channel, warnings=(*bot.warnings, *off))


def free_name(kind: str, taken: Collection[str]) -> str:
    """A name for a new account of this kind, beside the accounts that are `taken`."""
    names = ("main" if number == 1 else f"bot{number}" for number in count(1))
    return next(name for name in names if f"{kind}:{name}" not in taken)


def named_users(store: Store, channel: Channel) -> set[str]:
    """Those whom `allowFrom` or a pairing lets in. If there are any, one of them is the owner."""
    return {*channel.allow_from, *(each.user for each in store.access.pairings(channel.account))} - {"*"}


def prepare_store(store: Store, bot: VerifiedBot, *, is_new: bool, is_served: bool) -> None:
    """Before a bot is saved: erase what an earlier account of its name has left, since a reload never does.

    If a running claw still serves that earlier account, its next start erases it.
    Otherwise whoever scanned is paired, unless the account has its owner.
    """
    account = bot.channel.account
    if is_new:
        store.accounts.retire(account)  # one that was removed by hand may have left something
    if not is_served:
        store.accounts.settle_one(account, bot_of(bot.channel))
    if bot.name:
        store.notes.write(account, BOT_NAME_NOTE, bot.name)
    if bot.scanner and not (is_new and is_served):
        store.notes.write(account, SCANNED_NOTE, "")
        if not named_users(store, bot.channel):
            store.access.pair(account, bot.scanner)


def with_bot(document: Document, bot: VerifiedBot) -> dict[str, object]:
    """The file's content with this bot in it. A new account gets the default agent."""
    channel, routing = bot.channel, accounts.default_routing(document)
    saved = accounts.with_channel(document, channel_kind(channel.kind), channel)
    if routing == Routing() or accounts.has_channel(document, channel.account):
        return saved
    return accounts.with_routing(saved, channel.account, routing)


def pairing_link(store: Store, channel: Channel, code: str) -> str | None:
    """A link that opens the bot's chat, if its service has such links."""
    make_link = channel_kind(channel.kind).pairing_link
    return (
        make_link(channel, store.notes.get(channel.account, BOT_NAME_NOTE) or "", code) if make_link else None
    )
