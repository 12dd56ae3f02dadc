"""The description of WeCom's AI bot. It imports the link itself only when an account needs it."""

from claw.config import values
from claw.config.channels import CredentialFormat, Options
from claw.config.reader import Key
from claw.core.link import Abilities, Ration
from claw.links.description import ChannelKind, on_demand

_HINT = "from the AI bot's API settings in WeCom"
_HINT_ZH = "请从企业微信智能机器人的 API 配置页面复制"


class WeComOptions(Options, frozen=True):
    """What WeCom does not tell a bot."""

    bot_name: str = ""  # as a group's mention spells it


WECOM = ChannelKind(
    name="wecom",
    title="WeCom",
    title_zh="企业微信",
    misnomers=("wework", "wxwork", "qywx", "企业微信", "企微"),
    default_url="https://openws.work.weixin.qq.com",
    credentials=(
        CredentialFormat(
            key="botId",
            name="app_id",
            label="Bot ID",
            pattern=r"[A-Za-z0-9_-]+",
            hint=_HINT,
            hint_zh=_HINT_ZH,
        ),
        CredentialFormat(
            key="secret", name="app_secret", label="Secret", pattern="[!-~]+", hint=_HINT, hint_zh=_HINT_ZH
        ),
    ),
    options=WeComOptions(),
    option_keys=(Key("botName", "options.bot_name", values.text),),
    # The gaps only spread sends out. The link itself keeps each chat within its limits by minute and hour.
    abilities=Abilities(
        sends_per_second=10,
        chat_gap=1.0,
        group_gap=1.0,
        preview_every=4.0,
        edits_previews=True,
        private_files=True,
        buttons=True,
        offers_in="private_chats",
        sends_apart=True,
        ration=Ration(),
    ),
    make_link=on_demand("wecom.link", "WeComLink"),
    verify=on_demand("wecom.setup", "verify"),
    verify_evicts=True,
    scan=on_demand("wecom.setup", "scan"),
    how_to_create="In WeCom's Workspace, create an AI bot in API mode, and choose the long connection.",
    how_to_create_zh="在企业微信的工作台中创建智能机器人，选择“API 模式”，连接方式选“使用长连接”。",
)
