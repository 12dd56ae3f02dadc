"""The description of Slack. It imports the link itself only when an account needs it."""

from importlib import import_module
from types import ModuleType

from claw.config.channels import CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind
from claw.texts.slack import HOW_TO_CREATE


def _module(name: str) -> ModuleType:
    return import_module(f"claw.links.slack.{name}")


SLACK = ChannelKind(
    name="slack",
    title="Slack",
    default_url="https://slack.com",
    credentials=(
        CredentialFormat(
            key="appToken",
            name="app_token",
            label="app-level token",
            pattern=r"xapp-[0-9]+-[A-Z0-9]+-[A-Za-z0-9-]+",
            hint="from Basic Information: xapp-1-A... (the one with xoxb- is the bot token)",
            label_zh="应用级令牌",
            hint_zh="请从 Basic Information 页面复制，形如 xapp-1-A...（xoxb- 开头的是机器人令牌）",
        ),
        CredentialFormat(
            key="botToken",
            name="token",
            label="bot token",
            pattern=r"xoxb-[A-Za-z0-9-]+",
            hint="from Install App: xoxb-... (the one with xapp- is the app-level token)",
            label_zh="机器人令牌",
            hint_zh="请从 Install App 页面复制，形如 xoxb-...（xapp- 开头的是应用级令牌）",
        ),
    ),
    bot_pattern=r"xapp-[0-9]+-[A-Z0-9]+",
    user_id_pattern=r"[UWB][A-Z0-9]+",
    abilities=Abilities(
        sends_per_second=5,
        chat_gap=1.0,
        group_gap=1.0,
        preview_every=2.0,
        edits_previews=True,
        private_files=True,
        buttons=True,
        groups_replies=True,
        command_prefix="!",
        topics_follow_chat=True,
    ),
    make_link=lambda channel: _module("link").SlackLink(channel),
    verify=lambda channel: _module("setup").verify(channel),
    check_setup=lambda channel: _module("setup").check_scopes(channel),
    creation_link=lambda: _module("setup").creation_link(),
    pairing_link=lambda channel, _bot, _code: _module("setup").chat_link(channel),
    how_to_create=HOW_TO_CREATE.english,
    how_to_create_zh=HOW_TO_CREATE.chinese,
)
