"""TEMPORARY: use `claw.links.kinds.bot_of`."""

from claw.config.channels import Channel


def bot_of(channel: Channel) -> str:  # TEMPORARY
    return f"{channel.kind}:{(channel.token or channel.app_id).partition(':')[0]}"
