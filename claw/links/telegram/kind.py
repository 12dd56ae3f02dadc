"""The description of Telegram. It imports the link itself only when an account needs it."""

import re

from claw.config.channels import Channel, CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, on_demand


def _pairing_link(_: Channel, bot: str, code: str) -> str | None:
    """The app shows a Start button, which sends `/start CODE`."""
    return f"https://t.me/{bot[1:]}?start={code}" if re.fullmatch(r"@\w+", bot, re.ASCII) else None


TELEGRAM = ChannelKind(
    name="telegram",
    title="Telegram",
    default_url="https://api.telegram.org",
    credentials=(
        CredentialFormat(
            key="token",
            name="token",
            label="bot token",
            pattern=r"(?:bot)?([0-9]+:[A-Za-z0-9_-]+)",
            hint="as @BotFather gives it: 123456:ABC...",
            label_zh="机器人令牌",
            hint_zh="请照 @BotFather 给出的原样填写，形如 123456:ABC...",
        ),
    ),
    user_id_pattern=r"-?[0-9]+",
    abilities=Abilities(
        sends_per_second=30,
        chat_gap=1.0,
        group_gap=3.4,  # 20 a minute, with the first burst
        preview_every=1.5,
        group_preview_every=3.0,
        edits_previews=True,
        private_preview_repeat=4.0,  # see `claw.links.telegram.drafts`
        private_files=True,
        buttons=True,
        sends_apart=True,
    ),
    make_link=on_demand("telegram.link", "TelegramLink"),
    verify=on_demand("telegram.link", "verify"),
    check_listening=on_demand("telegram.link", "check_privacy_mode"),
    pairing_link=_pairing_link,
    link_pairs=True,
    how_to_create="In Telegram, send /newbot to @BotFather (https://t.me/BotFather). It gives you a token.",
    how_to_create_zh="在 Telegram 里给 @BotFather（https://t.me/BotFather）发送 /newbot，它会给你一个令牌。",
)
