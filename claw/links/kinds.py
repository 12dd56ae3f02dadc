"""The list of chat services. To add one, write its folder with a `kind.py`, and add it to `KINDS`."""

from claw.config.channels import Channel
from claw.config.file import folded
from claw.config.settings import Settings
from claw.links.clawmessenger.kind import CLAWMESSENGER_KIND
from claw.links.description import AccountLink, ChannelKind, LinkKind
from claw.links.dingtalk.kind import DINGTALK
from claw.links.discord.kind import DISCORD
from claw.links.feishu.kind import FEISHU
from claw.links.matrix.kind import MATRIX
from claw.links.slack.kind import SLACK
from claw.links.telegram.kind import TELEGRAM
from claw.links.wechat.kind import WECHAT
from claw.links.wecom.kind import WECOM
from claw.texts import Phrase

KINDS: tuple[LinkKind, ...] = (
    CLAWMESSENGER_KIND,
    TELEGRAM,
    FEISHU,
    WECHAT,
    DINGTALK,
    WECOM,
    MATRIX,
    SLACK,
    DISCORD,
)

# Those whose accounts stand under `channels`. The config reader is given these.
CHANNEL_KINDS = tuple(kind for kind in KINDS if isinstance(kind, ChannelKind))


def make_links(settings: Settings) -> list[AccountLink]:
    """A link for every configured account. Only the services that have an account are imported."""
    return [link for kind in KINDS for link in kind.make_links(settings)]


def channel_kind(name: str) -> ChannelKind:
    return {kind.name: kind for kind in CHANNEL_KINDS}[name]


def kind_called(typed: str) -> tuple[ChannelKind, str | None] | None:
    """The kind that a person means by this word, and the server if the word stands for another brand."""
    word = folded(typed)
    for kind in CHANNEL_KINDS:
        brands = dict(kind.other_servers)
        if word in (kind.name, *brands, *kind.misnomers):
            return kind, brands.get(word)
    return None


def bot_of(channel: Channel) -> str:
    """Which bot a channel is. The answer stays the same when its secret is renewed."""
    return channel_kind(channel.kind).bot_of(channel)


async def verify(channel: Channel) -> str:
    """Check a channel's credentials, and return the bot's name, safe to print. Raises `ClawError`."""
    return _printable(await channel_kind(channel.kind).verify(channel))


async def setup_warnings(channel: Channel) -> list[Phrase]:
    """What the bot's settings at its service keep from working, safe to print. Raises `ClawError`."""
    check = channel_kind(channel.kind).check_setup
    return [Phrase(*map(_printable, each)) for each in await check(channel)] if check else []


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
