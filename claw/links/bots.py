"""Adding a bot and pairing with it: the steps that the terminal and the web page share."""

from msgspec import Struct

from claw.config import accounts
from claw.config.channels import Channel
from claw.config.dotted import Document
from claw.config.settings import Routing
from claw.core.errors import ClawError
from claw.links.description import BOT_NAME_NOTE
from claw.links.kinds import bot_of, channel_kind, setup_warnings, verify
from claw.store.store import Store
from claw.texts import Phrase


class VerifiedBot(Struct, frozen=True):
    """A bot whose credentials its service has accepted, and that has yet to be saved."""

    channel: Channel
    name: str  # as its service shows it
    warnings: tuple[Phrase, ...] = ()  # what will not work until its settings at the service change


async def verified(typed: Channel) -> VerifiedBot:
    """Check typed credentials, after signing in where the service needs that. Raises `ClawError`."""
    kind = channel_kind(typed.kind)
    channel = await kind.sign_in(typed) if kind.sign_in else typed
    name = await verify(channel)
    try:
        return VerifiedBot(channel, name, tuple(await setup_warnings(channel)))
    except ClawError:  # the credentials are good, and `claw doctor` checks the rest again
        return VerifiedBot(channel, name)


def prepare_store(store: Store, bot: VerifiedBot, *, is_new: bool, is_served: bool) -> None:
    """Before a bot is saved: erase what an earlier account of its name has left, since a reload never does.

    If a running claw still serves that earlier account, its next start erases it.
    """
    account = bot.channel.account
    if is_new:
        store.accounts.retire(account)  # one that was removed by hand may have left something
    if not is_served:
        store.accounts.settle_one(account, bot_of(bot.channel))
    store.notes.write(account, BOT_NAME_NOTE, bot.name)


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
