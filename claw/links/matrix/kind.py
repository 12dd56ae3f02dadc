"""The description of Matrix. It imports the link itself only when an account needs it."""

from urllib.parse import quote

from claw.config.channels import CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, on_demand

PERMALINK = "https://matrix.to/#/"


MATRIX = ChannelKind(
    name="matrix",
    title="Matrix",
    misnomers=("element",),
    default_url="",
    credentials=(
        CredentialFormat(
            key="userId",
            name="user_id",
            label="bot's Matrix id",
            pattern=r"(?:https://matrix\.to/#/)?(@?[^\s:@]+:[A-Za-z0-9.:\[\]-]+)",
            hint="such as @mybot:example.org",
            label_zh="机器人的 Matrix ID",
            hint_zh="形如 @mybot:example.org",
            is_secret=False,
            canonical=lambda typed: "@" + typed.removeprefix("@").lower(),
        ),
        CredentialFormat(
            key="token",
            name="token",
            label="password or access token",
            pattern=r".+",
            hint="for signing in to the bot's account; claw saves only a token, never the password",
            label_zh="密码或访问令牌",
            hint_zh="claw 只保存登录后得到的令牌，不保存密码",
        ),
    ),
    bot_pattern=".*",
    user_id_pattern=r"@[^\s:]+:\S+",
    abilities=Abilities(
        chat_gap=1.0,  # the server's own limit is on the whole account: see `claw.links.matrix.api`
        group_gap=1.0,
        preview_every=10.0,
        edits_previews=True,
        private_preview_repeat=10.0,  # so one that found no rate to spare is shown later
        wants_keys=True,
        private_files=True,
        buttons=True,
        sends_apart=True,
        command_prefix="!",
        topics_follow_chat=True,
    ),
    make_link=on_demand("matrix.link", "MatrixLink"),
    sign_in=on_demand("matrix.account", "sign_in"),
    verify=on_demand("matrix.account", "verify"),
    check_setup=on_demand("matrix.account", "check_setup"),
    pairing_link=lambda channel, bot, _: PERMALINK + quote(bot or channel.credential("user_id"), safe="@:"),
    how_to_create="Register a separate Matrix account for the bot. claw keeps a token, not its password.",
    how_to_create_zh="请为机器人单独注册一个 Matrix 账号。claw 只保存令牌，不保存密码。",
    before_pairing="Start a direct chat with the bot. If that is encrypted, use the room it invites you to.",
    before_pairing_zh="请与机器人发起私聊。如果私聊是加密的，请改用机器人邀请你加入的房间。",
)
