"""The link of each kind in `claw.config.kinds`, imported only when an account has that kind."""

from importlib import import_module
from typing import Protocol

from claw.config.channels import Channel
from claw.config.kinds import KINDS
from claw.core.files import Download
from claw.core.link import Link


class ChannelLink(Link, Protocol):
    @property
    def download(self) -> Download: ...


def link_for(channel: Channel) -> ChannelLink:
    module = import_module(f"claw.links.{channel.kind}.link")
    link: ChannelLink = getattr(module, f"{KINDS[channel.kind].title}Link")(channel)
    return link


async def verify(channel: Channel) -> str:
    """The bot's name, without disturbing a claw that serves it. Raises `ClawError`."""
    name: str = await import_module(f"claw.links.{channel.kind}.verify").verify(channel)
    return "".join(filter(str.isprintable, name))  # it goes to a terminal
