"""The description of Discord. It imports the link itself only when an account needs it."""

from claw.config.channels import CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, on_demand
from claw.texts import Phrase

_PORTAL = "https://discord.com/developers/applications"


DISCORD = ChannelKind(
    name="discord",
    title="Discord",
    default_url="https://discord.com",
    credentials=(
        CredentialFormat(
            key="token",
            name="token",
            label="bot token",
            pattern=r"(?:(?i:bot)\s+)?([A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+){2})",
            hint="from Reset Token on the application's Bot page: three parts with dots between them",
            label_zh="机器人令牌",
            hint_zh="请在应用的 Bot 页面点击 Reset Token 后复制，它由三段组成，以英文句点分隔",
        ),
    ),
    bot_pattern="[^.]*",
    user_id_pattern="[0-9]+",
    abilities=Abilities(
        sends_per_second=40,
        chat_gap=1.0,
        group_gap=1.0,
        preview_every=1.5,
        edits_previews=True,
        private_files=True,
        wants_keys=True,
        buttons=True,
        sends_apart=True,  # a forward and its comment
        command_prefix="!",
        topics_follow_chat=True,
        opens_threads=True,
    ),
    make_link=on_demand("discord.link", "DiscordLink"),
    verify=on_demand("discord.setup", "verify"),
    check_setup=on_demand("discord.setup", "check_setup"),
    pairing_link=on_demand("discord.setup", "invitation_link"),
    link_heading=Phrase(
        "Add the bot to a server of yours, so that you can write to it:",
        "先把机器人加入你的服务器，之后才能给它发私信：",
    ),
    how_to_create=(
        f"Create an application at {_PORTAL}. "
        "On its Bot page, turn on Message Content Intent, save, and press Reset Token."
    ),
    before_pairing="Send the code while claw is running, or it will not arrive.",
    before_pairing_zh="请在 claw 运行时发送配对码，否则它收不到。",
    how_to_create_zh=f"在 {_PORTAL} 创建应用，在 Bot 页开启 Message Content Intent，保存后点 Reset Token。",
)
