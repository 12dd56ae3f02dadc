"""The description of Slack. It imports the link itself only when an account needs it."""

from claw.config.channels import CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, on_demand
from claw.texts.slack import HOW_TO_CREATE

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
        threads_replies=True,
        wants_keys=True,
        command_prefix="!",
        topics_follow_chat=True,
    ),
    make_link=on_demand("slack.link", "SlackLink"),
    verify=on_demand("slack.setup", "verify"),
    check_setup=on_demand("slack.setup", "check_scopes"),
    creation_link=on_demand("slack.setup", "creation_link"),
    pairing_link=on_demand("slack.setup", "chat_link"),
    how_to_create=HOW_TO_CREATE.english,
    how_to_create_zh=HOW_TO_CREATE.chinese,
)
