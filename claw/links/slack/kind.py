"""The description of Slack. It imports the link itself only when an account needs it."""

from claw.config.channels import Channel, CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, ChannelLink
from claw.texts import Phrase


def _make_link(channel: Channel) -> ChannelLink:
    from claw.links.slack.link import SlackLink

    return SlackLink(channel)


async def _verify(channel: Channel) -> str:
    from claw.links.slack.setup import verify

    return await verify(channel)


async def _check_setup(channel: Channel) -> list[Phrase]:
    from claw.links.slack.setup import check_scopes

    return await check_scopes(channel)


def _creation_link() -> str:
    from claw.links.slack.setup import creation_link

    return creation_link()


def app_id(channel: Channel) -> str:
    """An app-level token holds its app's id."""
    return channel.credential("app_token").split("-")[2]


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
    ),
    make_link=_make_link,
    verify=_verify,
    check_setup=_check_setup,
    creation_link=_creation_link,
    pairing_link=lambda channel, _bot, _code: f"https://slack.com/app_redirect?app={app_id(channel)}",
    how_to_create=(
        "Create the app from the link. Under Basic Information, generate an app-level token with the scope "
        "connections:write. Then install the app under Install App, which gives the bot token."
    ),
    how_to_create_zh=(
        "打开链接创建应用。在 Basic Information 页面生成应用级令牌（App-Level Token），权限选 "
        "connections:write。再到 Install App 页面安装应用，得到机器人令牌。"
    ),
)
