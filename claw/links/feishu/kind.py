"""The description of Feishu, called Lark outside China. It imports the link only when an account needs it."""

from claw.config.channels import Channel, CredentialFormat
from claw.core.link import Abilities
from claw.links.description import ChannelKind, on_demand

_HINT = "from the app's Credentials page in the developer console"
_HINT_ZH = "请从开发者后台的“凭证与基础信息”页面复制"
LARK_URL = "https://open.larksuite.com"


def _pairing_link(channel: Channel, _bot: str, _code: str) -> str:
    """An AppLink opens the bot's chat, but cannot carry a message."""
    domain = "larksuite.com" if channel.api_url == LARK_URL else "feishu.cn"
    return f"https://applink.{domain}/client/bot/open?appId={channel.app_id}"


FEISHU = ChannelKind(
    name="feishu",
    title="Feishu",
    title_zh="飞书",
    misnomers=("lark", "飞书"),
    default_url="https://open.feishu.cn",
    credentials=(
        CredentialFormat(
            key="appId",
            name="app_id",
            label="App ID",
            pattern=r"[A-Za-z0-9_-]+",
            hint=_HINT,
            hint_zh=_HINT_ZH,
        ),
        CredentialFormat(
            key="appSecret",
            name="app_secret",
            label="App Secret",
            pattern="[!-~]+",
            hint=_HINT,
            hint_zh=_HINT_ZH,
        ),
    ),
    # Feishu allows an app 1,000 sends a minute, and a chat 5 a second. The gaps leave room for a burst.
    abilities=Abilities(
        sends_per_second=16,
        chat_gap=0.4,
        group_gap=0.4,
        preview_every=1.0,
        edits_previews=True,
        private_files=True,
        wants_keys=True,
        buttons=True,
        sends_apart=True,
        hides_edits=True,
    ),
    make_link=on_demand("feishu.link", "FeishuLink"),
    verify=on_demand("feishu.link", "verify"),
    scan=on_demand("feishu.scan", "scan"),
    pairing_link=_pairing_link,
    how_to_create=(
        "In the developer console, create a custom app, add the Bot feature and the permissions that "
        "claw's Feishu page lists, and publish a version."
    ),
    before_pairing=(
        "While claw runs, choose the persistent connection under Events & Callbacks in the developer "
        "console. Add im.message.receive_v1, im.message.recalled_v1 and card.action.trigger, and publish."
    ),
    how_to_create_zh="在开发者后台创建企业自建应用，添加机器人能力和 claw 飞书文档列出的权限，再发布版本。",
    before_pairing_zh=(
        "保持 claw 运行，在开发者后台的“事件与回调”中选择长连接，"
        "添加 im.message.receive_v1、im.message.recalled_v1 和 card.action.trigger，然后发布版本。"
    ),
    other_servers=(("lark", LARK_URL),),
)
